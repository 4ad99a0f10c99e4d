package crd

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"sigs.k8s.io/yaml"
)

func shippedSpec(t *testing.T, file string) apiextensionsv1.JSONSchemaProps {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/argoproj/argo-rollouts").Output()
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "manifests", "crds", file))
	require.NoError(t, err)
	var definition apiextensionsv1.CustomResourceDefinition
	require.NoError(t, yaml.Unmarshal(data, &definition))
	return definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
}

func compare(t *testing.T, path string, want apiextensionsv1.JSONSchemaProps, got props) {
	if want.Items != nil {
		// Argo's controller refuses ephemeral containers, repeated or not.
		if !strings.HasSuffix(path, ".ephemeralContainers") {
			assert.ElementsMatch(t, want.XListMapKeys, got.XListMapKeys, "keys of %s", path)
		}
		if want = *want.Items.Schema; got.Items != nil {
			got = *got.Items
		}
	}
	demands := cmp.Or(got.ValueValidation, &structural.ValueValidation{})
	var values []apiextensionsv1.JSON
	for _, value := range demands.Enum {
		values = append(values, apiextensionsv1.JSON{Raw: fmt.Appendf(nil, "%q", value.Object)})
	}
	assert.ElementsMatch(t, want.Enum, values, "values of %s", path)
	var required []string
	for name, child := range want.Properties {
		if slices.Contains(demands.Required, name) {
			required = append(required, name)
		}
		compare(t, path+"."+name, child, got.Properties[name])
	}
	// Kubernetes made status optional, and CRDs generated since have followed.
	if !strings.HasSuffix(path, ".onPodConditions") {
		assert.ElementsMatch(t, want.Required, required, "required in %s", path)
	}
}

func TestSchemaMatchesTheShippedCRDs(t *testing.T) {
	compare(t, "Rollout", shippedSpec(t, "rollout-crd.yaml"), *describe(reflect.TypeFor[v1alpha1.RolloutSpec]()))
	compare(t, "AnalysisTemplate", shippedSpec(t, "analysis-template-crd.yaml"), *describe(reflect.TypeFor[v1alpha1.AnalysisTemplateSpec]()))
}

func TestCheck(t *testing.T) {
	schema := For[v1alpha1.RolloutSpec]()
	for manifest, want := range map[string][]string{
		`{}`:                                  {"spec"},
		`{spec: {}}`:                          nil,
		`{spec: {strategy: {blueGreen: {}}}}`: {"spec.strategy.blueGreen.activeService"},
		`{spec: {strategy: {blueGreen: {activeService: null}}}}`:                                                                {"spec.strategy.blueGreen.activeService"},
		`{spec: {strategy: {blueGreen: {activeService: ""}}}}`:                                                                  nil,
		`{spec: {strategy: {canary: {analysis: {args: [{name: a}, {}]}}}}}`:                                                     {"spec.strategy.canary.analysis.args[1].name"},
		`{spec: {strategy: {canary: {trafficRouting: {alb: {servicePort: 0}}}}}}`:                                               nil,
		`{spec: {template: {spec: {}}}}`:                                                                                        {"spec.template.spec.containers"},
		`{spec: {template: {metadata: {name: web, labels: {app: web}}}}}`:                                                       {"spec.template.metadata.name"},
		`{spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 1}, {containerPort: 1, protocol: TCP}]}]}}}}`: {"spec.template.spec.containers[0].ports[1]"},
		`{spec: {template: {spec: {containers: [{name: a, ports: [{containerPort: 1}, {containerPort: 1, protocol: UDP}]}]}}}}`: nil,
	} {
		raw, err := yaml.YAMLToJSON([]byte(manifest))
		require.NoError(t, err)
		var got []string
		for _, violation := range schema.Check(raw, nil) {
			got = append(got, violation.Field.String())
		}
		assert.Equal(t, want, got, manifest)
	}
}

func BenchmarkCheck(b *testing.B) {
	raw, err := yaml.YAMLToJSON([]byte(`
metadata: {name: cart, namespace: shop}
spec:
  replicas: 10
  selector: {matchLabels: {app: cart}}
  strategy:
    canary:
      stableService: cart
      canaryService: cart-canary
      trafficRouting: {nginx: {stableIngress: cart}}
      analysis: {templates: [{templateName: errors}], args: [{name: service, value: cart}]}
      steps: [{setWeight: 10}, {pause: {duration: 5m}}, {setWeight: 50}, {pause: {}}]
  template:
    metadata: {labels: {app: cart}}
    spec:
      containers:
      - name: cart
        image: cart:1
        ports: [{containerPort: 8080}]
        env: [{name: A, value: a}, {name: B, value: b}]
        resources: {requests: {cpu: 100m}}
`))
	require.NoError(b, err)
	schema := For[v1alpha1.RolloutSpec]()
	for b.Loop() {
		require.Empty(b, schema.Check(raw, nil))
	}
}
