package argocd

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	ownURL = "https://git.example/shop/deploy.git"
	here   = "repoURL: " + ownURL
	local  = "destination: {server: https://kubernetes.default.svc, namespace: shop}"
)

type files map[string]string

// definition spells out an object whose spec starts on line 5.
func definition(kind, name string, spec ...string) string {
	return fmt.Sprintf("apiVersion: argoproj.io/v1alpha1\nkind: %s\nmetadata: {name: %s}\nspec:\n  %s\n---\n", kind, name, strings.ReplaceAll(strings.Join(spec, "\n"), "\n", "\n  "))
}

// app is an Application with a folder of this repository. Its options start on line 9.
func app(name, path string, options ...string) string {
	return definition("Application", name, local, "source:", "  "+strings.ReplaceAll(strings.Join(append([]string{here, "path: " + path}, options...), "\n"), "\n", "\n  "))
}

func configMap(name string, annotations ...string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, annotations: {%s}}\n---\n", name, strings.Join(annotations, ", "))
}

func walk(t *testing.T, repository files, clusters ...discover.Cluster) []*discover.Rendered {
	t.Helper()
	tree := fstest.MapFS{}
	for name, text := range repository {
		tree[name] = &fstest.MapFile{Data: []byte(text)}
	}
	found, err := discover.Walk(t.Context(), tree, discover.Options{Tools: []discover.Tool{Tool{}}, URLs: []string{ownURL}, NoFetch: true, Clusters: clusters})
	require.NoError(t, err)
	return found
}

func find(t *testing.T, found []*discover.Rendered, name string) *discover.Rendered {
	t.Helper()
	at := slices.IndexFunc(found, func(r *discover.Rendered) bool { return r.Name == name })
	require.GreaterOrEqual(t, at, 0, "no application %s among %v", name, listed(found))
	return found[at]
}

// cart renders a repository, and returns its application of that name.
func cart(t *testing.T, repository files) *discover.Rendered {
	t.Helper()
	return find(t, walk(t, repository), "cart")
}

func listed(found []*discover.Rendered) (names []string) {
	for _, r := range found {
		if !r.Generator {
			names = append(names, r.Name+"@"+r.Destination)
		}
	}
	return names
}

func objectNames(t *testing.T, r *discover.Rendered) string {
	t.Helper()
	require.NoError(t, r.Err)
	var names []string
	for _, document := range r.Documents {
		names = append(names, document.Name)
	}
	return strings.Join(names, " ")
}

func dataOfFirst(t *testing.T, r *discover.Rendered) map[string]string {
	t.Helper()
	require.NoError(t, r.Err)
	require.NotEmpty(t, r.Documents)
	var object struct{ Data map[string]string }
	require.NoError(t, json.Unmarshal(r.Documents[0].JSON, &object))
	return object.Data
}

// placeOf tells where a finding on a field of the first object would point.
func placeOf(t *testing.T, r *discover.Rendered, field plan.FieldPath) string {
	t.Helper()
	require.NoError(t, r.Err)
	file, line := r.Documents[0].Origin.Line(field)
	return fmt.Sprintf("%s:%d", file, line)
}

func TestDirectory(t *testing.T) {
	repository := files{
		"apps/a.yaml":         configMap("a"),
		"apps/b.json":         `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}}`,
		"apps/c.txt":          configMap("c"),
		"apps/skipped.yaml":   "# " + skipMarker + "\n" + configMap("{{ broken"),
		"apps/values.yaml":    "replicas: 3\n",
		"apps/deep/d.yml":     configMap("d"),
		"apps/deep/er/e.yaml": configMap("e"),
	}
	for options, want := range map[string]string{
		"":                           "a b",
		"directory: {recurse: true}": "a b d e",
		"directory: {recurse: true, include: '*.yaml'}":                             "a e",
		"directory: {recurse: true, include: '{a.yaml,deep/*}', exclude: '*/er/*'}": "a d",
		"directory: {include: '*.txt', disableExtensionFilter: true}":               "c",
	} {
		repository["argocd/cart.yaml"] = app("cart", "./apps/", options)
		assert.Equal(t, want, objectNames(t, cart(t, repository)), options)
	}
}

func TestToolIsDetected(t *testing.T) {
	repository := files{
		"a/Chart.yaml": chartYAML, "a/templates/t.yaml": configMap("helm"),
		"a/kustomization.yaml": "namePrefix: built-\nresources: [plain.yaml]", "a/plain.yaml": configMap("plain"),
	}
	for options, want := range map[string]string{
		"":                               "built-plain",
		"helm: {}":                       "built-plain",
		"directory: {recurse: false}":    "built-plain",
		"helm: {releaseName: a}":         "helm",
		"directory: {include: 'plain*'}": "plain",
	} {
		repository["cart.yaml"] = app("cart", "a", options)
		assert.Equal(t, want, objectNames(t, cart(t, repository)), options)
	}
}

func TestOnlyHooksOfASyncAreApplied(t *testing.T) {
	assert.Equal(t, "plain pre both crd own-wins", objectNames(t, cart(t, files{
		"cart.yaml": app("cart", "a"),
		"a/all.yaml": configMap("plain") + configMap("pre", hookAnnotation+": PreSync") + configMap("both", "helm.sh/hook: 'test, post-upgrade'") +
			configMap("crd", "helm.sh/hook: crd-install") + configMap("own-wins", hookAnnotation+": Sync", "helm.sh/hook: test") +
			configMap("test", "helm.sh/hook: test-success") + configMap("rollback", "helm.sh/hook: pre-rollback") +
			configMap("skip", hookAnnotation+": Skip", "helm.sh/hook: pre-install") + configMap("delete", hookAnnotation+": PostDelete"),
	})))
}

func TestLaterSourceWinsAndOneOutOfReachHidesNoOther(t *testing.T) {
	r := cart(t, files{
		"cart.yaml": definition("Application", "cart", local, "sources:", "- {"+here+", path: a}", "- {repoURL: https://git.example/far, path: x}", "- {"+here+", path: b}"),
		"a/x.yaml":  configMap("one") + configMap("two"),
		"b/x.yaml":  "{apiVersion: v1, kind: ConfigMap, metadata: {name: one, namespace: shop}, data: {from: b}}",
	})
	assert.Equal(t, "one two", objectNames(t, r))
	assert.Equal(t, "b", dataOfFirst(t, r)["from"])
	require.Len(t, r.Missing, 1)
	assert.Contains(t, r.Missing[0], "git.example")
}

func TestHydratedApplicationRendersItsDrySource(t *testing.T) {
	assert.Equal(t, "dry", objectNames(t, cart(t, files{
		"cart.yaml": definition("Application", "cart", local, "sourceHydrator: {drySource: {"+here+", path: a}, syncSource: {targetBranch: prod, path: b}}"),
		"a/x.yaml":  configMap("dry"),
	})))
}

func TestWhatIsNotChecked(t *testing.T) {
	for source, want := range map[string]string{
		app("cart", "a", "plugin: {name: sops}"):                     "the plugin sops renders it",
		app("cart", "a", "plugin: {}"):                               "a plugin renders it",
		app("cart", "j"):                                             "Jsonnet",
		app("cart", "a", "targetRevision: v1.0"):                     "git.example",
		app("cart", "a", "helm: {valueFiles: ['secrets://x.yaml']}"): "secrets:// URL",
		definition("Application", "cart", local, "source: {repoURL: https://charts.example, chart: c, targetRevision: 1.0.0, helm: {valueFiles: [own.yaml]}}"): "charts.example",
	} {
		cause, is := cart(t, files{"cart.yaml": source, "a/Chart.yaml": chartYAML, "j/x.jsonnet": "{}"}).Unrenderable()
		assert.True(t, is, source)
		assert.Contains(t, cause, want)
	}
}

func TestFaultsNameTheirLine(t *testing.T) {
	for want, source := range map[string]string{
		"cart.yaml:8: the folder apps/crat does not exist\n  fix: did you mean apps/cart?": app("cart", "apps/crat"),
		"cart.yaml:8: the path \"../x\" is not inside":                                     app("cart", "../x"),
		"cart.yaml:8: cart.yaml is a file":                                                 app("cart", "cart.yaml"),
		"cart.yaml:10: the source has options for both directory and helm":                 app("cart", "chart", "directory: {recurse: true}", "helm: {skipCrds: true}"),
		"cart.yaml:9: the source has options for Helm, but apps/cart has no Chart.yaml":    app("cart", "apps/cart", "helm: {skipCrds: true}"),
		"cart.yaml:9: the source has options for Kustomize":                                app("cart", "chart", "kustomize: {namePrefix: a}"),
		"cart.yaml:12: the file chart/prod.yaml does not exist":                            app("cart", "chart", "helm:", "  valueFiles:", "  - values.yaml", "  - prod.yaml"),
		"cart.yaml:9: ../../x.yaml is outside the repository":                              app("cart", "chart", "helm: {valueFiles: [../../x.yaml]}"),
		"cart.yaml:9: no values file matches chart/env/*.yaml":                             app("cart", "chart", "helm: {valueFiles: [env/*.yaml]}"),
		"cart.yaml:9: ": app("cart", "chart", "helm: {parameters: [{name: replicas, value: 3}]}"),
		"cart.yaml:7: no source has `ref: values`":   definition("Application", "cart", local, "sources:", "- {"+here+", path: chart, helm: {valueFiles: [$values/a.yaml]}}"),
		"cart.yaml:5: the destination has both":      definition("Application", "cart", "destination: {name: a, server: b}", "source: {"+here+", path: chart}"),
		"cart.yaml:4: the Application has no source": definition("Application", "cart", local),
		"broken/x.yaml:3: ":                          app("cart", "broken"),
	} {
		r := cart(t, files{"cart.yaml": source, "apps/cart/a.yaml": configMap("a"), "chart/Chart.yaml": chartYAML, "chart/values.yaml": "", "broken/x.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a"})
		_, isUnrenderable := r.Unrenderable()
		assert.False(t, isUnrenderable, want)
		assert.ErrorContains(t, r.Err, want)
	}
}

func TestWhatADeletionTakesAlong(t *testing.T) {
	const finalizer = "{name: cart, finalizers: [resources-finalizer.argocd.argoproj.io/background]}"
	for _, test := range []struct {
		metadata, policy string
		prunes, cascades bool
	}{
		{"{name: cart}", "{}", false, false},
		{"{name: cart}", "{automated: {}}", false, false},
		{finalizer, "{automated: {prune: true}}", true, true},
		{finalizer, "{automated: {prune: true, enabled: false}}", false, true},
		{finalizer, "{automated: {prune: true}, syncOptions: [Prune=false, Delete=false]}", false, false},
	} {
		r := cart(t, files{"cart.yaml": strings.Replace(definition("Application", "cart", local, "syncPolicy: "+test.policy), "{name: cart}", test.metadata, 1)})
		assert.Equal(t, [2]bool{test.prunes, test.cascades}, [2]bool{r.Prunes, r.Cascades}, test)
	}
}

func clusterSecret(name, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, labels: {argocd.argoproj.io/secret-type: cluster, env: prod}}\n%s\n---\n", name, data)
}

func TestOneClusterHasOneName(t *testing.T) {
	var applications string
	for i, to := range []string{"name: in-cluster", "server: https://kubernetes.default.svc/", "name: eu", "server: https://eu.example", "server: https://us.example", "server: 'https://u:p@ap.example:6443'"} {
		applications += definition("Application", fmt.Sprint("a", i), "destination: {"+to+"}")
	}
	found := walk(t, files{"apps.yaml": applications, "eu.yaml": clusterSecret("s", "data: {name: ZXU=, server: aHR0cHM6Ly9ldS5leGFtcGxl}")}, discover.Cluster{Name: "us", Server: "https://us.example"})
	assert.ElementsMatch(t, []string{"a0@in-cluster", "a1@in-cluster", "a2@eu", "a3@eu", "a4@us", "a5@ap.example:6443"}, listed(found))
}

func TestAppOfApps(t *testing.T) {
	found := walk(t, files{
		"root.yaml":                 app("root", "apps"),
		"apps/root.yaml":            app("root", "apps"),
		"apps/teams.yaml":           app("teams", "teams", "helm: {valuesObject: {team: shop}}"),
		"teams/Chart.yaml":          chartYAML,
		"teams/templates/cart.yaml": app(`"cart-{{ .Values.team }}"`, "cart"),
		"cart/a.yaml":               configMap("a"),
	})
	assert.Equal(t, []string{"root@in-cluster", "teams@in-cluster", "cart-shop@in-cluster"}, listed(found))
	assert.Equal(t, "teams", find(t, found, "cart-shop").Parent.Name)
}

func TestApplicationsThatAreAppliedByHand(t *testing.T) {
	found := walk(t, files{
		"argocd/base/cart.yaml":          app("cart", "nowhere"),
		"argocd/base/kustomization.yaml": "resources: [cart.yaml]",
		"argocd/prod/kustomization.yaml": "resources: [../base]\npatches: [{path: patch.yaml}]\nnameSuffix: -prod",
		"argocd/prod/patch.yaml":         definition("Application", "cart", "source: {path: cart}"),
		"chart/Chart.yaml":               chartYAML,
		"chart/values.yaml":              "name: search",
		"chart/templates/app.yaml":       app(`"{{ .Values.name }}"`, "cart"),
		"cart/a.yaml":                    configMap("a"),
	})
	assert.ElementsMatch(t, []string{"cart-prod@in-cluster", "search@in-cluster"}, listed(found))
	assert.Equal(t, "a", objectNames(t, find(t, found, "cart-prod")))
}

func TestApplicationSet(t *testing.T) {
	set := definition("ApplicationSet", "shop",
		"generators:",
		"- matrix: {generators: [{clusters: {selector: {matchLabels: {env: prod}}}}, {git: {"+here+", files: [{path: 'apps/*.json'}]}}]}",
		"- pullRequest: {github: {}}",
		"template:",
		"  metadata: {name: '{{app}}-{{name}}'}",
		"  spec:",
		"    destination: {server: '{{server}}'}",
		"    source:",
		"      "+here,
		"      path: 'apps/{{app}}'")
	found := walk(t, files{
		"set.yaml":                     set + app("clusters", "clusters"),
		"clusters/Chart.yaml":          chartYAML,
		"clusters/templates/eu.yaml":   clusterSecret("s", "stringData: {name: eu, server: https://eu.example, config: hunter2}"),
		"apps/cart.json":               `{"app": "cart"}`,
		"apps/gone.json":               `{"app": "gone"}`,
		"apps/cart/a.yaml":             configMap("a"),
		"secrets/encrypted-whole.yaml": clusterSecret("ap", "stringData: {name: 'ENC[a]', server: 'ENC[b]'}"),
	}, discover.Cluster{Name: "us", Labels: map[string]string{"env": "prod"}}, discover.Cluster{Name: "dev"})
	assert.ElementsMatch(t, []string{"clusters@in-cluster", "cart-ap@ap", "cart-eu@eu", "cart-us@us", "gone-ap@ap", "gone-eu@eu", "gone-us@us"}, listed(found))
	assert.Equal(t, "a", objectNames(t, find(t, found, "cart-us")))
	assert.True(t, find(t, found, "cart-us").Cascades)
	assert.ErrorContains(t, find(t, found, "gone-eu").Err, "set.yaml:14: the folder apps/gone does not exist")
	assert.Equal(t, []string{"its pullRequest generator asks the git host"}, find(t, found, "shop").Missing)
}

func TestEachClusterHasItsOwnArgoCD(t *testing.T) {
	for name, repository := range map[string]files{
		"folders": {
			"clusters/dev/cart.yaml": app("cart", "dev"), "clusters/dev/checks.yaml": app("checks", "dev"),
			"clusters/prod/cart.yaml": app("cart", "prod"),
		},
		"roots that manage themselves": {
			"clusters/dev/all.yaml":  definition("Application", "checks", "destination: {name: in-cluster}", "source: {"+here+", path: clusters/dev}") + app("cart", "dev"),
			"clusters/prod/all.yaml": app("cart", "prod"),
		},
		"overlays": {
			"base/cart.yaml": app("cart", "prod"), "base/kustomization.yaml": "resources: [cart.yaml]",
			"envs/prod/kustomization.yaml": "resources: [../../base]",
			"envs/dev/kustomization.yaml":  "resources: [../../base, checks.yaml]\npatches: [{path: patch.yaml}]",
			"envs/dev/patch.yaml":          definition("Application", "cart", "source: {path: dev}"),
			"envs/dev/checks.yaml":         app("checks", "dev"),
		},
	} {
		repository["dev/a.yaml"], repository["prod/a.yaml"] = configMap("a"), configMap("a")
		assert.ElementsMatch(t, []string{"cart@dev", "checks@dev", "cart@prod"}, listed(walk(t, repository)), name)
	}
}

func TestAHubGivesApplicationsToOtherClusters(t *testing.T) {
	spoke := func(name string) string {
		return definition("Application", name, "destination: {name: "+name+"}", "source: {"+here+", path: spoke}")
	}
	found := walk(t, files{"hub.yaml": spoke("eu") + spoke("us"), "spoke/cart.yaml": app("cart", "a"), "a/a.yaml": configMap("a")})
	assert.ElementsMatch(t, []string{"eu@eu", "us@us", "cart@eu", "cart@us"}, listed(found))
}

func TestPlaceholders(t *testing.T) {
	found := walk(t, files{
		"skeleton/app.yaml":  app(`"${{ values.name }}"`, "a"),
		"terraform/app.yaml": definition("Application", "cart", local, "source: {repoURL: '${url}', targetRevision: '${branch}', path: a}"),
		"a/a.yaml":           configMap("a"),
	})
	assert.Equal(t, []string{"cart@in-cluster"}, listed(found))
	assert.Equal(t, "a", objectNames(t, found[0]))
}

func TestBootstrapNeedsNoRemoteInstallManifest(t *testing.T) {
	found := walk(t, files{
		"boot/kustomization.yaml": "resources: [https://git.example/install.yaml, cart.yaml]\nnamePrefix: eu-",
		"boot/cart.yaml":          app("cart", "a"),
	})
	assert.Equal(t, []string{"eu-cart@in-cluster"}, listed(found))
}
