package flux

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/pkg/plan"
)

type files map[string]string

func (f files) tree() fstest.MapFS {
	tree := fstest.MapFS{}
	for name, text := range f {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return tree
}

const ownURL = "ssh://git@git.example/shop/deploy"

func object(apiVersion, kind, name, body string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: flux-system}\n%s\n", apiVersion, kind, name, body)
}

// kustomizationOf takes further fields of the spec, one on a line.
func kustomizationOf(name, path string, fields ...string) string {
	spec := append([]string{"spec:", "path: " + path}, fields...)
	if !strings.Contains(strings.Join(fields, ""), "sourceRef") {
		spec = append(spec, "sourceRef: {kind: GitRepository, name: flux-system}")
	}
	return object(kustomizeGroup+"/v1", "Kustomization", name, strings.Join(spec, "\n  "))
}

func source(kind, name, spec string) string {
	return object(sourceGroup+"/v1", kind, name, "spec: "+spec)
}

func bootstrap(path string) string {
	return source("GitRepository", "flux-system", "{url: '"+ownURL+"', ref: {branch: main}}") + kustomizationOf("flux-system", path, "prune: true")
}

func deployment(name, replicas, image string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: %s
spec:
  replicas: %s
  template:
    spec:
      containers:
      - name: app
        image: %s
`, name, replicas, image)
}

const ciphertext = "'ENC[AES256_GCM,data:aGk=,iv:aXY=,tag:dA==,type:str]'"
const sops = "\nsops: {mac: " + ciphertext + "}"

// walk gives the applications by destination and name.
func walk(t *testing.T, repository files) map[string]*discover.Rendered {
	t.Helper()
	found, err := discover.Walk(t.Context(), repository.tree(), discover.Options{
		Tools: []discover.Tool{Tool{}}, URLs: []string{ownURL}, Branches: discover.Branches{Default: "main"}, NoFetch: true,
	})
	require.NoError(t, err)
	byName := map[string]*discover.Rendered{}
	for _, application := range found {
		byName[application.Destination+" "+application.Name] = application
	}
	return byName
}

// render returns the application "app" of a cluster that has these definitions.
func render(t *testing.T, definitions string, repository files) *discover.Rendered {
	t.Helper()
	repository["clusters/prod/flux-system/gotk-sync.yaml"], repository["clusters/prod/app.yaml"] = bootstrap("./clusters/prod"), definitions
	found := walk(t, repository)
	require.NoError(t, found["prod flux-system"].Err)
	require.Contains(t, found, "prod app")
	return found["prod app"]
}

// valueIn returns a field, given with dots, of the object of a name, as JSON.
func valueIn(t *testing.T, application *discover.Rendered, name, field string) string {
	t.Helper()
	require.NoError(t, application.Err)
	for _, document := range application.Documents {
		if document.Name != name {
			continue
		}
		value := json.RawMessage(document.JSON)
		for key := range strings.SplitSeq(field, ".") {
			var fields map[string]json.RawMessage
			require.NoError(t, json.Unmarshal([]byte(strings.Trim(string(value), "[]")), &fields), key)
			value = fields[key]
		}
		return string(value)
	}
	require.Fail(t, "no object "+name)
	return ""
}

const image = "spec.template.spec.containers.image"

func names(t *testing.T, application *discover.Rendered) (all []string) {
	t.Helper()
	require.NoError(t, application.Err)
	for _, document := range application.Documents {
		all = append(all, document.Name)
	}
	return all
}

func where(application *discover.Rendered, index int, field plan.FieldPath) string {
	at := application.Documents[index].Origin.Location(field)
	return fmt.Sprint(at.File, ":", at.Line)
}

func requireUnrenderable(t *testing.T, application *discover.Rendered, want string) {
	t.Helper()
	cause, is := application.Unrenderable()
	require.True(t, is, "%v", application.Err)
	assert.Contains(t, cause, want)
}

func requireFault(t *testing.T, application *discover.Rendered, want string) {
	t.Helper()
	_, is := application.Unrenderable()
	require.False(t, is, "%v", application.Err)
	assert.ErrorContains(t, application.Err, want)
}
