package appset

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

var repository = fstest.MapFS{
	"apps/cart/eu/app.yaml":    {},
	"apps/cart/us/app.yaml":    {},
	"apps/Search_2/eu/a.yaml":  {},
	"apps/.hidden/a.yaml":      {},
	"apps/README.md":           {},
	"envs/config.json":         {Data: []byte(`{"tag": "top"}`)},
	"envs/dev/config.json":     {Data: []byte("\xef\xbb\xbf" + `{"tag": "v2", "replicas": 3, "zones": ["a"], "db": {"host": "h"}}`)},
	"envs/prod/eu/config.json": {Data: []byte(`{"tag": "v1"}`)},
	"teams.yaml":               {Data: []byte("- team: a\n- team: b\n")},
	"nested.yaml":              {Data: []byte("apps: [{app: x}, {app: z}]\n")},
	"broken.yaml":              {Data: []byte("a: 1\nb: [\n")},
}

var fleet = []Cluster{
	{Name: "EU_1", Server: "https://eu.example", Labels: map[string]string{"env": "prod"}, Annotations: map[string]string{"region": "eu"}},
	{Name: "dev", Server: "https://dev.example", Labels: map[string]string{"env": "dev"}},
}

// generate takes the spec of an ApplicationSet, which starts on line 5.
func generate(t *testing.T, spec string, clusters []Cluster, options ...string) (Result, error) {
	t.Helper()
	docs, err := manifest.Parse("set.yaml", []byte("apiVersion: argoproj.io/v1alpha1\nkind: ApplicationSet\nmetadata: {name: set, namespace: argocd}\nspec:\n  "+strings.ReplaceAll(spec, "\n", "\n  ")))
	require.NoError(t, err)
	return Generate(t.Context(), docs[0], Inputs{
		Files: func(_ context.Context, repoURL, _, _ string) (fs.FS, error) {
			if repoURL != "" {
				return nil, &Unavailable{"it is far away"}
			}
			return repository, nil
		},
		Clusters: func() []Cluster { return clusters },
		Option:   func(name string) bool { return slices.Contains(options, name) },
	})
}

func spec(goSyntax bool, generators, name string) string {
	return fmt.Sprintf("goTemplate: %t\ngenerators: [%s]\ntemplate: {metadata: {name: %q}}", goSyntax, generators, name)
}

func namesOf(t *testing.T, result Result) string {
	var names []string
	for _, data := range result.Applications {
		var application struct{ Metadata struct{ Name string } }
		require.NoError(t, json.Unmarshal(data, &application))
		names = append(names, application.Metadata.Name)
	}
	return strings.Join(names, " ")
}

func TestGenerators(t *testing.T) {
	const euAndUS = `{list: {elements: [{c: eu}, {c: us}]}}`
	for name, test := range map[string]struct {
		goSyntax                 bool
		generators, name, option string
		want                     string
	}{
		"list":                    {generators: `{list: {elements: [{a: x, values: {b: z}}]}}`, name: "{{a}}-{{ values.b }}-{{other}}", want: "x-z-{{other}}"},
		"a value is not expanded": {generators: `{list: {elements: [{a: "{{b}}", b: z}]}}`, name: "{{a}}", want: "{{b}}"},
		"list of nested values":   {goSyntax: true, generators: `{list: {elements: [{a: {b: 3}}], elementsYaml: "- a: {b: 4}"}}`, name: "{{.a.b}}", want: "3 4"},
		"selector":                {generators: `{list: {elements: [{u: "https://a"}, {u: b}]}, selector: {matchLabels: {u: "https://a"}}}`, name: "{{u}}", want: "https://a"},
		"selector on nested keys": {goSyntax: true, generators: `{list: {elements: [{a: {b: 1}}, {a: {b: 2}}, {a: {c: 3}}]}, selector: {matchExpressions: [{key: a.b, operator: NotIn, values: ["1"]}, {key: a.b, operator: Exists}]}}`, name: "{{.a.b}}", want: "2"},

		"folders":                 {generators: `{git: {directories: [{path: "apps/*"}]}}`, name: "{{path}}:{{path.basenameNormalized}}:{{path[0]}}", want: "apps/Search_2:search-2:apps apps/cart:cart:apps"},
		"hidden folders":          {generators: `{git: {directories: [{path: "apps/.*"}]}}`, name: "{{path}}", option: hiddenFoldersOption, want: "apps/.hidden"},
		"exclusion wins anywhere": {goSyntax: true, generators: `{git: {directories: [{path: "apps/cart/*", exclude: true}, {path: "apps/*/eu"}]}}`, name: "{{index .path.segments 1}}", want: "Search_2"},
		"top folders":             {generators: `{git: {directories: [{path: "*"}, {path: "gone/*"}, {path: "../*"}]}}`, name: "{{path}}", want: "apps envs"},
		"prefix and values":       {goSyntax: true, generators: `{git: {pathParamPrefix: p, directories: [{path: apps/cart}], values: {v: "{{.p.path.basename}}!"}}}`, name: "{{.values.v}}", want: "cart!"},
		"star crosses slashes":    {generators: `{git: {files: [{path: "envs/*/config.json"}]}}`, name: "{{path.basename}}-{{tag}}", want: "dev-v2 eu-v1"},
		"strict star":             {generators: `{git: {files: [{path: "envs/*/config.json"}]}}`, name: "{{tag}}", option: strictGlobsOption, want: "v2"},
		"two stars need a folder": {generators: `{git: {files: [{path: "envs/**/config.json"}, {path: envs/prod, exclude: true}]}}`, name: "{{tag}}", want: "v2"},
		"strict two stars":        {generators: `{git: {files: [{path: "envs/**/config.json"}]}}`, name: "{{tag}}", option: strictGlobsOption, want: "top v2 v1"},
		"a file is flattened":     {generators: `{git: {files: [{path: envs/dev/config.json}]}}`, name: "{{replicas}}{{zones.0}}{{db.host}}-{{path.filename}}", want: "3ah-config.json"},
		"a file holds a list":     {goSyntax: true, generators: `{git: {files: [{path: teams.yaml}]}}`, name: "{{.team}}", want: "a b"},

		"all clusters":      {generators: `{clusters: {}}`, name: "{{nameNormalized}}", want: "eu-1 dev in-cluster"},
		"selected clusters": {generators: `{clusters: {selector: {matchLabels: {env: prod}}, values: {v: "{{metadata.annotations.region}}"}}}`, name: "{{server}}/{{values.v}}", want: "https://eu.example/eu"},
		"remote clusters":   {goSyntax: true, generators: `{clusters: {selector: {matchLabels: {argocd.argoproj.io/secret-type: cluster}}}}`, name: `{{index .metadata.labels "env"}}`, want: "prod dev"},
		"flat list":         {goSyntax: true, generators: `{clusters: {flatList: true}}`, name: `{{range .clusters}}{{.name}},{{end}}`, want: "EU_1,dev,in-cluster,"},

		"matrix":                    {generators: `{matrix: {generators: [` + euAndUS + `, {git: {directories: [{path: "apps/*/{{c}}"}]}}]}}`, name: "{{path[1]}}-{{c}}", want: "Search_2-eu cart-eu cart-us"},
		"the first of a pair wins":  {goSyntax: true, generators: `{matrix: {generators: [{list: {elements: [{a: {b: 1}}]}}, {list: {elements: [{a: {b: 2, c: 3}}]}}]}}`, name: "{{.a.b}}{{.a.c}}", want: "13"},
		"a list from a file":        {goSyntax: true, generators: `{matrix: {generators: [{git: {files: [{path: nested.yaml}]}}, {list: {elementsYaml: "{{.apps | toJson}}"}}]}}`, name: "{{.app}}", want: "x z"},
		"values of either of a two": {goSyntax: true, generators: `{matrix: {generators: [` + euAndUS + `, {clusters: {selector: {matchLabels: {env: dev}}, values: {a: "{{.c}}", b: "{{.name}}"}}}]}}`, name: "{{.values.a}}-{{.values.b}}", want: "eu-dev us-dev"},
		"merge":                     {generators: `{merge: {mergeKeys: [c], generators: [{list: {elements: [{c: eu, t: a}, {c: us, t: a}]}}, {list: {elements: [{c: us, t: b}, {c: ap, t: b}]}}]}}`, name: "{{c}}-{{t}}", want: "eu-a us-b"},
		"merge in a matrix":         {goSyntax: true, generators: `{matrix: {generators: [{list: {elements: [{a: 1}]}}, {merge: {mergeKeys: [c], generators: [` + euAndUS + `, {list: {elements: [{c: us, t: b}]}}]}}]}}`, name: `{{.a}}{{.c}}{{dig "t" "-" .}}`, want: "1eu- 1usb"},

		"functions": {goSyntax: true, generators: `{list: {elements: [{a: "Feat/one.Two-three", m: {z: 1, b: 2}}]}}`, name: `{{normalize .a}},{{slugify 14 .a}},{{slugify 14 false .a}},{{keys .m | join ""}},{{(toYaml .m | fromYaml).z}},{{printf "%03d" 7}},{{.gone}}`, want: "feat-one.two-three,feat-one-two,feat-one-two-t,bz,1,007,<no value>"},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := generate(t, spec(test.goSyntax, test.generators, test.name), fleet, test.option)
			require.NoError(t, err)
			assert.Equal(t, test.want, namesOf(t, result))
			assert.Empty(t, result.Unavailable)
		})
	}
}

func TestGeneratorTemplateAndPatch(t *testing.T) {
	result, err := generate(t, `goTemplate: true
generators:
- list:
    elements: [{app: cart, prune: true}]
    template: {metadata: {}, spec: {project: "", destination: {}, source: {path: "own/{{.app}}"}}}
template:
  metadata: {name: "{{.app}}", namespace: elsewhere, labels: {"{{.app}}": x}}
  spec: {project: shop, destination: {name: eu}, source: {repoURL: r, path: shared}}
templatePatch: |
  metadata: {finalizers: [other]}
  spec:
    project: admin
    {{- if .prune}}
    syncPolicy: {automated: {prune: true}}
    {{- end}}`, nil)
	require.NoError(t, err)
	require.Len(t, result.Applications, 1)
	assert.JSONEq(t, `{"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": {"name": "cart", "namespace": "argocd", "labels": {"cart": "x"}, "finalizers": ["other", "`+ResourcesFinalizer+`"]},
		"spec": {"project": "shop", "destination": {"name": "eu"}, "source": {"repoURL": "r", "path": "own/cart"}, "syncPolicy": {"automated": {"prune": true}}}}`,
		string(result.Applications[0]))
}

func TestPreservingResourcesAddsNoFinalizer(t *testing.T) {
	result, err := generate(t, spec(false, `{list: {elements: [{a: x}]}}`, "{{a}}")+"\nsyncPolicy: {preserveResourcesOnDeletion: true}", nil)
	require.NoError(t, err)
	assert.NotContains(t, string(result.Applications[0]), ResourcesFinalizer)
}

func TestUnavailableGeneratorLeavesTheOthers(t *testing.T) {
	for generator, cause := range map[string]string{
		`{pullRequest: {github: {}}}`:                                          "pullRequest generator asks the git host",
		`{matrix: {generators: [{list: {elements: [{b: c}]}}, {plugin: {}}]}}`: "plugin generator",
		`{git: {repoURL: far, files: [{path: a}]}}`:                            "far away",
		`{clusters: {selector: {matchLabels: {env: prod}}}}`:                   "list of clusters",
		`{oci: {}}`: `does not know its "oci" generator`,
		`{clusters: {template: {metadata: {name: "{{.metadata.labels.env}}-cart"}}}}`: "list of clusters",
	} {
		result, err := generate(t, spec(true, generator+`, {list: {elements: [{name: x}]}}`, "{{.name}}"), nil)
		require.NoError(t, err, generator)
		assert.Equal(t, "x", namesOf(t, result), generator)
		require.Len(t, result.Unavailable, 1, generator)
		assert.Contains(t, result.Unavailable[0], cause)
	}
}

func TestWithNoKnownClusterOnlyTheLocalOneIsCertain(t *testing.T) {
	result, err := generate(t, spec(false, `{clusters: {}}`, "{{name}}"), nil)
	require.NoError(t, err)
	assert.Equal(t, "in-cluster", namesOf(t, result))
	assert.Equal(t, []string{unknownClusters}, result.Unavailable)
}

func TestFaultsNameTheirLine(t *testing.T) {
	const one = `{list: {elements: [{a: x}]}}`
	for want, spec := range map[string]string{
		`set.yaml:7: two generated Applications are named "x"`:              spec(false, one+","+one, "{{a}}"),
		`set.yaml:6: the parameter "a" is not a string`:                     spec(false, `{list: {elements: [{a: 1}]}}`, "{{a}}"),
		`set.yaml:6: there is no generator "cluster"`:                       spec(false, `{cluster: {}}`, "a"),
		`set.yaml:6: a matrix takes two generators`:                         spec(false, `{matrix: {generators: [`+one+`]}}`, "a"),
		`set.yaml:6: the two generators of a matrix give the parameter "a"`: spec(false, `{matrix: {generators: [`+one+`, {list: {elements: [{a: z}]}}]}}`, "a"),
		`set.yaml:6: two sets of parameters of this generator agree`:        spec(false, `{merge: {mergeKeys: [b], generators: [{list: {elements: [{a: x}, {a: z}]}}, `+one+`]}}`, "a"),
		`set.yaml:6: a selector has no operator "in"`:                       spec(false, `{list: {}, selector: {matchExpressions: [{key: a, operator: in}]}}`, "a"),
		`set.yaml:7: the template cannot be filled in: function "env" not`:  spec(true, one, `{{env "HOME"}}`),
		`function "getHostByName" not defined`:                              spec(true, one, `{{getHostByName "localhost"}}`),
		`set.yaml:7: the template cannot be filled in: at <.b>: map has no`: spec(true, one, "{{.b}}") + "\ngoTemplateOptions: [missingkey=error]",
		`set.yaml:8: there is no template option "strict"`:                  spec(true, one, "a") + "\ngoTemplateOptions: [strict]",
		`set.yaml:8: once it is filled in, the templatePatch is not`:        spec(true, one, "a") + "\ntemplatePatch: '[{{.a}}'",
		`broken.yaml:2: invalid YAML`:                                       spec(true, `{git: {files: [{path: broken.yaml}]}}`, "a"),
	} {
		_, err := generate(t, spec, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestRunawayTemplatesAreRefused(t *testing.T) {
	for _, text := range []string{
		`{{range 1000000000000}}{{end}}`,
		`{{define "a"}}{{template "a"}}{{end}}{{template "a"}}`,
		`{{$a := "x"}}{{range 99}}{{$a = print $a $a}}{{end}}`,
		`{{$d := dict}}{{$_ := set $d "a" $d}}{{toYaml $d}}`,
		`{{repeat 100000000000 "x"}}`,
	} {
		_, err := generate(t, spec(true, `{list: {elements: [{a: x}]}}`, text), nil)
		assert.Regexp(t, "^set.yaml:7: .* the limit of", err, text)
	}
}

func TestLargeFleetIsWithinTheLimits(t *testing.T) {
	list := func(key string, count int) string {
		elements := make([]string, count)
		for i := range elements {
			elements[i] = fmt.Sprintf("{%s: v%d}", key, i)
		}
		return "{list: {elements: [" + strings.Join(elements, ",") + "]}}"
	}
	result, err := generate(t, spec(true, "{matrix: {generators: ["+list("a", 50)+","+list("b", 60)+"]}}", "{{.a}}-{{.b}}"), nil)
	require.NoError(t, err)
	assert.Len(t, result.Applications, 3000)

	_, err = generate(t, spec(true, "{matrix: {generators: ["+list("a", 250)+","+list("b", 250)+"]}}", "{{.a}}-{{.b}}"), nil)
	assert.ErrorContains(t, err, "more than the limit of 50000 sets")
}
