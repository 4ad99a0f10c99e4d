package kustomize

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

func parse(t *testing.T, name, text string) []manifest.Document {
	docs, err := manifest.Parse(name, []byte(text))
	require.NoError(t, err)
	return docs
}

func application(t *testing.T) *manifest.Origin {
	return parse(t, "app.yaml", "# The application.\n{apiVersion: v1, kind: App}")[0].Origin
}

func replace(path string) []Patch {
	return []Patch{{Target: &Selector{Kind: "Deployment"}, Patch: "- {op: replace, path: " + path + ", value: 30}"}}
}

func TestEdits(t *testing.T) {
	files := inMemory(map[string]string{
		"kustomization.yaml":       withCart + "namespace: a\nnamePrefix: a-\ncommonAnnotations: {a: a}\nimages: [{name: cart, newName: mirror/cart, newTag: a}, {name: proxy, newName: mirror/proxy}]",
		"extra/kustomization.yaml": "kind: Component\nnameSuffix: -extra",
	})
	docs, err := Options{Edits: Edits{
		Namespace: "b", NamePrefix: "b-", Replicas: []Replicas{{Name: "cart", Count: 7}}, Patches: replace("/spec/minReadySeconds"),
		Images:     []Image{{Name: "cart", NewName: Keep, NewTag: "b"}, {Name: "proxy", NewTag: "b"}},
		Labels:     Labels{Pairs: map[string]string{"team": "shop"}, WithoutSelector: true},
		Components: []string{"extra", "gone"}, IgnoreMissingComponents: true,
	}}.Build(t.Context(), files, ".")
	require.NoError(t, err)
	assert.JSONEq(t, `{"apiVersion": "apps/v1", "kind": "Deployment",
		"metadata": {"name": "b-cart-extra", "namespace": "b", "labels": {"team": "shop"}, "annotations": {"a": "a"}},
		"spec": {"replicas": 7, "minReadySeconds": 30, "template": {"metadata": {"annotations": {"a": "a"}}, "spec": {"containers": [
			{"name": "proxy", "image": "proxy:b"}, {"name": "cart", "image": "mirror/cart:b"}]}}}}`, string(docs[0].JSON))

	for want, edits := range map[string]Edits{
		"is already set":    {Annotations: map[string]string{"a": "b"}},
		"cannot be applied": {Patches: replace("/no/such")},
		"aliases expand":    {Patches: []Patch{{Patch: aliasBomb()}}},
	} {
		edits.Origin = application(t)
		_, err = Options{Edits: edits}.Build(t.Context(), files, ".")
		assert.ErrorContains(t, err, want)
		assert.ErrorContains(t, err, "app.yaml:2: ")
	}
}

func TestApplyKeepsOrigins(t *testing.T) {
	docs, err := Apply(t.Context(), parse(t, "cart.yaml", deployment), Edits{Patches: replace("/spec/minReadySeconds")})
	require.NoError(t, err)
	assert.Contains(t, string(docs[0].JSON), `"minReadySeconds":30`)
	file, line := docs[0].Origin.Line("spec.replicas")
	assert.Equal(t, "cart.yaml:6", fmt.Sprint(file, ":", line))

	_, err = Apply(t.Context(), docs, Edits{Origin: application(t), Patches: replace("/no/such")})
	assert.ErrorContains(t, err, "app.yaml:2: its patches cannot be applied")
}

func TestAnyFileStaysInTheRepository(t *testing.T) {
	for entry, want := range map[string]string{"../cart.yaml": "", "../../cart.yaml": "out of the repository", "/cart.yaml": "out of the repository"} {
		files := inMemory(map[string]string{"app/kustomization.yaml": "resources: [" + entry + "]"})
		_, err := Build(t.Context(), files, "app")
		require.Error(t, err)
		if _, err = (Options{AnyFile: true}).Build(t.Context(), files, "app"); want == "" {
			assert.NoError(t, err)
		} else {
			assert.ErrorContains(t, err, want)
		}
	}
}

func TestNoFetch(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Error("fetched", r.URL) }))
	defer server.Close()
	for _, use := range []string{
		"resources: [URL/cart.yaml]", "resources: ['URL/org/repo//base?ref=v1']", "resources: [URL/org/repo]", "openapi: {path: URL/schema.json}",
		withCart + "transformers: ['{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: URL/patch.yaml}']",
	} {
		_, err := Options{NoFetch: true}.Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": strings.ReplaceAll(use, "URL", server.URL)}), ".")
		assert.ErrorIs(t, err, ErrNotFetched, use)
	}
}

func TestRepositoryGivesRemoteBases(t *testing.T) {
	errUnknown := errors.New("unknown repository")
	options := Options{NoFetch: true, Repository: func(_ context.Context, url, ref string) (Files, error) {
		if url+" "+ref != "https://git.example/org/repo v1" {
			return nil, errUnknown
		}
		return inMemory(map[string]string{"base/kustomization.yaml": withCart, "base/cart.yaml": deployment}), nil
	}}
	build := func(ref string) ([]manifest.Document, error) {
		return options.Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": "resources: ['https://git.example/org/repo//base?ref=" + ref + "']"}), ".")
	}
	docs, err := build("v1")
	require.NoError(t, err)
	assert.Len(t, docs, 1)
	_, err = build("v2")
	assert.ErrorIs(t, err, errUnknown)
}

func TestPluginsAreNotRun(t *testing.T) {
	_, err := Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": "generators: [plugin.yaml]", "plugin.yaml": `{apiVersion: example.com/v1, kind: Secrets,
  metadata: {name: a, annotations: {config.kubernetes.io/function: "exec: {path: ./plugin}"}}}`}), ".")
	assert.ErrorIs(t, err, ErrPlugin)
}

func TestChartsTakeTheNamespaceOfEachOverlay(t *testing.T) {
	files := inMemory(map[string]string{
		"all/kustomization.yaml":      "resources: [../a, ../b]",
		"a/kustomization.yaml":        "resources: [../base]\nnamespace: a",
		"b/kustomization.yaml":        "resources: [../base]\nnamespace: b\nreplicas: [{name: cart, count: 5}]",
		"base/kustomization.yaml":     "helmCharts: [{name: cart, valuesFile: values.yaml, valuesInline: {a: 2}}]",
		"base/values.yaml":            "a: 1",
		"base/charts/cart/Chart.yaml": "name: cart",
	})
	_, err := Build(t.Context(), files, "all")
	require.ErrorIs(t, err, ErrHelmDisabled)

	docs, err := Options{Helm: func(_ context.Context, chart Chart) ([]manifest.Document, error) {
		assert.Equal(t, "base/charts/cart", chart.Dir)
		assert.Equal(t, []Values{{File: "base/values.yaml", Data: []byte("a: 1")}, {File: "base/kustomization.yaml", Data: []byte(`{"a":2}`)}}, chart.Values)
		return parse(t, "template.yaml", strings.Replace(deployment, "metadata:", "metadata:\n  namespace: "+chart.Namespace, 1)), nil
	}}.Build(t.Context(), files, "all")
	require.NoError(t, err)
	require.Len(t, docs, 2)
	assert.Equal(t, []string{"a", "b", "template.yaml"}, []string{docs[0].Namespace, docs[1].Namespace, docs[1].Origin.File()})
	assert.Contains(t, string(docs[1].JSON), `"replicas":5`)
	assert.NotContains(t, string(docs[1].JSON), "annotations")
}

func TestBuildsShareNoSchema(t *testing.T) {
	const patched = withCart + "patches: [{patch: '{apiVersion: apps/v1, kind: Deployment, metadata: {name: cart}, spec: {template: {spec: {containers: [{name: cart, image: new}]}}}}'}]"
	var group sync.WaitGroup
	for i := range 6 {
		group.Go(func() {
			// A schema that knows no Deployment has its lists replaced, not merged.
			own := i%3 == 1
			kustomization := patched
			if own {
				kustomization += "\nopenapi: {path: schema.json}"
			}
			docs, err := Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": kustomization, "schema.json": `{"definitions": {}}`}), ".")
			if assert.NoError(t, err) {
				assert.Equal(t, !own, strings.Contains(string(docs[0].JSON), "proxy"))
			}
		})
	}
	group.Wait()
}

func TestStopWorkersWaitsForThem(t *testing.T) {
	_, err := Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": withCart}), ".")
	require.NoError(t, err)
	idle := <-workers.idle
	workers.idle <- idle
	StopWorkers()
	assert.NotNil(t, idle.process.ProcessState)
	assert.Empty(t, workers.idle)
}

func TestRunawayBuildEndsAlone(t *testing.T) {
	const double = "- {source: {kind: Deployment, fieldPath: spec.template.spec.containers.0.image}, targets: [{select: {kind: Deployment}, " +
		"fieldPaths: [spec.template.spec.containers.0.image], options: {delimiter: ':', index: -1}}]}\n"
	r := Options{}.newRecorder(t.Context(), inMemory(map[string]string{"kustomization.yaml": withCart + "replacements:\n" + strings.Repeat(double, 26)}), ".")
	r.memoryAllowance = 8 << 20
	_, err := r.build()
	require.ErrorContains(t, err, "kustomization.yaml: the build was given up at the limit of 8 MiB of memory")

	docs, err := Build(t.Context(), inMemory(map[string]string{"kustomization.yaml": withCart}), ".")
	require.NoError(t, err)
	assert.Len(t, docs, 1)
}
