package kulta_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/dialects/kulta"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const (
	inCanary = "spec.strategy.canary."
	inAB     = "spec.strategy.abTesting."
)

// pair is a case whose failing example is the near miss with one edit.
func pair(rule, field, passing, good, bad string) ruletest.Case {
	return ruletest.Case{Rule: rule, Name: bad, Field: field, Passes: apply(passing), Fails: apply(edit(passing, good, bad))}
}

func TestRules(t *testing.T) {
	ruletest.Run(t, kulta.Dialect{}.Rules(), slices.Concat(schemaCases(), refusedCases(), admissionCases(), referenceCases(), riskCases(), liveCases()))
}

func schemaCases() []ruletest.Case {
	metric := rollout(canary(oneStep, "analysis: {failurePolicy: Pause, metrics: [{name: error-rate, threshold: 0}]}"))
	return []ruletest.Case{
		pair("field-required", "spec.selector", rollout(simple), "selector: {matchLabels: {app: web}}", "selector: null"),
		pair("field-required", inCanary+"stableService", rollout(canary(oneStep)), "stableService: stable", "port: 80"),
		pair("field-required", inCanary+"analysis.metrics[0].threshold", metric, "threshold: 0", "interval: 1m"),
		pair("field-required", inAB+"variantBMatch.header.value", rollout(abTest(header)), "value: beta", "type: Exact"),
		pair("field-value-unsupported", inCanary+"analysis.failurePolicy", metric, "Pause", "pause"),
		pair("field-type", "spec.maxSurge", rollout(simple, "maxSurge: '1'"), "'1'", "1"),
		pair("field-type", "spec.template.spec.containers[0].resources.limits.cpu",
			edit(rollout(simple), "image:", "resources: {limits: {cpu: '2'}}, image:"), "'2'", "2"),
		pair("field-unknown", "spec.advisor", alpha(rollout(simple, "advisor: {level: Advised}")), "v1alpha1", "v1beta1"),
	}
}

func refusedCases() []ruletest.Case {
	metric := rollout(canary(oneStep, "analysis: {metrics: [{name: latency-p95, threshold: 1}]}"))
	return []ruletest.Case{
		pair("kulta-count-negative", "spec.replicas", rollout(simple, "replicas: 0"), "replicas: 0", "replicas: -1"),
		pair("kulta-count-negative", "spec.progressDeadlineSeconds", rollout(simple, "progressDeadlineSeconds: 0"), "Seconds: 0", "Seconds: -1"),
		pair("kulta-name-empty", inCanary+"canaryService", rollout(canary(oneStep)), "Service: canary", "Service: ''"),
		pair("kulta-name-empty", inCanary+"trafficRouting.gatewayAPI.httpRoute", rollout(canary(oneStep, routed)), "Route: web", "Route: ''"),
		pair("kulta-steps-empty", inCanary+"steps", rollout(canary(oneStep)), oneStep, "steps: []"),
		pair("kulta-weight-invalid", inCanary+"steps[0].setWeight", rollout(canary(oneStep)), "100", "101"),
		pair("kulta-weight-invalid", inCanary+"steps[0].setWeight", rollout(canary(oneStep)), "setWeight: 100", "pause: {}"),
		pair("kulta-pause-invalid", inCanary+"steps[0].pause.duration", rollout(canary(waits)), "1m", "1m30s"),
		pair("kulta-surge-invalid", "spec.maxSurge", rollout(simple, "maxSurge: 100%"), "100%", "101%"),
		pair("kulta-surge-invalid", "spec.maxUnavailable", alpha(rollout(simple, "maxUnavailable: '+1'")), "+1", "1.5"),
		pair("kulta-template-invalid", "spec.template.spec.containers[0].name", rollout(simple), "[{name: web", "[{name: my_web"),
		pair("kulta-template-invalid", "spec.template.spec.containers[0].image", rollout(simple), "'web:1'", "'web:1 '"),
		pair("kulta-metric-unknown", inCanary+"analysis.metrics[0].name", metric, "p95", "p99"),
	}
}

func admissionCases() []ruletest.Case {
	analysed := rollout(abTest(header, "maxDuration: 168h", "analysis: {minDuration: 90m, confidenceLevel: 0.99}"))
	return []ruletest.Case{
		pair("kulta-strategy-ambiguous", "spec.strategy", rollout(canary(oneStep)), "{canary:", "{simple: {}, canary:"),
		pair("kulta-strategy-ambiguous", "spec.strategy", rollout(simple), "{simple: {}}", "{}"),
		pair("kulta-services-same", "spec.strategy.blueGreen.previewService", rollout(blueGreen()), "Service: preview", "Service: active"),
		pair("kulta-name-empty", inAB+"variantBService", analysed, "Service: variant-b", "Service: ''"),
		pair("kulta-value-out-of-range", inCanary+"port", rollout(canary(oneStep, "port: 65535")), "65535", "65536"),
		pair("kulta-value-out-of-range", inAB+"analysis.confidenceLevel", analysed, "0.99", "1"),
		pair("kulta-value-out-of-range", "spec.strategy.blueGreen.autoPromotionSeconds", rollout(blueGreen("autoPromotionSeconds: 0")), "Seconds: 0", "Seconds: -1"),
		pair("kulta-duration-ignored", inAB+"maxDuration", analysed, "168h", "7d"),
		pair("kulta-duration-ignored", inAB+"analysis.minDuration", analysed, "90m", "1.5h"),
		pair("kulta-duration-ignored", inCanary+"analysis.warmupDuration", rollout(canary(oneStep, "analysis: {warmupDuration: 1s}")), "1s", "0s"),
		pair("kulta-match-empty", inAB+"variantBMatch", analysed, header, "variantBMatch: {}"),
	}
}

func referenceCases() []ruletest.Case {
	base := rollout(canary(oneStep, routed, "port: 80"))
	const everyPath = "{matches: [{path: {type: PathPrefix, value: /}}], backendRefs: [{name: stable, port: 80}]}"
	const toB = "{matches: [{headers: [{name: X-Cohort, value: beta}]}], backendRefs: [{name: variant-b, port: 80}]}"
	return []ruletest.Case{
		pair("service-missing", inCanary+"stableService", base, "Service: stable", "Service: gone"),
		pair("kulta-route-missing", inCanary+"trafficRouting.gatewayAPI.httpRoute", base, "Route: web", "Route: gone"),
		pair("kulta-port-not-exposed", inCanary+"port", base, "port: 80", "port: 8080"),
		{
			Rule: "kulta-service-reaches-wrong-pods", Mentions: "both sets",
			Fails: apply(base, service("canary", "")), Passes: apply(rollout(canary(oneStep)), service("canary", "")),
		},
		{
			Rule: "kulta-route-rules-erased", Mentions: "matches",
			Fails: apply(base, route(edit(everyPath, "value: /", "value: /api"))), Passes: apply(base, route(everyPath)),
		},
		{
			Rule: "kulta-route-rules-erased", Name: "A/B", Mentions: "other rules",
			Fails:  apply(rollout(abTest(header, routed)), route(everyPath+", "+everyPath)),
			Passes: apply(rollout(abTest(header, routed)), route(toB+", "+everyPath)),
		},
	}
}

func riskCases() []ruletest.Case {
	timed := rollout(canary(waits), "progressDeadlineSeconds: 180")
	return []ruletest.Case{
		pair("kulta-weights-out-of-order", inCanary+"steps[1].setWeight", timed, "Weight: 20", "Weight: 60"),
		pair("kulta-weights-out-of-order", inCanary+"steps[1].setWeight", rollout(canary("steps: [{setWeight: 99}, {setWeight: 100}]")), "99", "100"),
		pair("kulta-surge-ignored", "spec.maxSurge", rollout(canary(oneStep), "maxSurge: 1%"), "1%", "0%"),
		pair("kulta-surge-ignored", "spec.maxSurge", rollout(blueGreen(), "replicas: 4, maxSurge: '4'"), "'4'", "'3'"),
		pair("kulta-deadline-too-short", "spec.progressDeadlineSeconds", timed, "180", "179"),
		pair("kulta-deadline-too-short", "spec.progressDeadlineSeconds", timed, "{duration: 1m}", "{}"),
		pair("kulta-deadline-too-short", "spec.progressDeadlineSeconds", rollout(blueGreen(), "replicas: 1"), "replicas: 1", "progressDeadlineSeconds: 900"),
		pair("kulta-selector-mismatch", "spec.selector", rollout(simple), "matchLabels: {app: web}", "matchLabels: {app: api}"),
		pair("kulta-field-inert", "spec.strategy.blueGreen.autoPromotionEnabled", rollout(blueGreen("autoPromotionEnabled: false")), "false", "true"),
	}
}

func liveCases() []ruletest.Case {
	stored := rollout(canary(waits))
	startedAt := func(ago time.Duration) string {
		return "phase: Progressing, progressStartedAt: '" + time.Now().Add(-ago).Format(time.RFC3339) + "'"
	}
	daily := rollout(canary(waits), "progressDeadlineSeconds: 86400")
	preview := func(deadline string) ruletest.Scenario {
		manifest := rollout(blueGreen(), deadline)
		return update(edit(manifest, "{name: web}", "{name: web, creationTimestamp: '2020-01-01T00:00:00Z'}"), "phase: Preview", manifest)
	}
	const foreign = "{apiVersion: apps/v1, kind: ReplicaSet, metadata: {name: web-stable}}"
	return []ruletest.Case{
		{
			Rule:   "kulta-template-edit-ignored",
			Fails:  update(stored, "phase: Completed", edit(stored, "web:1", "web:2")),
			Passes: update(stored, "phase: Completed", edit(stored, "image:", "terminationMessagePolicy: File, image:")),
		},
		{
			Rule:   "kulta-promote-left-on",
			Fails:  update(stored, "phase: Progressing, currentStepIndex: 0", promoted(stored)),
			Passes: update(stored, "phase: Progressing, currentStepIndex: 1", promoted(stored)),
		},
		{
			Rule:   "kulta-replicaset-taken",
			Fails:  ruletest.Scenario{State: ruletest.Join(network(), foreign), Apply: stored},
			Passes: ruletest.Scenario{State: ruletest.Join(network(), foreign), Apply: rollout(simple)},
		},
		{Rule: "kulta-stuck", Fails: update(daily, startedAt(25*time.Hour), daily), Passes: update(daily, startedAt(time.Hour), daily)},
		{Rule: "kulta-stuck", Name: "preview", Fails: preview("progressDeadlineSeconds: 60"), Passes: preview("replicas: 1")},
	}
}

func TestAdmissionOnlyRuleSparesAStoredRollout(t *testing.T) {
	stored := rollout(abTest(header, "maxDuration: 7d"), "replicas: 2")
	change := update(stored, "phase: Experimenting", "")

	p := ruletest.Pipeline(t)
	file, err := p.Render(ruletest.State(t, p, change).Snapshot(), stores.Key{Group: "kulta.io", Kind: "Rollout", Namespace: ruletest.Namespace, Name: "web"})
	require.NoError(t, err)
	assert.Empty(t, file.Errors, "the baseline accepts it")

	for manifest, allowed := range map[string]bool{
		service("variant-b", "tier: beta"): true,
		stored:                             true,
		alpha(stored):                      true,
		edit(stored, "replicas: 2", "replicas: 3"): false,
		edit(stored, "7d", "168h"):                 true,
	} {
		change.Apply = manifest
		verdict := ruletest.Judge(t, change)
		assert.Equal(t, allowed, verdict.Allowed, "%s: %v", manifest, verdict.Findings)
	}
}

func TestAnOldFaultDoesNotBlockAScale(t *testing.T) {
	stored := edit(rollout(canary(oneStep), "replicas: 2"), "Service: stable", "Service: gone")
	verdict := ruletest.Judge(t, update(stored, "phase: Completed", edit(stored, "replicas: 2", "replicas: 5")))
	assert.True(t, verdict.Allowed)
	require.Len(t, ruletest.Findings(verdict, "service-missing"), 1)
	assert.Equal(t, validation.SeverityWarning, ruletest.Findings(verdict, "service-missing")[0].Severity)
}

func TestWhatCannotBeSeenIsNotBlamed(t *testing.T) {
	verdict := ruletest.Judge(t, ruletest.Scenario{Offline: true, Apply: rollout(canary(waits, routed), "replicas: 10")})
	assert.True(t, verdict.Allowed)
	assert.Empty(t, verdict.Findings)
	assert.NotEmpty(t, verdict.NotChecked)
}

func TestNeutralChecksSeeThePods(t *testing.T) {
	const restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 7}}}"
	judge := func(extra string, spec ...string) []string {
		return ruletest.Broken(ruletest.Judge(t, ruletest.Scenario{State: ruletest.Join(network(), extra), Apply: rollout(spec...)}))
	}
	assert.Equal(t, []string{"pod-security-violated"}, judge(restricted, simple))
	assert.Equal(t, []string{"quota-exceeded"}, judge(quota, blueGreen(), "replicas: 4"))
	assert.Empty(t, judge(quota, canary(waits, routed), "replicas: 7"), "a canary adds no pod")
	assert.Equal(t, []string{"traffic-to-no-pods"}, judge(quota, canary(waits, routed), "replicas: 1"))
}
