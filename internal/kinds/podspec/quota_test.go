package podspec_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
)

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	var value T
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), &value))
	return &value
}

func limitRanges(t *testing.T, item string) []*corev1.LimitRange {
	t.Helper()
	return []*corev1.LimitRange{parse[corev1.LimitRange](t, "{metadata: {name: bounds}, spec: {limits: [{"+item+"}]}}")}
}

func TestUsage(t *testing.T) {
	pod, breaches := podspec.NewPod(template(t,
		"initContainers: [{name: proxy, restartPolicy: Always, resources: {requests: {cpu: 100m}}}]",
		"resources: {limits: {cpu: 1, example.com/gpu: 2}}",
	), "spec.template", limitRanges(t, "type: Container, default: {memory: 64Mi}"))
	require.Empty(t, breaches)
	usage := map[corev1.ResourceName]string{}
	for name, quantity := range pod.Usage() {
		usage[name] = quantity.String()
	}
	assert.Equal(t, map[corev1.ResourceName]string{
		"pods": "1", "count/pods": "1", "cpu": "1100m", "requests.cpu": "1100m", "limits.cpu": "1",
		"memory": "128Mi", "requests.memory": "128Mi", "limits.memory": "128Mi", "requests.example.com/gpu": "2",
	}, usage)
}

func TestCountsAgainst(t *testing.T) {
	pod, _ := podspec.NewPod(template(t, "priorityClassName: high", ""), "spec.template", nil)
	const class = "scopeSelector: {matchExpressions: [{scopeName: PriorityClass, "
	for spec, want := range map[string]bool{
		"":                                        true,
		"scopes: [BestEffort, NotTerminating]":    true,
		"scopes: [NotBestEffort]":                 false,
		"scopes: [Terminating]":                   false,
		"scopes: [CrossNamespacePodAffinity]":     false,
		"scopes: [PriorityClass]":                 true,
		class + "operator: In, values: [high]}]}": true,
		class + "operator: In, values: [low]}]}":  false,
		class + "operator: NotIn, values: [a]}]}": true,
		class + "operator: DoesNotExist}]}":       false,
	} {
		assert.Equal(t, want, pod.CountsAgainst(parse[corev1.ResourceQuota](t, "spec: {"+spec+"}")), spec)
	}
}

func TestUnspecified(t *testing.T) {
	quota := parse[corev1.ResourceQuota](t, "spec: {hard: {cpu: 1, limits.memory: 1Gi}}")
	pod, _ := podspec.NewPod(template(t, "", "resources: {limits: {cpu: 1}}"), "spec.template", nil)
	assert.Equal(t, []podspec.Omission{
		{Field: "spec.template.spec.containers[0].resources", Container: "web", Resource: "limits.memory"},
	}, pod.Unspecified(quota))
	pod, _ = podspec.NewPod(template(t, "resources: {limits: {cpu: 1}}", ""), "spec.template", nil)
	assert.Empty(t, pod.Unspecified(quota))
}

func TestLimitRangeBreaches(t *testing.T) {
	for _, c := range []struct{ item, resources, want string }{
		{"type: Container, max: {cpu: 2}", "limits: {cpu: 2}", ""},
		{"type: Container, max: {cpu: 2}", "", ""},
		{"type: Container, max: {cpu: 2}", "limits: {cpu: 2001m}", "cpu limit 2001m is above the maximum of 2"},
		{"type: Container, min: {cpu: 1}", "requests: {cpu: 500m}", "cpu request 500m is below the minimum of 1"},
		{"type: Container, default: {cpu: 1}", "requests: {cpu: 2}", "cpu request 2 is above the default limit of 1"},
		{"type: Pod, max: {cpu: 2}", "", "cpu has no limit"},
		{"type: Container, maxLimitRequestRatio: {cpu: 3}", "requests: {cpu: 100m}, limits: {cpu: 300m}", ""},
		{"type: Container, maxLimitRequestRatio: {cpu: 3}", "requests: {cpu: 100m}, limits: {cpu: 301m}", "more than 3 times the request 100m"},
		{"type: Container, maxLimitRequestRatio: {cpu: 3}", "", "needs a request and a limit"},
	} {
		_, breaches := podspec.NewPod(template(t, "", "resources: {"+c.resources+"}"), "spec.template", limitRanges(t, c.item))
		if c.want == "" {
			assert.Empty(t, breaches, c)
		} else if assert.Len(t, breaches, 1, c) {
			assert.Contains(t, breaches[0].Message, c.want)
		}
	}
}
