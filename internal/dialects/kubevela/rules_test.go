package kubevela_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/dialects/kubevela"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const (
	inPlan    = "spec.rolloutPlan."
	atBatches = inPlan + "rolloutBatches"
	planHooks = "rolloutWebhooks: [{type: initialize-rollout, name: a, url: 'http://checks/x', method: GET}, {type: finalize-rollout, name: b, url: 'http://checks/x', method: PUT}]"
)

// pair is a case whose failing example is the near miss with one edit.
func pair(rule, field string, passing ruletest.Scenario, good, bad string) ruletest.Case {
	failing := passing
	failing.Apply = edit(passing.Apply, good, bad)
	return ruletest.Case{Rule: rule, Name: bad, Field: field, Passes: passing, Fails: failing}
}

func TestRules(t *testing.T) {
	ruletest.Run(t, kubevela.Dialect{}.Rules(), slices.Concat(revisionCases(), planCases(), hookCases(), startCases(), updateCases()))
}

func deleting(change ruletest.Scenario, revision string) ruletest.Scenario {
	change.Delete = revision
	return change
}

func revisionCases() []ruletest.Case {
	base, chosen := appRollout(v1ToV2, ten), appRollout(v1ToV2+", componentList: [web]", ten)
	two := ruletest.Join(appRevision(1, deployment, "web", "mail"), appRevision(2, deployment, "web", "mail", "cron"), live(deployment, "web-v1", 10))
	upgrade := standard("web-v2", ten)
	first, unrelated := appRevision(1, deployment), appRevision(3, deployment)
	return []ruletest.Case{
		pair("vela-revision-missing", "spec.targetAppRevisionName", apply(base), "store-v2", "store-v9"),
		pair("vela-revision-missing", "spec.targetAppRevisionName", apply(base), "store-v2", "''"),
		pair("vela-revision-missing", "spec.sourceAppRevisionName", apply(base), "store-v1", "store-v0"),
		pair("vela-revision-missing", "spec.targetRevisionName", afterV1(upgrade), "web-v2", "web-v9"),
		pair("field-required", "spec.componentName", afterV1(upgrade), "componentName: web", "sourceRevisionName: web-v1"),
		pair("vela-revision-unreadable", "spec.targetAppRevisionName", apply(appRevision(2, deployment, "web"), base), "{raw: ", "{raw: text, was: "),
		pair("vela-revision-unreadable", "spec.targetRevisionName", afterV1(controllerRevision(2, deployment), upgrade), "workload:", "template:"),
		pair("vela-component-unclear", "spec.componentList", on(two, chosen), "[web]", "[]"),
		pair("vela-component-unclear", "spec.componentList", on(two, chosen), "[web]", "[web, mail]"),
		pair("vela-component-unclear", "spec.componentList", on(two, chosen), "[web]", "[cron]"),
		pair("vela-workload-kinds-differ", "spec.componentList", apply(appRevision(2, deployment, "web"), base), deployment, statefulSet),
		pair("vela-workload-kinds-differ", "spec.targetRevisionName", afterV1(controllerRevision(2, deployment), upgrade), deployment, cloneSet),
		{
			Rule: "vela-revision-in-use", Field: "spec.sourceAppRevisionName", Severity: validation.SeverityError,
			Fails: deleting(update(base, running), first), Passes: deleting(update(base, running), unrelated),
		},
		{
			Rule: "vela-revision-in-use", Name: "finished", Severity: validation.SeverityWarning,
			Fails: deleting(update(base, finished), first), Passes: deleting(update(base, finished), unrelated),
		},
		{
			Rule: "vela-revision-in-use", Name: "source in status", Severity: validation.SeverityError,
			Fails:  deleting(update(upgrade, running+", lastTargetRevision: web-v2, LastSourceRevision: web-v1"), controllerRevision(1, deployment)),
			Passes: deleting(update(upgrade, running+", lastTargetRevision: web-v2"), controllerRevision(1, deployment)),
		},
	}
}

func planCases() []ruletest.Case {
	full := apply(appRollout(v1ToV2, ten, "numBatches: 3, batchPartition: 2, rolloutStrategy: DecreaseFirst"))
	filled := apply(appRollout(v1ToV2, "targetSize: 10, numBatches: 10"))
	lenient := apply(appRollout(v1ToV2, batches("2, maxUnavailable: 0%", "8")))
	return []ruletest.Case{
		pair("vela-batches-missing", atBatches, filled, "targetSize: 10", "paused: false"),
		pair("vela-batches-missing", atBatches, filled, "numBatches: 10", "numBatches: 10, rolloutBatches: []"),
		pair("vela-batches-missing", atBatches, afterV1(standard("web-v1", "targetSize: 12")), "web-v1", "web-v2"),
		pair("vela-num-batches-invalid", inPlan+"numBatches", full, "numBatches: 3", "numBatches: 2"),
		pair("vela-num-batches-invalid", inPlan+"numBatches", filled, "Batches: 10", "Batches: 0"),
		pair("vela-num-batches-invalid", inPlan+"numBatches", filled, "Batches: 10", "Batches: -1"),
		pair("limit-exceeded", inPlan+"numBatches", filled, "Batches: 10", "Batches: 10001"),
		pair("vela-batch-idle", inPlan+"numBatches", filled, "Batches: 10", "Batches: 11"),
		pair("vela-partition-negative", inPlan+"batchPartition", full, "Partition: 2", "Partition: -1"),
		pair("vela-partition-past-end", inPlan+"batchPartition", full, "Partition: 2", "Partition: 3"),
		pair("vela-strategy-unknown", inPlan+"rolloutStrategy", full, "DecreaseFirst", "Recreate"),
		pair("vela-batch-size-invalid", atBatches+"[1].replicas", full, "replicas: 3", "replicas: -30%"),
		pair("vela-batch-size-invalid", atBatches+"[1].replicas", full, "replicas: 3", "replicas: half"),
		pair("vela-number-is-percent", atBatches+"[1].replicas", full, "replicas: 3", "replicas: '3'"),
		pair("vela-batch-option-invalid", atBatches+"[0].maxUnavailable", lenient, "0%", "some"),
		pair("vela-batch-option-invalid", atBatches+"[0].podList", lenient, "maxUnavailable: 0%", "podList: [a]"),
		pair("vela-field-inert", atBatches+"[0].instanceInterval", lenient, "maxUnavailable: 0%", "instanceInterval: 5"),
		pair("vela-field-inert", "spec.sourceRevisionName", afterV1(standard("web-v2, sourceRevisionName: web-v1", ten)), "web-v1", "web-v0"),
		pair("vela-source-is-target", "spec.sourceAppRevisionName", full, "store-v2", "store-v1"),
	}
}

func hookCases() []ruletest.Case {
	const at, inBatch = inPlan + "rolloutWebhooks", atBatches + "[0].batchRolloutWebhooks[0]"
	hooked := apply(appRollout(v1ToV2, ten, planHooks))
	batch := apply(appRollout(v1ToV2, batches("10, batchRolloutWebhooks: [{type: pre-batch-rollout, name: a, url: 'https://checks'}]")))
	return []ruletest.Case{
		pair("vela-hook-type-invalid", at+"[0].type", hooked, "initialize-rollout", "pre-batch-rollout"),
		pair("vela-hook-type-invalid", inBatch+".type", batch, "pre-batch-rollout", "initialize-rollout"),
		pair("vela-hook-method-invalid", at+"[0].method", hooked, "method: GET", "expectedStatus: [200]"),
		pair("vela-hook-method-invalid", at+"[0].method", afterV1(standard("web-v2", ten, edit(planHooks, "GET", "''"))), "''", "get"),
		pair("vela-hook-method-invalid", inBatch+".method", batch, "name: a", "name: a, method: DELETE"),
		pair("vela-hook-repeated", at+"[1].name", hooked, "name: b", "name: a"),
		pair("vela-hook-repeated", at+"[1].url", hooked, "finalize", "initialize"),
		pair("vela-hook-url-invalid", inBatch+".url", batch, "https://checks", "checks/start"),
		pair("field-required", inBatch+".name", batch, "name: a", "method: GET"),
	}
}

func startCases() []ruletest.Case {
	const size = inPlan + "targetSize"
	sized, rest := appRollout(v1ToV2, "targetSize: 10", batches("2", "100%")), appRollout(v1ToV2, batches("34%", "33%", "33%"))
	first := apply(appRollout(onlyV2, "targetSize: 0", batches("0")))
	return []ruletest.Case{
		pair("vela-batches-mismatch", atBatches, apply(sized), "100%", "7"),
		pair("vela-batches-mismatch", atBatches, apply(sized), "replicas: 2", "replicas: 10"),
		pair("vela-batches-mismatch", atBatches, apply(sized), "replicas: 2", "replicas: 9223372036854775807%"),
		pair("vela-batches-mismatch", atBatches, ruletest.Scenario{Offline: true, Apply: sized}, "100%", "9"),
		pair("vela-batches-mismatch", atBatches, first, "replicas: 0", "replicas: 1"),
		{Rule: "vela-batches-mismatch", Name: "rounding", Fails: on(cluster(deployment, 3), rest), Passes: on(cluster(deployment, 5), rest)},
		{Rule: "vela-batches-mismatch", Name: "no pods", Fails: on(cluster(deployment, 0), appRollout(v1ToV2, batches("0"))), Passes: first},
		pair("vela-target-size-invalid", size, apply(sized), "Size: 10", "Size: 9"),
		pair("vela-target-size-invalid", size, on(cluster(statefulSet, 10), sized), "Size: 10", "Size: 11"),
		pair("vela-target-size-invalid", size, first, "Size: 0", "Size: -1"),
		pair("vela-target-size-invalid", size, first, "targetSize: 0", "paused: false"),
		{Rule: "vela-workload-unsupported", Field: "spec.targetAppRevisionName", Fails: on(cluster(job, 10), sized), Passes: on(cluster(cloneSet, 10), sized)},
		pair("vela-workload-missing", "spec.sourceAppRevisionName", apply(sized), v1ToV2, "sourceAppRevisionName: store-v2, targetAppRevisionName: store-v1"),
	}
}

func updateCases() []ruletest.Case {
	stored := appRollout(v1ToV2, "targetSize: 10, batchPartition: 2", ten)
	filled := appRollout(v1ToV2, "targetSize: 10, numBatches: 2")
	held := update(stored, running, edit(stored, "Partition: 2", "Partition: 1"))
	return []ruletest.Case{
		pair("vela-finished-plan-edited", "spec.rolloutPlan", update(stored, finished, stored), "batchPartition: 2", "paused: true"),
		pair("vela-finished-plan-edited", "spec.rolloutPlan",
			update(appRollout(v1ToV2, "targetSize: 10, numBatches: 2, rolloutStrategy: IncreaseFirst", batches("5", "5")), finished, filled), "Batches: 2", "Batches: 5"),
		pair("vela-finished-plan-edited", "spec.rolloutPlan", update(filled, finished, edit(filled, "Size: 10", "Size: 12")), "Size: 12", "Size: 10, paused: true"),
		pair("vela-running-plan-edited", atBatches, held, ten, batches("5", "5")),
		pair("vela-running-plan-edited", inPlan+"rolloutStrategy", held, "targetSize", "rolloutStrategy: DecreaseFirst, targetSize"),
		pair("vela-running-plan-edited", inPlan+"numBatches", held, "targetSize", "numBatches: 3, targetSize"),
		pair("vela-partition-lowered", inPlan+"batchPartition", held, "Partition: 1", "Partition: 0"),
		pair("vela-run-abandoned", inPlan+"targetSize", held, "Size: 10", "Size: 12"),
	}
}

func TestAdmissionOnlyRuleSparesAStoredRollout(t *testing.T) {
	// In a standard Rollout even an unknown strategy is admission-only.
	stored := standard("web-v2", "targetSize: 10, rolloutStrategy: Recreate", ten)
	change := update(stored, running+", lastTargetRevision: web-v2, LastSourceRevision: web-v1")

	p := ruletest.Pipeline(t)
	file, err := p.Render(ruletest.State(t, p, change).Snapshot(), stores.Key{Group: "standard.oam.dev", Kind: "Rollout", Namespace: ruletest.Namespace, Name: "web"})
	require.NoError(t, err)
	assert.Empty(t, file.Errors, "the baseline accepts it")

	for manifest, allowed := range map[string]bool{
		edit(controllerRevision(2, deployment), "image: web", "image: other"): true,
		stored: true,
		edit(stored, "targetSize", "paused: true, targetSize"):      true,
		edit(stored, "targetSize", "batchPartition: 1, targetSize"): false,
	} {
		change.Apply = manifest
		verdict := ruletest.Judge(t, change)
		assert.Equal(t, allowed, verdict.Allowed, "%s: %v", manifest, verdict.Findings)
	}
}

func TestAdmissionOnlyRuleDoesNotBlockARollback(t *testing.T) {
	stored := appRollout(v1ToV2, ten, edit(planHooks, "name: b", "name: a"))
	back := edit(stored, v1ToV2, "sourceAppRevisionName: store-v2, targetAppRevisionName: store-v1")
	verdict := ruletest.Judge(t, update(stored, finished, back, live(deployment, "web-v2", 10)))
	assert.True(t, verdict.Allowed, "%v", verdict.Findings)
	assert.NotEmpty(t, ruletest.Findings(verdict, "vela-hook-repeated"))
}

func TestAFinishedRolloutOutlivesItsSource(t *testing.T) {
	stored := appRollout(v1ToV2, ten)
	verdict := ruletest.Judge(t, on(ruletest.Join(appRevision(2, deployment, "web"), stored+"status: {"+finished+"}"), stored))
	assert.True(t, verdict.Allowed)
	assert.Empty(t, verdict.Findings)
}

func TestWhatCannotBeSeenIsNotBlamed(t *testing.T) {
	for _, manifest := range []string{appRollout(v1ToV2, ten), standard("web-v2", ten), standard("web-v2", "targetSize: 4")} {
		verdict := ruletest.Judge(t, ruletest.Scenario{Offline: true, Apply: manifest})
		assert.Empty(t, verdict.Findings)
		assert.NotEmpty(t, verdict.NotChecked)
	}
}

func TestNeutralChecksSeeThePods(t *testing.T) {
	const restricted = "{apiVersion: v1, kind: Namespace, metadata: {name: shop, labels: {pod-security.kubernetes.io/enforce: restricted}}}"
	const quota = "{apiVersion: v1, kind: ResourceQuota, metadata: {name: few}, spec: {hard: {pods: 12}}, status: {used: {pods: 10}}}"
	state := ruletest.Join(cluster(deployment, 10), restricted, quota)
	verdict := ruletest.Judge(t, on(state, appRollout(v1ToV2, ten)))
	assert.Subset(t, ruletest.Broken(verdict), []string{"pod-security-violated", "quota-exceeded"})
}
