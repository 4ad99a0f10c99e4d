package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/preroll-dev/preroll/internal/testing/testbudget"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	header    = "apiVersion: v1\nkind: Service\n"
	cleanYAML = header + "metadata:\n  name: a\n---\n" + header + "metadata:\n  name: b\n"
	jsonA     = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"a"}}`
	jsonB     = `{"apiVersion":"v1","kind":"Service","metadata":{"name":"b"}}`
)

func utf16(t testing.TB, order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

// spellings all hold the Services a and b.
func spellings(t testing.TB) map[string]string {
	crlf := strings.ReplaceAll(cleanYAML, "\n", "\r\n")
	return map[string]string{
		"clean":            cleanYAML,
		"CRLF":             crlf,
		"byte order mark":  "\uFEFF---\n" + cleanYAML,
		"marks from cat":   "\uFEFF" + strings.Replace(cleanYAML, "---\n", "---\n\uFEFF", 1),
		"UTF-16LE":         utf16(t, unicode.LittleEndian, crlf),
		"UTF-16BE JSON":    utf16(t, unicode.BigEndian, jsonA+jsonB),
		"Latin-1 comment":  "# caf\xe9\n" + cleanYAML,
		"empty documents":  "---\n--- # none\n# Source: x\n---\nnull\n---\n" + cleanYAML + "---",
		"end markers":      strings.Replace(cleanYAML, "---", "...\n---", 1) + "...\n",
		"Helm's header":    "Pulled: registry.example/charts/a:1.0\r\nDigest: sha256:12\n---\n" + cleanYAML,
		"Helm's progress":  "Saving 1 charts\nDownloading a from repo oci://registry.example\nPulled: a\nDeleting outdated charts\n---\n" + cleanYAML,
		"repeated key":     strings.Replace(cleanYAML, "  name: b", "  name: c\n  name: b", 1),
		"SOPS":             cleanYAML + "sops: {mac: 'ENC[x]'}\n",
		"no final newline": strings.TrimSpace(cleanYAML),
		"flow":             "{apiVersion: v1, kind: Service, metadata: {name: a}}\n---\n" + jsonB,
		"JSON stream":      jsonA + "\n" + jsonB + "\n",
		"JSON with dashes": jsonA + "\n---\n" + jsonB,
		"JSON with tabs":   strings.ReplaceAll(jsonA+jsonB, ",", ",\r\n\t"),
		"JSON escapes":     strings.Replace(jsonA, `"a"`, `"\u0061"`, 1) + jsonB,
		"List":             `{"apiVersion":"v1","kind":"List","items":[` + jsonA + "," + jsonB + "]}",
		"nested List":      "apiVersion: v1\nkind: List\nitems:\n- " + jsonA + "\n- {apiVersion: v1, kind: List, items: [" + jsonB + "]}",
		"typed List":       "apiVersion: v1\nkind: ServiceList\nitems:\n- metadata: {name: a}\n- metadata: {name: b}",
		"empty List":       "apiVersion: v1\nkind: List\nitems:\n---\n" + cleanYAML,
		"merge keys":       "apiVersion: v1\nkind: List\nitems:\n- &a " + jsonA + "\n- <<: *a\n  metadata: {name: b}",
	}
}

func TestSpellingsGiveTheSameObjects(t *testing.T) {
	for name, text := range spellings(t) {
		t.Run(name, func(t *testing.T) {
			docs, err := Parse("in.yaml", []byte(text))
			require.NoError(t, err)
			require.Len(t, docs, 2)
			assert.JSONEq(t, jsonA, string(docs[0].JSON))
			assert.JSONEq(t, jsonB, string(docs[1].JSON))
			assert.Equal(t, []string{"v1", "Service", "", "b"}, []string{docs[1].APIVersion, docs[1].Kind, docs[1].Namespace, docs[1].Name})
		})
	}
}

func bomb(level string) string {
	text := header + "a0: &a0 {x: y}\n"
	for i := 1; i < 30; i++ {
		text += fmt.Sprintf("a%d: &a%[1]d "+level+"\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return text
}

func badInputs() map[string]struct{ text, want string } {
	return map[string]struct{ text, want string }{
		"indentation":      {"---\n" + header + "spec:\n  a: 1\n  b:\n    c: 1\n   d: 2\n  e: 3\n", "in.yaml:8: invalid YAML: did not find expected key"},
		"tab":              {header + "spec:\n\ta: 1\n", "in.yaml:4: invalid YAML: found character that cannot start any token\n  fix: indent with spaces"},
		"open quote":       {header + "a: \"hunter2\nb: 1\n", "in.yaml:3: invalid YAML: a quoted string is never closed"},
		"unknown anchor":   {header + "value: *hunter2\nb: 1\n", "in.yaml:3: invalid YAML: an alias has no anchor"},
		"two Lists":        {"apiVersion: v1\nitems: [" + jsonA + "]\nkind: List\napiVersion: v1\nitems: []\nkind: List\n", `in.yaml:2: duplicate key "items"`},
		"rules twice":      {"apiVersion: preroll.dev/v1\nkind: Policy\nspec:\n  rules: [a]\n  rules: [b]\n", `in.yaml:4: duplicate key "spec.rules"`},
		"API error":        {`{"kind":"Status","apiVersion":"v1","status":"Failure","message":"hunter2"}`, "in.yaml:1: this is an API server's error"},
		"kubectl error":    {"Error from server (Forbidden): hunter2\n", "in.yaml:1: this is an error message"},
		"bare JSON word":   {jsonA + jsonB + `{"a": hunter2}`, "in.yaml:1: invalid JSON: unexpected character looking"},
		"binary":           {"\x1f\x8b\x08\x00\x00", "in.yaml:1: this is binary data"},
		"control":          {header + "a: \x1b[31m\n", "in.yaml:3: invalid YAML: control characters"},
		"alias bomb":       {bomb("[%[2]s]"), "aliases expand the input beyond the limit"},
		"merge bomb":       {bomb("{<<: [%[2]s]}"), "aliases expand the input beyond the limit"},
		"List bomb":        {strings.Replace(bomb("{apiVersion: v1, kind: List, items: [%[2]s]}"), "Service\na0: &a0 {x: y}", "List\na0: &a0 "+jsonA, 1) + "items: [*a29]", "aliases expand"},
		"alias cycle":      {header + "a: &a [*a]\n", "in.yaml:3: the nesting is deeper"},
		"merge cycle":      {header + "a: &a {<<: *a}\n", "in.yaml:3: the nesting is deeper"},
		"List cycle":       {"&a {apiVersion: v1, kind: List, items: [*a, *a]}", "in.yaml:1: the nesting is deeper"},
		"deep":             {header + "a: " + strings.Repeat("[", 201) + strings.Repeat("]", 201), "in.yaml:3: the nesting is deeper"},
		"very deep":        {header + "a: " + strings.Repeat("[", 20000), "in.yaml:3: invalid YAML: the nesting is deeper"},
		"very deep JSON":   {strings.Repeat(`{"a":`, 20000), "in.yaml:1: the nesting is deeper"},
		"cut JSON":         {"{\n\"a\": [1,\n2", "in.yaml:3: invalid JSON: it ends too early"},
		"JSON comma":       {"{\n\"a\": \"1\"\n\"b\": 2}", "in.yaml:3: invalid JSON"},
		"third JSON value": {jsonA + "\n" + jsonB + "\n{,}", "in.yaml:3: invalid JSON"},
		"array":            {"[" + jsonA + "]", "in.yaml:1: Kubernetes does not accept a bare list"},
		"text":             {"Pulled: chart\n---\nhello\n", "in.yaml:3: this is plain text"},
		"no kind":          {"apiVersion: v1\nKind: Service\n", "in.yaml:1: this is not a Kubernetes object: it has no kind"},
		"items":            {"apiVersion: v1\nkind: List\nitems: {}\n", "in.yaml:3: the items of a List must be a list"},
		"separator":        {header + "--- {a: 1}\n", "in.yaml:3: Kubernetes allows only a comment after"},
		"directive":        {"%YAML 1.1\n---\n" + header, "in.yaml:1: Kubernetes does not accept YAML directives"},
		"after end marker": {header + "...\n" + header, "separate documents with a --- line"},
		"conflict":         {header + "<<<<<<< HEAD\na: 1\n=======\na: 2\n>>>>>>> b\n", "in.yaml:3: the file has an unresolved merge conflict"},
		"fence":            {"```yaml\n" + header + "```\n", "in.yaml:1: the line is a Markdown code fence"},
		"JSON comment":     {"// A Service.\n{\n\"a\": 1}", "in.yaml:1: neither YAML nor JSON has comments"},
		"no-break space":   {header + "a:\u00a01\nb: 2\n", "in.yaml:3: the line has a no-break space"},
		"bare CR":          {strings.ReplaceAll(cleanYAML, "\n", "\r"), "end with a bare CR"},
		"odd kind":         {"apiVersion: v1\nkind: Service.\n", "in.yaml:2: no cluster has this kind"},
		"odd apiVersion":   {"apiVersion: ｖ1\nkind: Service\n", "in.yaml:1: no cluster has this apiVersion"},
		"infinity":         {header + "a: .inf\n", "in.yaml:3: Kubernetes accepts neither infinity nor NaN"},
		"tag":              {header + "a: !!int hunter2\n", "in.yaml:3: the value does not fit its tag !!int"},
		"Helm value":       {header + "a: {{ .Values.a }}\n", "in.yaml:3: this is a Helm template, not a manifest\n  fix: render it first: helm template"},
		"Helm block":       {"{{- if .Values.on }}\n" + header + "{{- end }}\n", "in.yaml:1: this is a Helm template"},
		"bare argument":    {header + "a: {{args.name}}\n", "fix: quote a value that starts with a brace"},
		"kustomization":    {"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n", "fix: build it instead: preroll check -k ."},
	}
}

func TestBadInputNamesLineAndCause(t *testing.T) {
	for name, input := range badInputs() {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("in.yaml", []byte(input.text))
			require.ErrorContains(t, err, input.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestSizeLimits(t *testing.T) {
	_, err := Parse("big", make([]byte, maxFileBytes+1))
	require.ErrorContains(t, err, "big: the input is larger than the limit of 256 MiB")
	_, err = Parse("big", bytes.Repeat([]byte("a"), maxDocumentBytes+1))
	require.ErrorContains(t, err, "big:1: the document is larger than the limit of 64 MiB")
}

func TestErrorsAreCapped(t *testing.T) {
	_, err := Parse("in.yaml", []byte(strings.Repeat("a: 1\n---\n", 25)))
	require.ErrorContains(t, err, "in.yaml: 5 more errors")
	assert.Equal(t, maxErrorsPerFile, strings.Count(err.Error(), "fix:"))
}

func FuzzParse(f *testing.F) {
	for _, text := range spellings(f) {
		f.Add([]byte(text), "metadata.name")
	}
	for _, input := range badInputs() {
		if len(input.text) < 500 {
			f.Add([]byte(input.text), "a[0]")
		}
	}
	f.Add([]byte(located), "spec.containers[0].env[0].value")
	f.Fuzz(func(t *testing.T, data []byte, field string) {
		var docs []Document
		var err error
		testbudget.Require(t, parseBudget(data), func() { docs, err = Parse("in.yaml", data) })
		if err != nil {
			var fault *Error
			require.ErrorAs(t, err, &fault)
			require.Positive(t, fault.Line)
			return
		}
		for _, doc := range docs {
			require.True(t, json.Valid(doc.JSON), "%s", doc.JSON)
			again, err := Parse("again.json", doc.JSON)
			require.NoError(t, err)
			require.Len(t, again, 1)
			at := doc.Origin.Location(plan.FieldPath(field))
			require.Positive(t, at.Line)
			require.True(t, at.EndLine == 0 || at.EndLine > at.Line || at.EndLine == at.Line && at.EndColumn > at.Column, at)
			require.NotContains(t, at.Source, "\n")
		}
	})
}

func BenchmarkParse(b *testing.B) {
	data := []byte(strings.Repeat(located+"---\n", 1000))
	b.SetBytes(int64(len(data)))
	for b.Loop() {
		_, err := Parse("in.yaml", data)
		require.NoError(b, err)
	}
}
