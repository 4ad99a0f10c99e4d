package crd

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// openAPI is the part of a CRD's schema that this package mirrors.
type openAPI struct {
	Properties map[string]openAPI
	Items      *openAPI
	Required   []string
	Enum       []string
	ListKeys   []string `json:"x-kubernetes-list-map-keys"`
}

func shippedSpec(t *testing.T, file string) openAPI {
	dir, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "github.com/argoproj/argo-rollouts").Output()
	require.NoError(t, err)
	data, err := os.ReadFile(filepath.Join(strings.TrimSpace(string(dir)), "manifests", "crds", file))
	require.NoError(t, err)
	var definition struct {
		Spec struct {
			Versions []struct {
				Schema struct{ OpenAPIV3Schema openAPI }
			}
		}
	}
	require.NoError(t, yaml.Unmarshal(data, &definition))
	return definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
}

func (n *node) flatten(into map[string]property) map[string]property {
	if n == nil {
		return into
	}
	for _, p := range n.fields {
		if p.name == "" {
			p.node.flatten(into)
		} else {
			into[p.name] = p
		}
	}
	return into
}

func compare(t *testing.T, path string, want openAPI, got *node) {
	if want.Items != nil {
		var keys []string
		if got != nil {
			for _, key := range got.keys {
				keys = append(keys, key.name)
			}
		}
		// Argo's controller refuses ephemeral containers, repeated or not.
		if !strings.HasSuffix(path, ".ephemeralContainers") {
			assert.ElementsMatch(t, want.ListKeys, keys, "keys of %s", path)
		}
		want = *want.Items
	}
	fields := got.flatten(map[string]property{})
	var required []string
	for name, child := range want.Properties {
		if fields[name].required {
			required = append(required, name)
		}
		assert.ElementsMatch(t, child.Enum, fields[name].enum, "values of %s.%s", path, name)
		compare(t, path+"."+name, child, fields[name].node)
	}
	// Kubernetes made status optional, and CRDs generated since have followed.
	if !strings.HasSuffix(path, ".onPodConditions") {
		assert.ElementsMatch(t, want.Required, required, "required in %s", path)
	}
}

func TestSchemaMatchesTheShippedCRDs(t *testing.T) {
	compare(t, "Rollout", shippedSpec(t, "rollout-crd.yaml"), For[v1alpha1.RolloutSpec]().root)
	compare(t, "AnalysisTemplate", shippedSpec(t, "analysis-template-crd.yaml"), For[v1alpha1.AnalysisTemplateSpec]().root)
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
		var ro v1alpha1.Rollout
		require.NoError(t, json.Unmarshal(raw, &ro))
		var got []string
		for _, violation := range schema.check(&ro.Spec, raw) {
			got = append(got, violation.Field.String())
		}
		assert.Equal(t, want, got, manifest)
	}
}
