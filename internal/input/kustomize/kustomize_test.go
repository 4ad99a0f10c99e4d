package kustomize

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
)

const deployment = `apiVersion: apps/v1
kind: Deployment
metadata:
  name: cart
spec:
  replicas: 2
  minReadySeconds: 5
  template:
    spec:
      containers:
      - name: proxy
        image: proxy:1
      - name: cart
        image: cart:1
`

func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func TestFieldsAreTracedToTheirSource(t *testing.T) {
	inFolder(t, map[string]string{
		"base/kustomization.yaml": "resources: [cart.yaml]",
		"base/cart.yaml":          deployment,
		"prod/kustomization.yaml": `resources: [../base]
namePrefix: prod-
images: [{name: cart, newTag: "2"}]
patches: [{path: patch.yaml}]
configMapGenerator: [{name: settings, literals: [a=hunter2]}]`,
		"prod/patch.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: cart}
spec:
  replicas: 9
  template:
    spec:
      containers:
      - name: cart
        env: [{name: A, value: hunter2}]`,
	})
	docs, err := Build(t.Context(), nil, "prod")
	require.NoError(t, err)
	require.Len(t, docs, 2)
	assert.Equal(t, "prod-cart", docs[0].Name)
	assert.NotContains(t, string(docs[0].JSON), "annotations")
	locate := func(doc int, field string) string {
		location := docs[doc].Origin.Location(plan.FieldPath(field))
		file, line, text := location.File, location.Line, location.Source
		return fmt.Sprintf("%s:%d %s", file, line, strings.TrimSpace(text))
	}
	// The patch has moved its container to the front.
	for field, want := range map[string]string{
		"":                                       "base/cart.yaml:1 apiVersion: apps/v1",
		"spec.minReadySeconds":                   "base/cart.yaml:7 minReadySeconds: 5",
		"spec.replicas":                          "prod/patch.yaml:5 replicas: 9",
		"spec.selector":                          "base/cart.yaml:5 spec:",
		"spec.template.spec.containers[0].image": "prod/kustomization.yaml:3 image: cart:2  # as built",
		"spec.template.spec.containers[0].env":   "prod/patch.yaml:10 env: [{name: A, value: ***}]",
		"spec.template.spec.containers[1].image": "base/cart.yaml:12 image: proxy:1",
	} {
		assert.Equal(t, want, locate(0, field), field)
	}
	assert.Equal(t, "prod/kustomization.yaml:1 a: ***  # as built", locate(1, "data.a"))
}

func TestBuildErrors(t *testing.T) {
	for name, test := range map[string]struct{ kustomization, cart, want string }{
		"missing file":  {"resources: [gone.yaml]", deployment, "gone.yaml"},
		"unknown field": {"resource: [cart.yaml]", deployment, `unknown field "resource"`},
		"broken YAML":   {"resources: [cart.yaml]", deployment + "   x: [", "cart.yaml:15: invalid YAML"},
		"alias cycle":   {"resources: [cart.yaml]", deployment + "x: &x [*x]", "cart.yaml:15: the nesting is deeper"},
		"broken patch":  {"resources: [cart.yaml]\npatches:\n- patch: |\n    env:\n    - value: hunter2", deployment, "cannot be built"},
		"no kind":       {"resources: [cart.yaml]", "metadata: {name: a}\nenv: [{value: hunter2}]", "cannot be built"},
		"Helm":          {"helmCharts: [{name: cart}]", deployment, "kustomize build --enable-helm . |"},
	} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, map[string]string{"kustomization.yaml": test.kustomization, "cart.yaml": test.cart})
			_, err := Build(t.Context(), nil, ".")
			require.ErrorContains(t, err, test.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}
