package argo_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/dialects/argo"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func TestFileIgnoresTheControllersEdits(t *testing.T) {
	p := ruletest.Pipeline(t)
	render := func(documents ...string) string {
		state := ruletest.State(t, p, ruletest.Scenario{State: ruletest.Join(documents...)})
		file, err := p.Render(state.Snapshot(), argo.Rollouts.Key(ruletest.Namespace, "web"))
		require.NoError(t, err)
		return file.Content()
	}
	written := edit(container("resources: {limits: {cpu: 0.5}}"), plain, "strategy: {canary: {stableService: live}}")
	stored := edit(edit(edit(written, "0.5", "500m"), "80}", "80, protocol: TCP}"), "spec: {", "status: {phase: Healthy}\nspec: {replicas: 1, ")
	pinned := edit(service("live", "app: web, rollouts-pod-template-hash: abc"), "name: live", "name: live, annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: web}")

	want := render(written, service("live", "app: web"))
	assert.Equal(t, want, render(stored, pinned))
	assert.NotEqual(t, want, render(edit(written, "web:1", "web:2"), service("live", "app: web")))
	assert.NotEqual(t, want, render(written, service("live", "")))
}

// A change that only makes rendering faster must not alter every file and report.
func TestDependenciesKeepTheirOrder(t *testing.T) {
	written := rollout(selector, pods, "strategy: {canary: {stableService: live, steps: [{analysis: {templates: [{templateName: errors}]}}]}}")
	gaps := ruletest.Judge(t, ruletest.Scenario{Apply: written, Offline: true}).NotChecked
	about := func(kind string) int {
		return slices.IndexFunc(gaps, func(gap validation.Gap) bool { return strings.HasPrefix(gap.Reason, kind) })
	}
	require.Contains(t, gaps[about("Service")].Reason, "shop/live")
	assert.Less(t, about("Service"), about("AnalysisTemplate"))

	p, template := ruletest.Pipeline(t), ruletest.Object("argoproj.io/v1alpha1", "AnalysisTemplate", "errors", "spec: {metrics: []}")
	state := ruletest.State(t, p, ruletest.Scenario{State: ruletest.Join(written, service("live", "app: web"), template)})
	file, err := p.Render(state.Snapshot(), argo.Rollouts.Key(ruletest.Namespace, "web"))
	require.NoError(t, err)
	assert.Equal(t, "50ca2fecf2afea71cdf923244eaed7e2", file.Dependencies)
}

func TestApplyKeepsReplicasOnlyIfAnotherWriterOwnsThem(t *testing.T) {
	for lastApplied, want := range map[string]int64{`{"spec":{}}`: 4, `{"spec":{"replicas":4}}`: 1} {
		live := edit(canary(""), "name: web", "name: web, annotations: {kubectl.kubernetes.io/last-applied-configuration: '"+lastApplied+"'}")
		verdict := ruletest.Judge(t, onto(live, rollout(selector, edit(pods, "web:1", "web:2"), plain)))
		require.Len(t, verdict.Plans, 1)
		assert.Equal(t, want, verdict.Plans[0].FinalReplicas, lastApplied)
	}
}

func TestApplyKeepsARestartUnlessTheManifestAskedForIt(t *testing.T) {
	for metadata, edits := range map[string]int{
		"labels: {}": 0,
		`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{}}'}`:                0,
		`annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec":{"restartAt":"x"}}'}`: 1,
		`managedFields: [{operation: Update, fieldsV1: {"f:spec": {"f:restartAt": {}}}}]`:               0,
		`managedFields: [{operation: Apply, fieldsV1: {"f:spec": {"f:restartAt": {}}}}]`:                1,
	} {
		live := edit(rollout(selector, pods, plain, "restartAt: '2026-01-01T00:00:00Z'"), "name: web", "name: web, "+metadata)
		verdict := ruletest.Judge(t, onto(live, rollout(selector, pods, plain)))
		require.Len(t, verdict.Plans, 1)
		assert.Len(t, verdict.Plans[0].Changes, edits, metadata)
	}
}

func TestOnlyTheNewcomerIsBlamedForASharedService(t *testing.T) {
	first := canary("stableService: live")
	claims := ruletest.Findings(ruletest.Judge(t, onto(first, first, edit(first, "name: web", "name: web-two"))), "service-claimed")
	require.Len(t, claims, 1)
	assert.Equal(t, "web-two", claims[0].Object.Name)
}

func TestWhatCannotBeSeenIsListed(t *testing.T) {
	for want, change := range map[string]ruletest.Scenario{
		"step plugin example/step": apply(step("plugin: {name: example/step}")),
		"Service shop/live":        {Apply: blueGreen(""), Offline: true},
		"Deployment shop/web-pods": {Apply: rollout(toPods, plain), Offline: true},
		"ReplicaSet shop/web-pods": onto(edit(deployment(selector, pods), "Deployment", "ReplicaSet"), rollout(edit(toPods, "Deployment", "ReplicaSet"), plain)),
	} {
		verdict := ruletest.Judge(t, change)
		assert.True(t, verdict.Allowed, want)
		var reasons string
		for _, gap := range verdict.NotChecked {
			reasons += gap.Reason + "\n"
		}
		assert.Contains(t, reasons, want)
	}
}

func TestAnEmptyRouterBlockAppliesNoWeight(t *testing.T) {
	const fields = "trafficRouting: {}, steps: [{setWeight: 25}]"
	verdict := ruletest.Judge(t, onto(canary(fields), edit(canary(fields), "web:1", "web:2")))
	require.Len(t, verdict.Plans, 1)
	first := verdict.Plans[0].Steps[0]
	assert.Nil(t, first.CanaryWeight)
	assert.EqualValues(t, 4, first.StableReplicas)
}

func TestAnAcceptedTemplateVouchesForNoOtherEdit(t *testing.T) {
	for name, holder := range map[string]func(pods string) string{
		"its own":  func(pods string) string { return rollout(selector, pods, plain) },
		"borrowed": func(pods string) string { return ruletest.Join(rollout(toPods, plain), deployment(selector, pods)) },
	} {
		p, change := ruletest.Pipeline(t), onto(holder(pods))
		state := ruletest.State(t, p, change)
		allowed := func(from, to string) bool {
			change.Apply = holder(edit(pods, from, to))
			return ruletest.JudgeOn(t, p, state, change).Allowed
		}
		assert.True(t, allowed("web:1", "web:2"), name)
		for from, to := range map[string]string{"web:1": "''", "image: web:1": "image: ' web:2'", "80": "0"} {
			assert.False(t, allowed(from, to), "%s: %s", name, to)
		}
	}
}

// A field that the digest misses would be edited without starting a render.
func TestTheDigestsEncoderWritesEveryField(t *testing.T) {
	seen := map[reflect.Type]bool{}
	var visit func(reflect.Type)
	visit = func(typ reflect.Type) {
		for typ.Kind() == reflect.Pointer || typ.Kind() == reflect.Slice || typ.Kind() == reflect.Map {
			typ = typ.Elem()
		}
		if typ.Kind() != reflect.Struct || seen[typ] || !strings.Contains(typ.PkgPath(), "argo-rollouts") {
			return
		}
		seen[typ] = true
		for field := range typ.Fields() {
			if field.Tag.Get("json") != "-" {
				assert.NotEmpty(t, field.Tag.Get("protobuf"), "%s.%s", typ, field.Name)
				visit(field.Type)
			}
		}
	}
	visit(reflect.TypeFor[v1alpha1.RolloutSpec]())
}
