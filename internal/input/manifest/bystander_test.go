package manifest

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	ciphertext = "ENC[AES256_GCM,data:Tr8=,iv:bb=,tag:cc==,type:str]"
	sopsRecord = "sops:\n    mac: " + ciphertext + "\n    version: 3.9.0\n"
)

// outcome says where a file that is found in a folder ends up.
func outcome(t *testing.T, name, text string) string {
	set, err := ParseFolder(t.Context(), []File{{name, []byte(text)}})
	switch {
	case err != nil:
		return "error"
	case len(set.Documents) > 0 && set.Documents[0].Encrypted:
		return "encrypted"
	case len(set.Documents) > 0:
		return "read"
	case len(set.Skipped) > 0:
		return "skipped"
	case len(set.Unclear) > 0:
		return "unclear"
	case len(set.Empty) > 0:
		return "empty"
	}
	return "no objects"
}

func TestEveryFileInAFolderIsAccountedFor(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"values.yaml", "kind: Deployment\nmetadata:\n  labels: {}\nreplicaCount: 1\n", "skipped"},
		{"values-prod.yaml", "apiVersion: argoproj.io/v1alpha1\nkind: Rollout\nreplicaCount: 1\n", "skipped"},
		{"values/prod.yaml", "apiVersion: apps/v1\nmetadata: {}\n", "skipped"},
		{"prod.yaml", "appVersion: 1\nkind: Rollout\nmetadata: {name: a}\nimage: b\nimage: c\n", "skipped"},
		{"secrets.yaml", "password: " + ciphertext + "\n" + sopsRecord, "skipped"},
		{"tasks.json", "{ // Build.\n\"group\": {\"kind\": \"build\"}}", "skipped"},
		{"helmfile.yaml", "{{ range .Values.apps }}\n- a: b\n{{ end }}\n", "skipped"},
		{"grafana.yaml", "apiVersion: 1\n", "skipped"},
		{"locked.yaml", "\x00GITCRYPT\x00\x9a", "skipped"},
		{"retired.yaml", "---\n# kind: Service\n", "skipped"},

		{"a.yaml", "apiVersion: " + ciphertext + "\nkind: " + ciphertext + "\n" + sopsRecord, "encrypted"},
		{"a.yaml", named("a") + "spec: {port: '" + ciphertext + "'}\n" + sopsRecord, "encrypted"},
		{"a.yaml", named("a") + "data: {k: '" + ciphertext + "'}\n" + sopsRecord, "read"},
		{"values-service.yaml", named("a"), "read"},

		{"a.yaml", "", "empty"},
		{"a.yaml", "\uFEFF\r\n", "empty"},
		{"a.yaml", "Pulled: registry.example/a:1\nDigest: sha256:12\n", "empty"},
		{"a.yaml", "apiVersion: v1\nitems: []\nkind: List\n", "no objects"},

		{"a.yaml", "error: You must be logged in to the server (Unauthorized)\n", "unclear"},
		{"a.yaml", "Error: template: a.yaml:3: bad\n", "unclear"},
		{"a.yaml", "The connection to the server localhost:8080 was refused\n", "unclear"},
		{"a.yaml", "<html><body>Bad Gateway</body></html>\n", "unclear"},
		{"a.yaml", "404: Not Found", "unclear"},
		{"a.json", `{"message": "Bad credentials"}`, "unclear"},
		{"a.yaml", "version https://git-lfs.github.com/spec/v1\noid sha256:12\nsize 3\n", "unclear"},
		{"a.yaml", "\x00\x00\x00", "unclear"},

		{"a.yaml", "kind: Rollout\nspec: {}\n", "error"},
		{"values.yaml", "kind: Rollout\nmetadata: {name: a}\nspec: {}\n", "error"},
		{"a.yaml", "metadata: {name: a}\nspec: {}\n", "error"},
		{"a.yaml", "apiVersion: v1\nKind: Service\n", "error"},
		{"a.yaml", strings.Join(strings.Split(header, ""), "\x00"), "error"},
		{"a.yaml", named("a") + "---\nerror: the server is gone\n", "error"},
	} {
		assert.Equal(t, test.want, outcome(t, test.name, test.text), "%s: %q", test.name, test.text)
	}
}

func TestACutDumpIsNeverSkipped(t *testing.T) {
	for name, dump := range map[string]string{
		"all.yaml": "apiVersion: v1\nitems:\n- apiVersion: v1\n  kind: Service\n  metadata:\n    name: a\nkind: List",
		"all.json": `{"apiVersion": "v1", "items": [` + jsonA + `], "kind": "List"}`,
	} {
		for end := range len(dump) {
			assert.Contains(t, []string{"empty", "unclear", "error"}, outcome(t, name, dump[:end]), "%q", dump[:end])
		}
	}
}

func TestRepeatedKeys(t *testing.T) {
	for text, want := range map[string][]Repeat{
		"spec: {a: 1, a: 1}":                           nil,
		"spec: {a: 'x', a: x}":                         nil,
		"spec: {a: {x: 1, z: 2}, a: {z: 2, x: 1}}":     nil,
		"spec: {a: 1, <<: {a: 2}}":                     nil,
		"spec: {a: 1, a: '1'}":                         {{Field: "spec.a", EarlierLine: 3}},
		"spec: {a: 1, a: 2, a: 2}":                     {{Field: "spec.a", EarlierLine: 3}},
		"spec: {a: 1, <<: {b: 1}, a: 2}":               {{Field: "spec.a", EarlierLine: 3}},
		"spec:\n- {}\n- a.b/c: 1\n  a.b/c: 2":          {{Field: "spec[1][a.b/c]", EarlierLine: 5}},
		"spec: {a: 1, a: 2}\nspec: {}":                 {{Field: "spec", EarlierLine: 3, TopLevel: true}},
		"apiVersion: v1\nkind: Secret\nmetadata: {}\n": {{Field: "kind", EarlierLine: 2, TopLevel: true, EarlierKind: "Service"}},
	} {
		docs, err := Parse("in.yaml", []byte(header+text))
		require.NoError(t, err, text)
		assert.Equal(t, want, docs[0].Repeats, text)
	}
}

func TestManyRepeatsHideNoneInTheSpec(t *testing.T) {
	docs, err := Parse("in.yaml", []byte(header+"list:\n"+strings.Repeat("- {a: 1, a: 2}\n", 100)+"spec: {a: 1, a: 2, b: 1, b: 2}"))
	require.NoError(t, err)
	require.Len(t, docs[0].Repeats, maxErrorsPerFile+1)
	assert.True(t, docs[0].Repeats[maxErrorsPerFile].InSpec())
	assert.Contains(t, string(docs[0].JSON), `"spec":{"a":2,"b":2}`)
}
