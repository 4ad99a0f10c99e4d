package plain

import (
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/discover"
)

type files map[string]string

func deployment(name string) string {
	return "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: " + name + "\nspec: {template: {spec: {containers: []}}}\n"
}

func walk(t *testing.T, repository files) []*discover.Rendered {
	tree := fstest.MapFS{}
	for name, text := range repository {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	found, err := discover.Walk(t.Context(), tree, discover.Options{Tools: []discover.Tool{Tool{}}, NoFetch: true})
	require.NoError(t, err)
	return found
}

func TestApplications(t *testing.T) {
	found := map[string][]string{}
	for _, application := range walk(t, files{
		"cart/base/kustomization.yaml": "resources: [cart.yaml, ../../shared/a.yaml]", "cart/base/cart.yaml": deployment("cart"),
		"cart/base/unlisted.yaml":           deployment("unlisted"),
		"cart/prod/kustomization.yaml":      "resources: [../base]\npatches: [{path: patches/cart.yaml}]",
		"cart/prod/patches/cart.yaml":       deployment("cart"),
		"cart/component/kustomization.yaml": "kind: Component",
		"shared/a.yaml":                     deployment("a"),

		"web/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}", "web/values.yaml": "suffix: a",
		"web/templates/web.yaml":          deployment("{{ .Release.Name }}-{{ .Values.suffix }}"),
		"web/templates/test.yaml":         "{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}}",
		"web/charts/sub/Chart.yaml":       "{apiVersion: v2, name: sub, version: 1.0.0}",
		"web/charts/sub/templates/a.yaml": deployment("sub"),

		"tool/kustomization.yaml":           "helmCharts: [{name: tool, releaseName: own, valuesInline: {suffix: b}}]",
		"tool/charts/tool/Chart.yaml":       "{apiVersion: v2, name: tool, version: 1.0.0}",
		"tool/charts/tool/templates/a.yaml": deployment("{{ .Release.Name }}-{{ .Values.suffix }}"),

		"k8s/b.yaml": deployment("b"), "k8s/values.yaml": "replicas: 1", "k8s/skaffold.yaml": "{apiVersion: skaffold/v4, kind: Config}",
		"k8s/jobs/c.yml": deployment("c"), "docs/mkdocs.yaml": "site_name: docs", "go/testdata/d.yaml": deployment("d"),
	}) {
		require.NoError(t, application.Err)
		key := application.Kind + " " + application.Name
		found[key] = nil
		for _, document := range application.Documents {
			found[key] = append(found[key], document.Name)
		}
	}
	want := map[string][]string{
		"kustomization cart/prod": {"cart", "a"}, "kustomization tool": {"own-b"}, "chart web": {"sub", "web-a"}, "folder k8s": {"b"}, "folder k8s/jobs": {"c"},
	}
	assert.Len(t, found, len(want))
	for key, names := range want {
		assert.ElementsMatch(t, names, found[key], key)
	}
}

func TestGroup(t *testing.T) {
	base := files{
		"cart/base/kustomization.yaml": "resources: [cart.yaml]", "cart/base/cart.yaml": deployment("cart"),
		"cart/overlays/staging/kustomization.yaml": "resources: [../../base]",
		"search/prod/search.yaml":                  deployment("search"),
		"tools/tools.yaml":                         deployment("tools"),
		"shared/service.yaml":                      "{apiVersion: v1, kind: Service, metadata: {name: cart}}",
	}
	destinations := func(applications []*discover.Rendered) map[string][]string {
		all, ids := map[string][]string{}, map[string]bool{}
		for _, application := range applications {
			all[application.Name], ids[application.ID] = append(all[application.Name], application.Destination), true
		}
		assert.Len(t, ids, len(applications))
		return all
	}
	head := maps.Clone(base)
	head["cart/overlays/prod/kustomization.yaml"] = "resources: [../../base]\nnamespace: prod"
	_, after := Group(walk(t, base), walk(t, head))
	for name, found := range destinations(after) {
		assert.Equal(t, []string{"default"}, found, name)
	}

	// The new overlay moves its sibling at the base too, so that it does not look new.
	head["cart/overlays/prod/kustomization.yaml"] = "resources: [../../base]\nreplicas: [{name: cart, count: 9}]"
	before, after := Group(walk(t, base), walk(t, head))
	want := map[string][]string{"cart/overlays/staging": {"staging"}, "search/prod": {"prod"}, "tools": {"default"}, "shared": {"default", "prod", "staging"}}
	assert.Equal(t, want, destinations(before))
	want["cart/overlays/prod"] = []string{"prod"}
	assert.Equal(t, want, destinations(after))
}

func TestARemoteFileIsFetchedOnce(t *testing.T) {
	var requests atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		requests.Add(1)
		_, _ = io.WriteString(w, deployment("cart"))
	}))
	defer server.Close()
	kustomization := &fstest.MapFile{Data: []byte("resources: [" + server.URL + "/cart.yaml]")}
	found, err := discover.Walk(t.Context(), fstest.MapFS{"a/kustomization.yaml": kustomization, "b/kustomization.yaml": kustomization}, discover.Options{Tools: []discover.Tool{Tool{}}})
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Equal(t, []int{1, 1, 1}, []int{len(found[0].Documents), len(found[1].Documents), int(requests.Load())})
}
