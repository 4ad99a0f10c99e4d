package argocd

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/pkg/plan"
)

func TestKustomizeOverrides(t *testing.T) {
	r := cart(t, files{
		"cart.yaml": app("cart", "a", `kustomize:
  namePrefix: eu-
  namespace: other
  images:
  - unused:v9
  - cart=registry.example:5000/cart:v2
  replicas:
  - name: cart
    count: "8"
  commonLabels:
    app: $ARGOCD_APP_NAME
  labelWithoutSelector: true
  commonAnnotations: {kept: $ARGOCD_APP_NAME}
  components: [../paused, ../gone]
  ignoreMissingComponents: true
  patches:
  - target: {kind: Deployment}
    patch: '- {op: add, path: /spec/minReadySeconds, value: 5}'`),
		"a/kustomization.yaml":      "resources: [cart.yaml]\nnamePrefix: replaced-",
		"a/cart.yaml":               "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: cart}\nspec:\n  replicas: 1\n  template:\n    spec:\n      containers:\n      - {name: a, image: 'cart:v1'}\n      - {name: b, image: 'proxy:v1'}",
		"paused/kustomization.yaml": "kind: Component\npatches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/paused, value: true}'}]",
	})
	require.NoError(t, r.Err)
	assert.JSONEq(t, `{"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": {"name": "eu-cart", "namespace": "other", "labels": {"app": "cart"}, "annotations": {"kept": "$ARGOCD_APP_NAME"}},
		"spec": {"replicas": 8, "paused": true, "minReadySeconds": 5, "template": {"metadata": {"annotations": {"kept": "$ARGOCD_APP_NAME"}},
			"spec": {"containers": [{"name": "a", "image": "registry.example:5000/cart:v2"}, {"name": "b", "image": "proxy:v1"}]}}}}`, string(r.Documents[0].JSON))
	for field, want := range map[plan.FieldPath]string{
		"spec.template.spec.containers[0].image": "cart.yaml:14",
		"spec.template.spec.containers[1].image": "a/cart.yaml:10",
		"spec.replicas":                          "cart.yaml:16",
		"metadata.labels[app]":                   "cart.yaml:18",
		"spec.minReadySeconds":                   "cart.yaml:26",
	} {
		assert.Equal(t, want, placeOf(t, r, field), field)
	}
}

func TestParseImage(t *testing.T) {
	for text, want := range map[string]kustomize.Image{
		"a:v1":               {Name: "a", NewTag: "v1"},
		"r:5000/a@sha256:0":  {Name: "r:5000/a", Digest: "sha256:0"},
		"a=r:5000/b":         {Name: "a", NewName: "r:5000/b"},
		"a=*:v1@sha256:0":    {Name: "a", NewName: kustomize.Keep, NewTag: "v1", Digest: "sha256:0"},
		"a:old=b:1.0-alpine": {Name: "a:old", NewName: "b", NewTag: "1.0-alpine"},
	} {
		got, ok := parseImage(text)
		assert.True(t, ok, text)
		assert.Equal(t, want, got)
	}
	_, ok := parseImage("r:5000/a")
	assert.False(t, ok)
}

func TestBuildOptions(t *testing.T) {
	settings := func(data string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: argocd-cm}, data: {" + data + "}}"
	}
	for configuration, want := range map[string][2]bool{
		"":                                 {true, true},
		settings("resource.exclusions: x"): {true, true},
		settings("url: x"):                 {false, false},
		settings("kustomize.buildOptions: --enable-helm"):                                                  {true, false},
		settings("kustomize.buildOptions.v4: --enable-helm"):                                               {false, false},
		settings("kustomize.buildOptions: --load-restrictor LoadRestrictionsNone"):                         {false, true},
		settings("url: x") + "\n---\n" + definition("ArgoCD", "a", "kustomizeBuildOptions: --enable-helm"): {true, false},
	} {
		found := walk(t, files{
			"argocd/settings.yaml":          configuration,
			"apps.yaml":                     app("chart", "a") + app("outside", "b"),
			"a/kustomization.yaml":          "helmCharts: [{name: web, releaseName: r}]",
			"a/charts/web/Chart.yaml":       chartYAML,
			"a/charts/web/values.yaml":      "",
			"a/charts/web/templates/a.yaml": configMap("a"),
			"b/kustomization.yaml":          "resources: [../shared.yaml]",
			"shared.yaml":                   configMap("b"),
		})
		chartErr := find(t, found, "chart").Err
		assert.Equal(t, want, [2]bool{chartErr == nil, find(t, found, "outside").Err == nil}, "%s: %v", configuration, chartErr)
		if !want[0] {
			assert.ErrorContains(t, chartErr, "add --enable-helm to kustomize.buildOptions")
		}
	}
}
