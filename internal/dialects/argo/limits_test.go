package argo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func list(item string, n int) string { return "[" + strings.Repeat(item+", ", n) + "]" }

func TestAStrategyPastALimitIsOneFinding(t *testing.T) {
	const at = "spec.strategy.canary."
	for field, fields := range map[string]string{
		at + "steps":          "steps: " + list("{setWeight: 1}", 1001),
		at + "trafficRouting": "trafficRouting: {managedRoutes: " + list("{name: a}", 501) + "}, steps: [{setHeaderRoute: {name: a}}]",
		"spec.strategy":       "steps: " + list("{analysis: {args: "+list("{name: a}", 3000)+"}}", 4),
	} {
		verdict := ruletest.Judge(t, apply(canary(fields)))
		require.Equal(t, []string{"limit-exceeded"}, ruletest.Broken(verdict), field)
		assert.EqualValues(t, field, verdict.Findings[0].Field)
		assert.False(t, verdict.Allowed)
	}
	trials := "steps: " + list("{experiment: {templates: [{name: a, specRef: canary}]}}", 101)
	assert.Equal(t, []string{"limit-exceeded"}, ruletest.Broken(ruletest.Judge(t, apply(canary(trials)))))
}

func TestStepsCostNoMoreThanTheirNumber(t *testing.T) {
	cost := func(steps int) int64 {
		change := apply(canary("steps: " + list("{setWeight: 50}, {pause: {duration: 1m}}", steps/2)))
		return testbudget.Allocated(func() { assert.True(t, ruletest.Judge(t, change).Allowed) })
	}
	assert.Less(t, cost(1000), 12*cost(100))
}

func TestAStoredObjectPastALimitHasAFinding(t *testing.T) {
	const cpu = `{cpu: "1e-999999999"}`
	pods := "template: {spec: {containers: [{name: app, resources: {requests: " + cpu + "}}]}}"
	workload := "{spec: {workload: {apiVersion: apps/v1, kind: Deployment, spec: {" + pods + "}}}, metadata: {name: web}}"
	p := ruletest.Pipeline(t)
	for _, kind := range [][3]string{
		{"argoproj.io/v1alpha1", "Rollout", "spec: {" + pods + "}"},
		{"argoproj.io/v1alpha1", "Experiment", "spec: {templates: [{" + pods + "}]}"},
		{"argoproj.io/v1alpha1", "AnalysisTemplate", "spec: {metrics: [{provider: {job: {spec: {" + pods + "}}}}]}"},
		{"argoproj.io/v1alpha1", "Rollout", "spec: {template: {spec: {volumes: [{emptyDir: {sizeLimit: '1e999999999'}}]}}}"},
		{"kulta.io/v1beta1", "Rollout", "spec: {" + pods + "}"},
		{"kulta.io/v1beta1", "Rollout", "spec: {strategy: {canary: {steps: " + list("{}", 1001) + "}}}"},
		{"apps/v1", "Deployment", "spec: {" + pods + "}"},
		{"apps/v1", "ReplicaSet", "spec: {" + pods + "}"},
		{"v1", "PodTemplate", pods},
		{"v1", "ResourceQuota", "status: {used: " + cpu + "}"},
		{"v1", "LimitRange", "spec: {limits: [{max: " + cpu + "}]}"},
		{"apps/v1", "ControllerRevision", "data: " + workload},
		{"core.oam.dev/v1beta1", "ApplicationRevision", "spec: {components: [{raw: " + workload + "}]}"},
	} {
		testbudget.Require(t, 16<<20, func() {
			findings := ruletest.Objects(t, p, ruletest.Object(kind[0], kind[1], "web", kind[2]))[0].Findings
			require.Len(t, findings, 1, "%s %s", kind[0], kind[1])
			assert.Equal(t, "limit-exceeded", findings[0].Rule)
			assert.Equal(t, validation.SeverityError, findings[0].Severity)
		})
	}
}

// FuzzEmbeddedJSON puts text where an object holds JSON that preroll reads again.
func FuzzEmbeddedJSON(f *testing.F) {
	f.Add(`{"httpRoutes":[{"name":"web"}]}`)
	f.Add(strings.Repeat(`{"b":0,"a":`, 500) + "1e999999999" + strings.Repeat("}", 500))
	p := ruletest.Pipeline(f)
	state := ruletest.State(f, p, ruletest.Scenario{}).Snapshot()
	f.Fuzz(func(t *testing.T, text string) {
		spec := fmt.Appendf(nil, `{"strategy":{"canary":{"trafficRouting":{"plugins":{"argoproj-labs/gatewayAPI":%s}},"steps":[{"plugin":{"name":"p","config":%[1]s}}]}}}`, text)
		edit := ruletest.Edit{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Spec: spec, Status: []byte("{}")}
		edit.RequireSoundPlans(t, p, state)
	})
}
