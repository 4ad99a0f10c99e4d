package capacity_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// app is a Rollout that needs room for one more pod to be updated.
type app struct {
	name                 string
	replicas, cpu, image int
}

func (a app) YAML() string {
	return rollout{
		Name: a.name, Image: "web:" + strconv.Itoa(a.image), Replicas: a.replicas, Canary: "maxSurge: 1, maxUnavailable: 0",
		Container: fmt.Sprintf("resources: {requests: {cpu: %d}}", a.cpu),
	}.YAML()
}

func manifests(apps ...app) string {
	var all []string
	for _, a := range apps {
		all = append(all, a.YAML())
	}
	return ruletest.Join(all...)
}

// stalled returns the Rollouts that a quota gets denied.
func stalled(verdict *validation.Verdict) (names []string) {
	for _, f := range ruletest.Findings(verdict, "quota-exceeded") {
		if f.IsError() {
			names = append(names, f.Object.Name)
		}
	}
	return names
}

func TestOnlyRoomThatIsReallyFreedExcusesAShortfall(t *testing.T) {
	a, b, c := app{"a", 3, 4, 1}, app{"b", 3, 3, 1}, app{"c", 3, 1, 1}
	state, nextA := ruletest.Join(manifests(a, b, c), quota("24", "24")), app{"a", 3, 4, 2}
	for name, tc := range map[string]struct {
		apply, remove string
		stalled       []string
	}{
		"two updates":                                    {manifests(nextA, app{"b", 3, 3, 2}), "", []string{"a", "b"}},
		"a neighbour grows":                              {manifests(nextA, app{"b", 4, 3, 1}), "", []string{"a", "b"}},
		"a neighbour frees too little":                   {manifests(nextA), c.YAML(), []string{"a"}},
		"a neighbour is deleted":                         {manifests(nextA), b.YAML(), nil},
		"two neighbours free enough together":            {manifests(nextA, app{"b", 2, 3, 1}, app{"c", 2, 1, 1}), "", nil},
		"two move to smaller pods, and each awaits room": {manifests(app{"a", 3, 2, 1}, app{"b", 3, 1, 1}), "", []string{"a", "b"}},
		"one lets the next move to smaller pods":         {manifests(nextA, app{"b", 3, 1, 1}, app{"c", 2, 1, 1}), "", nil},
	} {
		verdict := ruletest.Judge(t, change{State: state, Apply: tc.apply, Delete: tc.remove})
		assert.Equal(t, tc.stalled, stalled(verdict), name)
		assert.NotEmpty(t, ruletest.Findings(verdict, "quota-exceeded"), name)
	}
}

func TestOnlyFewerReplicaSetsExcuseTheirCount(t *testing.T) {
	a, b := rollout{Name: "a"}, rollout{Name: "b"}
	tidy := b
	tidy.Spec = "revisionHistoryLimit: 2"
	state := ruletest.Join(a.YAML(), b.YAML(), ruletest.Object("v1", "ResourceQuota", "budget",
		"spec: {hard: {count/replicasets.apps: 12}}, status: {used: {count/replicasets.apps: 12}}"))
	assert.Equal(t, []string{"a", "b"}, stalled(ruletest.Judge(t, change{State: state, Apply: a.Next().YAML() + b.Next().YAML()})))
	assert.Empty(t, stalled(ruletest.Judge(t, change{State: state, Apply: a.Next().YAML() + tidy.YAML()})))
	assert.Empty(t, stalled(ruletest.Judge(t, change{State: state, Apply: a.Next().YAML(), Delete: b.YAML()})))
}

func TestAShortfallInDoubtHidesNoCertainOne(t *testing.T) {
	// The quota has not counted pods yet, and they come before requests.cpu.
	mixed := ruletest.Object("v1", "ResourceQuota", "budget", "spec: {hard: {pods: 4, requests.cpu: 4}}, status: {used: {requests.cpu: 4}}")
	verdict := ruletest.Judge(t, change{State: ruletest.Join(manifests(app{"a", 2, 1, 1}, app{"b", 2, 1, 1}), mixed), Apply: app{"a", 2, 1, 2}.YAML()})
	assert.Equal(t, []string{"a"}, stalled(verdict))
}

func TestMoreDemandNeverTurnsAnErrorIntoAWarning(outer *testing.T) {
	p := ruletest.Pipeline(outer)
	var denials int
	property.Check(outer, func(t *rapid.T) {
		between := func(least, most int, label string) int { return rapid.IntRange(least, most).Draw(t, label) }
		var stored, proposed []app
		var pods, cpu int
		for _, name := range []string{"a", "b", "c"} {
			a := app{name, between(1, 4, "replicas"), between(1, 3, "cpu"), 1}
			pods, cpu = pods+a.replicas, cpu+a.replicas*a.cpu
			stored = append(stored, a)
			proposed = append(proposed, app{name, max(a.replicas+between(-1, 1, "more replicas"), 1), max(a.cpu+between(-1, 1, "more cpu"), 1), between(1, 2, "image")})
		}
		used := rapid.SampledFrom([]string{fmt.Sprintf("pods: %d, requests.cpu: %d", pods, cpu), fmt.Sprintf("requests.cpu: %d", cpu), ""}).Draw(t, "counted")
		limit := ruletest.Object("v1", "ResourceQuota", "budget",
			fmt.Sprintf("spec: {hard: {pods: %d, requests.cpu: %d}}, status: {used: {%s}}", pods+between(0, 2, "spare pods"), cpu+between(0, 3, "spare cpu"), used))
		state := ruletest.State(outer, p, change{State: ruletest.Join(manifests(stored...), limit)})

		greedier := slices.Clone(proposed)
		switch a := &greedier[between(0, 2, "who")]; between(0, 2, "what") {
		case 0:
			a.replicas++
		case 1:
			// Going back to the stored size would call off an update, which is less demand.
			a.cpu += 2
		default:
			a.image = 2
		}
		before := stalled(ruletest.JudgeOn(outer, p, state, change{Apply: manifests(proposed...)}))
		require.Subset(t, stalled(ruletest.JudgeOn(outer, p, state, change{Apply: manifests(greedier...)})), before)
		denials += len(before)
	})
	assert.Greater(outer, denials, 20, "too few of the cases were denied to show anything")
}
