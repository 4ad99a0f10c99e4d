package manifest

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
)

const located = `# A comment.
apiVersion: v1
kind: Pod
metadata:
  labels: &labels
    app: cart
    app.kubernetes.io/name: cart
spec:
  nodeSelector: {<<: *labels, é: b, zone: a}
  containers:
  - name: cart
    env:
    - name: PASSWORD
      value: hunter2
`

func TestLocate(t *testing.T) {
	docs, err := Parse("in.yaml", []byte(strings.ReplaceAll(header+"---\n"+located, "\n", "\r\n")))
	require.NoError(t, err)
	for field, want := range map[string]string{
		"":                    "5:1 apiVersion: v1",
		"status.phase":        "5:1 apiVersion: v1",
		"metadata.labels.app": "9:5     app: cart",
		"metadata.labels[app.kubernetes.io/name]": "10:5     app.kubernetes.io/name: cart",
		"metadata.labels.app.kubernetes.io/name":  "10:5     app.kubernetes.io/name: cart",
		"spec.nodeSelector.app":                   "9:5     app: cart",
		"spec.nodeSelector.zone":                  "12:37   nodeSelector: {<<: *labels, é: b, zone: a}",
		"spec.containers[0].image":                "14:5   - name: cart",
		"spec.containers[7].name":                 "13:3   containers:",
		"spec.containers[0].env[0].name":          "16:7     - name: PASSWORD",
		"spec.containers[0].env[0].value":         "17:7       value: ***",
	} {
		location := docs[1].Origin.Location(plan.FieldPath(field))
		file, line, column, text := location.File, location.Line, location.Column, location.Source
		assert.Equal(t, "in.yaml:"+want, fmt.Sprintf("%s:%d:%d %s", file, line, column, text), field)
	}
}

func TestLocateInALargeFileAndInOneThatRepeatsIt(t *testing.T) {
	copies := squeezeFromBytes/len(located) + 1
	text := []byte(strings.Repeat(located+"---\n", copies))
	loader := Loader{FS: fstest.MapFS{"old.yaml": {Data: bytes.ReplaceAll(text, []byte("metadata:\n"), []byte("metadata:\n  name: cart\n"))}}}
	for range 2 {
		set, err := loader.Load(t.Context(), []string{"old.yaml"})
		require.NoError(t, err)
		at := set.Documents[copies-1].Origin.Location("spec.containers[0].env[0].name")
		assert.Equal(t, fmt.Sprint(16*copies-2, ":    - name: PASSWORD"), fmt.Sprint(at.Line, ":", at.Source))
		loader.Earlier = set.Documents
	}
}

func TestLocatingEveryItemOfALargeListReadsItOnce(t *testing.T) {
	item := "- {apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: " + strings.Repeat("a", 1000) + "}}\n"
	text := "apiVersion: v1\nkind: List\nitems:\n" + strings.Repeat(item, squeezeFromBytes/len(item)+1)
	docs, err := Parse("list.yaml", []byte(text))
	require.NoError(t, err)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for i, doc := range docs {
		require.Equal(t, 4+i, doc.Origin.Location("metadata.name").Line)
	}
	runtime.ReadMemStats(&after)
	assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(len(docs)*len(text)/3))
}

func TestLocateMasksSecrets(t *testing.T) {
	for _, test := range []struct{ body, field, want string }{
		{`env: [{name: A, value: "hunter2"}, {name: B, value: hunter2}]`, "env", "env: [{name: A, value: ***}, {name: B, value: ***}]"},
		{"env:\n- vaule: hunter2 # was hunter2", "env[0].vaule", "- vaule: ***"},
		{"env:\n- A=hunter2", "env[0]", "- ***"},
		{"env: {A: hunter2}", "env.A", "env: {A: ***}"},
		{"env: [{value: \"a\n  hunter2\", name: A}]", "env[0].name", "***, name: A}]"},
		{"env:\n- value: |\n    hunter2\n- name: B", "env[1]", "- name: B"},
		{"x: &p hunter2\nenv: [{value: *p}]", "x", "x: ***"},
		{"x: &v {value: hunter2}\nenv: [{<<: *v}]", "env[0].value", "x: &v {value: ***}"},
		{"x: \"\u2028\"\nenv: [{value: hunter2}]", "env", "env: [{value: ***}]"},
		{"env:\n- name: A\nvalue: hunter2", "value", "value: ***"},
		{"env:\n- name: A=hunter2", "env[0].name", "- name: ***"},
		{"env:\n- name: A\n    value hunter2", "env[0].name", "- name: ***"},
		{"env:\n- name: A\n  value:hunter2: x", "env[0].***", "  ***: ***"},
		{"env:\n- {name: A, value:hunter2}", "env[0]", "- {name: A, ***}"},
		{"env:\n- value: {hunter2}", "env[0].value", "- value: {***}"},
		{"env:\n- value: &hunter2", "env[0].value", "- value: ***"},
		{"env:\n- value: !hunter2", "env[0].value", "- value: ***"},
		{"env:\n- value: #hunter2", "env[0].value", "- value:"},
		{"a: {args: ['it''s', \"\\\"x\"], image: x, hunter}", "a.image", "a: {args: [*******, *****], image: x, ***}"},
		{"replicas: 3 # hunter2", "replicas", "replicas: 3"},
		{"unheardOf: hunter2", "unheardOf", "unheardOf: ***"},
		{"stringData: {a: hunter2}", "stringData", "stringData: {a: ***}"},
		{"kubectl.kubernetes.io/last-applied-configuration: '{hunter2}'", "kubectl.kubernetes.io/last-applied-configuration", "kubectl.kubernetes.io/last-applied-configuration: ***"},
	} {
		docs, err := Parse("in.yaml", []byte(header+test.body))
		require.NoError(t, err)
		text := docs[0].Origin.Location(plan.FieldPath(test.field)).Source
		assert.Equal(t, test.want, text)
	}
}

func TestLocateInOneLongLine(t *testing.T) {
	items := make([]string, 2000)
	for i := range items {
		items[i] = fmt.Sprintf(`{"metadata":{"name":"é%d"},"env":[{"value":"hunter2"}]}`, i)
	}
	source := jsonA + `{"apiVersion":"v1","kind":"PodList","items":[` + strings.Join(items, ",") + "]}"
	docs, err := Parse("in.json", []byte(source))
	require.NoError(t, err)
	characters := []rune(source)
	for _, doc := range docs[1:] {
		location := doc.Origin.Location("metadata.name")
		line, column, text := location.Line, location.Column, location.Source
		want := `"name":"` + doc.Name + `"`
		require.Equal(t, 1, line)
		require.Equal(t, want, string(characters[column-1:][:len([]rune(want))]))
		require.Contains(t, text, want)
		require.NotRegexp(t, "hun|r2", text)
		require.Less(t, len(text), 220)
	}
}

func TestLocateMasksWhatIsUnderUnknownFields(t *testing.T) {
	docs, err := Parse("in.yaml", []byte(header+"web: {method: GET, bdoy: {user: hunter2}, tries: 3}"))
	require.NoError(t, err)
	text := docs[0].Origin.WithUnknown([]string{"web.bdoy", "web.tries"}).Location("web.method").Source
	assert.Equal(t, "web: {method: GET, bdoy: {***: ***}, tries: 3}", text)
}
