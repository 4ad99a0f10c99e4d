package argocd

import (
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
)

const chartYAML = "apiVersion: v2\nname: web\nversion: 1.0.0\n"

func withChart(more files) files {
	repository := files{
		"chart/Chart.yaml":  chartYAML,
		"chart/values.yaml": "a: chart\nb: chart\n",
		"chart/templates/a.yaml": `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
data:
  a: {{ .Values.a | quote }}
  b: {{ .Values.b | quote }}
  kind: {{ kindOf .Values.a }}
  about: "{{ .Release.Namespace }} {{ .Capabilities.KubeVersion.Minor }} {{ .Capabilities.APIVersions.Has "x.example/v1" }}"
`,
		"chart/one.yaml": "a: one\nb: one\n",
		"env/1.yaml":     "a: env1\nb: env1\n",
		"env/2.yaml":     "a: env2\n",
		"env/cart.yaml":  "b: cart\n",
		"motd.txt":       "from a file",
	}
	maps.Copy(repository, more)
	return repository
}

func TestHelmPrecedence(t *testing.T) {
	for options, want := range map[string]string{
		`valueFiles: [one.yaml, ../env/2.yaml]`:                                           "env2 one",
		`valueFiles: [/env/2.yaml, one.yaml]`:                                             "one one",
		`valueFiles: [one.yaml, /env/2.yaml, ./one.yaml]`:                                 "env2 one",
		`valueFiles: [gone.yaml, gone/*, /env/2.yaml], ignoreMissingValueFiles: true`:     "env2 chart",
		`valueFiles: ["/env/*.yaml"]`:                                                     "env2 cart",
		`valueFiles: ["/env/*.yaml", /env/1.yaml]`:                                        "env1 env1",
		`valueFiles: [/env/$ARGOCD_APP_NAME.yaml]`:                                        "chart cart",
		`values: "a: text", valueFiles: [one.yaml]`:                                       "text one",
		`values: "b: text", valuesObject: {a: object}`:                                    "object chart",
		`parameters: [{name: a, value: "x,y"}], valuesObject: {a: object, b: object}`:     "x,y object",
		`parameters: [{name: a, value: "{x,z}"}]`:                                         "[x z] chart",
		`parameters: [{name: a, value: s, forceString: true}, {name: a, value: later}]`:   "s chart",
		`parameters: [{name: a, value: "$ARGOCD_APP_NAMESPACE-$HOME-$$"}]`:                "shop--$ chart",
		`fileParameters: [{name: a, path: /motd.txt}], parameters: [{name: a, value: p}]`: "from a file chart",
	} {
		data := dataOfFirst(t, cart(t, withChart(files{"cart.yaml": app("cart", "chart", "helm: {"+options+"}")})))
		assert.Equal(t, want, data["a"]+" "+data["b"], options)
	}
}

func TestHelmOptions(t *testing.T) {
	repository := withChart(files{
		"chart/crds/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: crd}}",
		"cart.yaml":         app("cart", "chart"),
	})
	assert.Contains(t, []string{"cart crd", "crd cart"}, objectNames(t, cart(t, repository)))

	repository["cart.yaml"] = app("cart", "chart", `helm: {releaseName: other, namespace: ns, skipCrds: true, kubeVersion: 1.29.3, apiVersions: [x.example/v1], parameters: [{name: a, value: "1", forceString: true}]}`)
	r := cart(t, repository)
	assert.Equal(t, "other", objectNames(t, r))
	assert.Equal(t, map[string]string{"a": "1", "b": "chart", "kind": "string", "about": "ns 29 true"}, dataOfFirst(t, r))
}

func TestValuesOfAnotherSource(t *testing.T) {
	r := cart(t, withChart(files{"cart.yaml": definition("Application", "cart", local, "sources:",
		"- {"+here+", path: chart, helm: {valueFiles: [$values/env/2.yaml]}}", "- {"+here+", ref: values}")}))
	assert.Equal(t, "cart", objectNames(t, r))
	assert.Equal(t, "env2", dataOfFirst(t, r)["a"])
	assert.Equal(t, "env/2.yaml:1", placeOf(t, r, "data.a"))
}

func TestOverrideFiles(t *testing.T) {
	r := cart(t, withChart(files{
		"cart.yaml":                       app("cart", "chart", "helm: {releaseName: kept, parameters: [{name: b, value: replaced}]}"),
		"chart/.argocd-source.yaml":       "path: elsewhere\nhelm: {valueFiles: [one.yaml], parameters: [{name: a, value: all}]}",
		"chart/.argocd-source-cart.yaml":  "helm:\n  parameters:\n  - name: a\n    value: mine\n",
		"chart/.argocd-source-other.yaml": "helm: {releaseName: other}",
	}))
	data := dataOfFirst(t, r)
	assert.Equal(t, "kept mine one", objectNames(t, r)+" "+data["a"]+" "+data["b"])
	assert.Equal(t, "chart/.argocd-source-cart.yaml:4", placeOf(t, r, "data.a"))
}

func TestFindingsPointAtHelmOverrides(t *testing.T) {
	r := cart(t, withChart(files{"cart.yaml": app("cart", "chart", "helm:", "  valuesObject:", "    b: object", "  parameters:", "  - name: a", "    value: parameter")}))
	assert.Equal(t, "cart.yaml:14", placeOf(t, r, "data.a"))
	assert.Equal(t, "cart.yaml:11", placeOf(t, r, "data.b"))
}

func TestRevisionIsMadeUp(t *testing.T) {
	r := cart(t, withChart(files{"cart.yaml": app("cart", "chart", "helm: {parameters: [{name: a, value: $ARGOCD_APP_REVISION_SHORT}]}")}))
	assert.Regexp(t, `^[0-9a-f]{7}$`, dataOfFirst(t, r)["a"])
	assert.Len(t, r.Assumed, 1)
}
