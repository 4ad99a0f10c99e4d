package argo_test

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

const richRollout = `
replicas: 4
selector: {matchLabels: {app: web}, matchExpressions: [{key: app, operator: Exists}]}
template:
  metadata: {labels: {app: web}}
  spec: {containers: [{name: app, image: "web:1", ports: [{containerPort: 80}], env: [{name: A}]}]}
strategy:
  canary:
    stableService: live
    canaryService: next
    maxSurge: 1
    maxUnavailable: 1
    canaryMetadata: {labels: {role: new}}
    replicaProgressThreshold: {type: Pods, value: 1}
    analysis: {startingStep: 1, templates: [{templateName: health}], args: [{name: floor, value: "1"}]}
    steps:
    - setWeight: 50
    - pause: {duration: 1m}
    - analysis:
        templates: [{templateName: health}]
        dryRun: [{metricName: up}]
        args: [{name: floor, valueFrom: {fieldRef: {fieldPath: "spec.template.spec.containers[0].name"}}}]
    - experiment:
        duration: 1m
        templates: [{name: trial, specRef: canary, replicas: 1, service: {name: trial}, selector: {matchLabels: {app: web}}}]
        analyses: [{name: check, templateName: health, args: [{name: floor, value: "1"}]}]
`

const richTemplate = `
args: [{name: floor}]
measurementRetention: [{metricName: up, limit: 3}]
metrics:
- name: up
  count: 2
  interval: 1m
  failureLimit: 1
  successCondition: result[0] > {{args.floor}}
  provider: {prometheus: {address: "http://prometheus", query: up, rangeQuery: {start: now(), end: now(), step: 1m}}}
- name: smoke
  provider: {job: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: test, image: test}]}}}}}
`

// damage calls try once for every way of putting one wrong value into tree.
func damage(tree any, try func()) {
	each := func(original any, set func(any)) {
		for _, wrong := range []any{nil, "{{", -1, 2147483647, []any{nil}} {
			set(wrong)
			try()
		}
		set(original)
		damage(original, try)
	}
	switch tree := tree.(type) {
	case map[string]any:
		for key, child := range tree {
			each(child, func(value any) { tree[key] = value })
		}
	case []any:
		for i, child := range tree {
			each(child, func(value any) { tree[i] = value })
		}
	}
}

// A panic in a rule would surface as an error from JudgeOn.
func TestEveryDamagedSpecGetsAVerdict(t *testing.T) {
	specs := make([]any, 2)
	require.NoError(t, yaml.Unmarshal([]byte(richRollout), &specs[0]))
	require.NoError(t, yaml.Unmarshal([]byte(richTemplate), &specs[1]))
	manifests := func() string {
		data, err := json.Marshal(map[string]any{"apiVersion": "v1", "kind": "List", "items": []map[string]any{
			{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": map[string]any{"name": "web"}, "spec": specs[0]},
			{"apiVersion": "argoproj.io/v1alpha1", "kind": "AnalysisTemplate", "metadata": map[string]any{"name": "health"}, "spec": specs[1]},
		}})
		require.NoError(t, err)
		return string(data)
	}
	p, sound := ruletest.Pipeline(t), manifests()
	state := ruletest.State(t, p, onto(sound))
	require.True(t, ruletest.JudgeOn(t, p, state, ruletest.Scenario{Apply: sound}).Allowed)

	damage(specs, func() {
		damaged := manifests()
		ruletest.JudgeOn(t, p, state, ruletest.Scenario{Apply: damaged})
		ruletest.JudgeOn(t, p, ruletest.State(t, p, onto(damaged)), ruletest.Scenario{Apply: sound})
	})
}
