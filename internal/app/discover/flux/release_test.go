package flux

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

const ownChart = "chart: {spec: {chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}}}"

func releaseOf(fields ...string) string {
	return object(helmGroup+"/v2", "HelmRelease", "app", strings.Join(append([]string{"spec:"}, fields...), "\n  "))
}

func hook(name, events string) string {
	return "---\n{apiVersion: batch/v1, kind: Job, metadata: {name: " + name + ", annotations: {helm.sh/hook: '" + events + "'}}}\n"
}

func chart() files {
	return files{
		"chart/Chart.yaml":          "{apiVersion: v2, name: web, version: 1.0.0}",
		"chart/values.yaml":         "replicas: 1\nimage: {name: web, tag: v1}",
		"chart/templates/web.yaml":  deployment("{{ .Release.Name }}", "{{ .Values.replicas }}", `{{ required "a name" .Values.image.name }}:{{ .Values.image.tag }}`),
		"values/production.yaml":    "replicas: 5\nimage: {name: other, tag: v5}",
		"chart/templates/NOTES.txt": "Installed.",
	}
}

func TestValues(t *testing.T) {
	configMap := object("v1", "ConfigMap", "values", `data: {values.yaml: "replicas: 3\nimage: {tag: v3}", tag: v4, count: "7"}`)
	const from, fromSecret = "valuesFrom: [{kind: ConfigMap, name: values}", "valuesFrom: [{kind: Secret, name: values"
	for name, test := range map[string]struct {
		fields                 []string
		objects, want, assumed string
	}{
		"defaults":    {nil, "", `1 "web:v1"`, ""},
		"inline wins": {[]string{from + "]", "values: {replicas: 6}"}, configMap, `6 "web:v3"`, ""},
		"a targetPath wins over inline": {
			[]string{from + ", {kind: ConfigMap, name: values, valuesKey: tag, targetPath: image.tag}, {kind: ConfigMap, name: values, valuesKey: count, targetPath: replicas}]", "values: {image: {tag: v6}}"},
			configMap, `7 "web:v4"`, "",
		},
		"optional":              {[]string{fromSecret + ", optional: true}, {kind: ConfigMap, name: values, valuesKey: gone, optional: true}]"}, configMap, `1 "web:v1"`, ""},
		"a plain Secret":        {[]string{fromSecret + "}]"}, object("v1", "Secret", "values", "data: {values.yaml: cmVwbGljYXM6IDk=}"), `9 "web:v1"`, ""},
		"not in the repository": {[]string{fromSecret + "}]"}, "", `1 "web:v1"`, "not in the repository"},
		"an encrypted key": {
			[]string{fromSecret + ", valuesKey: tag, targetPath: image.tag}]"}, object("v1", "Secret", "values", "stringData: {tag: "+ciphertext+"}"+sops), `1 "web:placeholder"`, "encrypted",
		},
		"an encrypted file": {
			[]string{fromSecret + "}]"}, object("v1", "Secret", "values", `stringData: {values.yaml: "replicas: 4\nimage: {tag: `+ciphertext+`}\nsops: {}"}`), `4 "web:placeholder"`, "encrypted",
		},
		"encrypted inline": {[]string{"values: {replicas: 2, image: {tag: " + ciphertext + "}}" + sops}, "", `2 "web:placeholder"`, "encrypted"},
	} {
		t.Run(name, func(t *testing.T) {
			app := render(t, test.objects+releaseOf(append([]string{ownChart}, test.fields...)...), chart())
			assert.Equal(t, test.want, valueIn(t, app, "app", "spec.replicas")+" "+valueIn(t, app, "app", image))
			assert.Equal(t, test.assumed == "", len(app.Assumed) == 0)
			assert.Contains(t, strings.Join(app.Assumed, "\n"), test.assumed)
		})
	}
}

func TestChartSources(t *testing.T) {
	const spec = "{chart: ./chart, sourceRef: {kind: GitRepository, name: flux-system}, valuesFiles: [values/production.yaml, gone.yaml], ignoreMissingValuesFiles: true}"
	for _, definitions := range []string{releaseOf("chart: {spec: " + spec + "}"), source("HelmChart", "web", spec) + releaseOf("chartRef: {kind: HelmChart, name: web}")} {
		assert.Equal(t, `"other:v5"`, valueIn(t, render(t, definitions, chart()), "app", image))
	}
	const fromRepository = "chart: {spec: {chart: web, sourceRef: {kind: HelmRepository, name: charts}}}"
	for want, definitions := range map[string]string{
		"charts.example":                    source("HelmRepository", "charts", "{url: https://charts.example}") + releaseOf(fromRepository),
		"does not say where HelmRepository": releaseOf(fromRepository),
		"registry.example":                  source("OCIRepository", "web", "{url: oci://registry.example/charts/web, ref: {tag: 1.0.0}}") + releaseOf("chartRef: {kind: OCIRepository, name: web}"),
		"without the values of Secret":      releaseOf(ownChart, "values: {image: {name: ''}}", "valuesFrom: [{kind: Secret, name: values}]"),
	} {
		requireUnrenderable(t, render(t, definitions, chart()), want)
	}
}

func TestReleaseNames(t *testing.T) {
	for field, want := range map[string][2]string{
		"suspend: false":                              {"app", "flux-system"},
		"targetNamespace: shop":                       {"shop-app", "shop"},
		"releaseName: cart":                           {"cart", "flux-system"},
		"targetNamespace: " + strings.Repeat("a", 50): {strings.Repeat("a", 40) + "-fc8bcc08144c", strings.Repeat("a", 50)},
	} {
		app := render(t, releaseOf(ownChart, field), chart())
		assert.Equal(t, want, [2]string{names(t, app)[0], app.Namespace})
	}
}

func TestPostRenderers(t *testing.T) {
	app := render(t, releaseOf(ownChart, "commonMetadata: {annotations: {team: shop}}", "postRenderers:",
		`- kustomize: {patches: [{target: {kind: Deployment}, patch: "- {op: add, path: /spec/paused, value: true}"}], images: [{name: web, newName: mirror}]}`,
		"- kustomize: {images: [{name: mirror, newTag: v9}]}",
	), chart())
	assert.Equal(t, `"mirror:v9" true "shop"`, valueIn(t, app, "app", image)+" "+valueIn(t, app, "app", "spec.paused")+" "+valueIn(t, app, "app", "metadata.annotations.team"))
	assert.Equal(t, "chart/values.yaml:1", where(app, 0, "spec.replicas"))
	assert.Equal(t, "clusters/prod/app.yaml:9", where(app, 0, "spec.paused"))
}

func TestHooks(t *testing.T) {
	repository := chart()
	repository["chart/templates/hooks.yaml"] = hook("migrate", "pre-install,pre-upgrade") + hook("probe", "test") + hook("clean", "pre-delete")
	assert.ElementsMatch(t, []string{"app", "migrate"}, names(t, render(t, releaseOf(ownChart), repository)))
	assert.Equal(t, []string{"app"}, names(t, render(t, releaseOf(ownChart, "install: {disableHooks: true}", "upgrade: {disableHooks: true}"), repository)))
}

func TestReleaseFaults(t *testing.T) {
	for want, definitions := range map[string]string{
		"either chart or chartRef": releaseOf("suspend: false"),
		"has no chart in gone":     releaseOf(strings.Replace(ownChart, "./chart", "gone", 1)),
		"gone.yaml does not exist": releaseOf(strings.Replace(ownChart, "./chart", "chart, valuesFiles: [gone.yaml]", 1)),
		"has no key values.yaml":   object("v1", "ConfigMap", "values", "data: {}") + releaseOf(ownChart, "valuesFrom: [{kind: ConfigMap, name: values}]"),
		"a name":                   releaseOf(ownChart, "values: {image: {name: ''}}"),
	} {
		requireFault(t, render(t, definitions, chart()), want)
	}
}

func TestChartOfAHelmRepository(t *testing.T) {
	packed := chart()
	packed["chart/production.yaml"] = packed["values/production.yaml"]
	delete(packed, "values/production.yaml")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index.yaml" {
			_, _ = io.WriteString(w, "apiVersion: v1\nentries:\n  web:\n  - name: web\n    version: 1.0.0\n    urls: [web.tgz]\n")
			return
		}
		compressed := gzip.NewWriter(w)
		archive := tar.NewWriter(compressed)
		assert.NoError(t, errors.Join(archive.AddFS(packed.tree()), archive.Close(), compressed.Close()))
	}))
	defer server.Close()
	client := remote.New(remote.Options{CacheDir: t.TempDir()})
	defer client.Close()
	found, err := discover.Walk(t.Context(), files{"prod/sync.yaml": bootstrap("./prod") + source("HelmRepository", "charts", "{url: '"+server.URL+"'}") +
		releaseOf("chart: {spec: {chart: web, version: 1.x, valuesFiles: [production.yaml], sourceRef: {kind: HelmRepository, name: charts}}}", "values: {replicas: 8}"),
	}.tree(), discover.Options{Tools: []discover.Tool{Tool{}}, URLs: []string{ownURL}, Branches: discover.Branches{Default: "main"}, Charts: helm.NewLoader(client)})
	require.NoError(t, err)
	require.Len(t, found, 2)
	assert.Equal(t, `8 "other:v5"`, valueIn(t, found[1], "app", "spec.replicas")+" "+valueIn(t, found[1], "app", image))
	assert.Equal(t, "prod/sync.yaml:25", where(found[1], 0, "spec.replicas"))
}
