package planner

import (
	"encoding/json"
	"math"
	"strconv"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/intstr"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/release"
	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

func drawLimit(t *rapid.T, label string) *intstr.IntOrString {
	if rapid.Bool().Draw(t, label+" is a percentage") {
		return new(intstr.FromString(strconv.Itoa(rapid.IntRange(0, 100).Draw(t, label)) + "%"))
	}
	return new(intstr.FromInt(rapid.IntRange(0, 5).Draw(t, label)))
}

func drawCanary(t *rapid.T, routed bool) *v1alpha1.CanaryStrategy {
	canary := &v1alpha1.CanaryStrategy{MaxSurge: drawLimit(t, "surge"), MaxUnavailable: drawLimit(t, "unavailable")}
	kinds := 2
	if routed {
		kinds = 4
		canary.StableService, canary.CanaryService = "stable", "canary"
		withRouter(canary)
		canary.DynamicStableScale = rapid.Bool().Draw(t, "dynamic")
		canary.MinPodsPerReplicaSet = rapid.Ptr(rapid.Int32Range(0, 4), true).Draw(t, "min pods")
	}
	for range rapid.IntRange(0, 6).Draw(t, "steps") {
		value := rapid.Int32Range(0, 100).Draw(t, "value")
		canary.Steps = append(canary.Steps, []v1alpha1.CanaryStep{
			{SetWeight: &value}, {Pause: &v1alpha1.RolloutPause{}},
			{SetCanaryScale: &v1alpha1.SetCanaryScale{Weight: &value}}, {SetCanaryScale: &v1alpha1.SetCanaryScale{Replicas: &value}},
		}[rapid.IntRange(0, kinds-1).Draw(t, "kind")])
	}
	return canary
}

func drawRollout(t *rapid.T) *v1alpha1.Rollout {
	replicas := rapid.OneOf(rapid.Int32Range(0, 40), rapid.Int32Range(0, math.MaxInt32), rapid.Just[int32](math.MaxInt32))
	ro := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Replicas: new(replicas.Draw(t, "replicas"))}}
	if kind := rapid.IntRange(0, 4).Draw(t, "strategy"); kind < 4 {
		ro.Spec.Strategy.Canary = drawCanary(t, kind >= 2)
		return ro
	}
	ro.Spec.Strategy.BlueGreen = &v1alpha1.BlueGreenStrategy{
		ActiveService: "active", PreviewService: "preview",
		AutoPromotionEnabled: rapid.Ptr(rapid.Bool(), true).Draw(t, "automatic"),
		PreviewReplicaCount:  rapid.Ptr(rapid.Int32Range(0, 50), true).Draw(t, "preview"),
	}
	return ro
}

// midUpdate is a Rollout with three revisions of any size, given a fourth template.
func midUpdate(t *rapid.T, s strategy, most int64) *start {
	from := healthy(s, 0, false)
	from.sets = from.sets[:1]
	for range 3 {
		size := rapid.Int64Range(0, most).Draw(t, "size")
		from.sets = append(from.sets, replicaSet{size: size, ready: size, sizedFor: s.replicas})
	}
	from.current = 2
	return from
}

func requireConsistent(t require.TestingT, p *plan.Plan) {
	require.LessOrEqual(t, int64(0), p.LowestPods)
	require.LessOrEqual(t, p.LowestPods, p.FinalReplicas)
	require.LessOrEqual(t, max(p.StartPods, p.FinalReplicas), p.PeakPods)
	require.LessOrEqual(t, int64(0), p.MinDurationSeconds)
	for _, step := range p.Steps {
		require.LessOrEqual(t, int64(0), min(step.StableReplicas, step.CanaryReplicas, step.OtherReplicas))
		require.LessOrEqual(t, step.Pods(), step.PeakPods, step.Action)
		require.LessOrEqual(t, step.PeakCanaryReplicas, step.PeakPods)
	}
}

func TestFullUpdateRunsEveryStepAndEndsAtReplicas(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		ro := drawRollout(t)
		s, _ := newStrategy(ro, replicasOf(ro), release.Of("1.9"))
		p := Full(ro, release.Of("1.9"))

		requireConsistent(t, p)
		require.Equal(t, plan.TriggerUpdate, p.Trigger)
		require.Equal(t, s.restingSize(), p.FinalReplicas)
		require.Empty(t, p.Notes)
		var peak int64
		for i, step := range p.Steps {
			peak = max(peak, step.PeakPods)
			if i < len(s.stages) {
				require.Equal(t, &i, step.Index)
			}
			if step.CanaryReplicas == 0 && s.routed && step.Index != nil {
				require.Zero(t, *step.CanaryWeight, "traffic to a canary without pods")
			}
		}
		require.Equal(t, peak, p.PeakPods)
		if s.canary != nil && !s.routed {
			require.LessOrEqual(t, p.PeakPods, s.ceiling)
			require.GreaterOrEqual(t, p.LowestPods, s.floor)
		}
	})
}

func TestUpdateEndsAtReplicasFromAnyStart(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		ro := drawRollout(t)
		s, _ := newStrategy(ro, replicasOf(ro), release.Of("1.9"))
		run := play(ro, midUpdate(t, s, s.replicas))

		requireConsistent(t, run.plan)
		require.False(t, run.stalls())
		require.Equal(t, s.restingSize(), run.sets[run.next].size)
	})
}

func TestJumpingEqualsPlayingEveryWave(t *testing.T) {
	property.Check(t, func(t *rapid.T) {
		ro := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{MinReadySeconds: 1}} // so that the duration counts waves
		canary := drawCanary(t, false)
		ro.Spec.Strategy.Canary = canary
		if rapid.IntRange(0, 3).Draw(t, "threshold") == 0 {
			canary.ReplicaProgressThreshold = &v1alpha1.ReplicaProgressThreshold{
				Type:  rapid.SampledFrom([]v1alpha1.ProgressType{v1alpha1.ProgressTypePercentage, v1alpha1.ProgressTypePods}).Draw(t, "type"),
				Value: rapid.Int32Range(0, 100).Draw(t, "value"),
			}
		}
		s, _ := newStrategy(ro, rapid.Int64Range(100, 700).Draw(t, "replicas"), release.Of("1.9"))
		jumping := midUpdate(t, s, s.replicas)
		waveByWave := *jumping
		waveByWave.sets = append([]replicaSet(nil), jumping.sets...)
		waveByWave.playEveryWave, waveByWave.passesLeft = true, math.MaxInt32

		require.Equal(t, play(ro, &waveByWave).plan, play(ro, jumping).plan)
	})
}

func TestLargestReplicaCount(t *testing.T) {
	const most = int64(math.MaxInt32)
	ro := &v1alpha1.Rollout{Spec: v1alpha1.RolloutSpec{Replicas: new(int32(most)), MinReadySeconds: 1}}
	ro.Spec.Strategy.Canary = &v1alpha1.CanaryStrategy{
		MaxSurge: new(intstr.FromInt(1)), MaxUnavailable: new(intstr.FromInt(0)),
		Steps: []v1alpha1.CanaryStep{{SetWeight: new(int32(50))}},
	}
	p := Full(ro, release.Of("1.9"))
	require.Equal(t, []int64{most + 1, most, most}, []int64{p.PeakPods, p.LowestPods, p.FinalReplicas})
	require.Equal(t, []int64{1 << 30, 1 << 30}, []int64{p.Steps[0].StableReplicas, p.Steps[0].CanaryReplicas})
	require.Equal(t, most, p.MinDurationSeconds, "one pod a wave")

	withRouter(ro.Spec.Strategy.Canary)
	require.Equal(t, 2*most, Full(ro, release.Of("1.9")).PeakPods)
}

// predict judges two Rollouts in a cluster that holds nothing else.
func predict(old, ro *v1alpha1.Rollout) *history {
	object, empty := &stores.Object{}, stores.NewStore().Snapshot()
	return newHistory(old, ro, &pipeline.Change{Old: object, New: object, Before: empty, After: empty})
}

// FuzzPlan feeds the planner specs and statuses that no API server would accept.
func FuzzPlan(f *testing.F) {
	seeds := []string{
		`{"spec":{"replicas":2147483647,"minReadySeconds":2147483647,"strategy":{"canary":{"maxSurge":1,"maxUnavailable":0,"steps":[{"setWeight":99},{"setWeight":1},{"pause":{"duration":"1h"}}]}}}}`,
		`{"spec":{"replicas":-3,"strategy":{"canary":{"maxSurge":"x","maxUnavailable":-1,"steps":[{},{"setWeight":-5}]}}}}`,
		`{"spec":{"replicas":9,"strategy":{"canary":{"maxSurge":-2,"replicaProgressThreshold":{"type":"Pods","value":3},"steps":[{"setWeight":500}]}}}}`,
		`{"spec":{"replicas":7,"strategy":{"canary":{"dynamicStableScale":true,"trafficRouting":{"istio":{},"maxTrafficWeight":1000},"steps":[{"setWeight":300},{"setCanaryScale":{"replicas":2}},{"setHeaderRoute":{"name":"a","match":[{}]}},{"experiment":{"templates":[{}]}}]}}},` +
			`"status":{"abort":true,"stableRS":"a","currentPodHash":"b","currentStepIndex":9,"replicas":9,"updatedReplicas":4,"canary":{"weights":{"canary":{"weight":300,"podTemplateHash":"b"},"stable":{"weight":700}}}}}`,
		`{"spec":{"paused":true,"rollbackWindow":{"revisions":1},"strategy":{"blueGreen":{"previewReplicaCount":3,"scaleDownDelaySeconds":0,"postPromotionAnalysis":{}}}},"status":{"promoteFull":true,"stableRS":"a","currentPodHash":"b","blueGreen":{"activeSelector":"b"}}}`,
		`{"spec":{"template":{"metadata":{"labels":{"a":"b"}},"spec":{"containers":[{"name":"a","image":"b","resources":{"limits":{"cpu":"1"}}}]}},"strategy":{"canary":{},"blueGreen":{}}}}`,
	}
	for _, old := range seeds {
		for _, proposed := range seeds {
			f.Add(old, proposed)
		}
	}
	f.Fuzz(func(t *testing.T, oldJSON, proposedJSON string) {
		var old, ro v1alpha1.Rollout
		if json.Unmarshal([]byte(oldJSON), &old) != nil || json.Unmarshal([]byte(proposedJSON), &ro) != nil {
			return
		}
		from := predict(&old, &ro)
		from.operation()
		require.LessOrEqual(t, len(from.changes()), 21, "twenty edits, and the count of the others")
		if s, ok := newStrategy(&ro, from.replicas, release.Of("1.9")); ok {
			requireConsistent(t, Full(&ro, release.Of("1.9")))
			requireConsistent(t, play(&ro, from.start(s)).plan)
		}
	})
}
