package kubevela

import (
	"fmt"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// mostStepsListed keeps a plan to about 200 kB. One short line of YAML can ask for
// a hundred times as many batches, and every plan is held in memory and published.
const mostStepsListed = 1000

// upgradeMode takes a workload of unknown kind for a Deployment.
func (s *sides) upgradeMode() mode {
	if c := s.target.component; c != nil && c.workloadKind() != nil && c.workloadKind() != workload.Deployments {
		return inPlace
	}
	return replacing
}

// plan lays out the batches from first on. They must fit the movement.
func (r *rollout) plan(m movement, batches []batch, first int, s *sides) *plan.Plan {
	after := m.settle(batches)
	before, startPods := m.start(), m.from
	if first > 0 {
		before = after[first-1]
		startPods = before.source + before.target
	}
	p := &plan.Plan{
		Strategy: plan.StrategyBatches, Trigger: plan.TriggerUpdate,
		StartPods: startPods, PeakPods: startPods, LowestPods: startPods, FinalReplicas: m.to,
		Steps: make([]plan.Step, 0, min(len(batches)-first, mostStepsListed)), Writes: s.writes(),
	}
	for i := first; i < len(batches); i++ {
		peak, lowest := r.peakAndLowest(m, before, after[i], &batches[i])
		if len(p.Steps) < mostStepsListed {
			p.Steps = append(p.Steps, plan.Step{
				Index: new(i), Action: m.action(before, after[i]),
				StableReplicas: after[i].source, CanaryReplicas: after[i].target, PeakPods: peak,
				PeakCanaryReplicas: max(before.target, after[i].target),
				Gates:              r.gates(batches, i),
			})
		}
		p.PeakPods, p.LowestPods, before = max(p.PeakPods, peak), min(p.LowestPods, lowest), after[i]
	}
	if unlisted := len(batches) - first - len(p.Steps); unlisted > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("%d more batches are not listed; the totals cover them", unlisted))
	}
	if r.spec.Plan.Paused {
		p.Notes = append(p.Notes, "paused: no batch moves until spec.rolloutPlan.paused is false")
	}
	if extra := m.start().target; m.mode == replacing && first == 0 && extra > 0 {
		p.Notes = append(p.Notes, fmt.Sprintf("the target starts with %d pods, by which targetSize exceeds the source", extra))
	}
	if m.mode == inPlace {
		p.Notes = append(p.Notes, "pods are updated in place; the workload's own update strategy may take down more than one at a time")
	}
	return p
}

// peakAndLowest returns the most pods, and the fewest that serve, during one batch.
func (r *rollout) peakAndLowest(m movement, before, after sizes, b *batch) (peak, lowest int64) {
	moved := after.target - before.target
	switch {
	case m.mode == scaling:
		return max(before.target, after.target), min(before.target, after.target)
	case m.mode == inPlace:
		return m.to, m.to - min(moved, 1)
	case r.spec.Plan.Strategy == decreaseFirst:
		return m.to, m.to - moved
	}
	// The source shrinks once all but maxUnavailable of the target's pods are ready.
	var unready int64
	if b.MaxUnavailable != nil {
		unready, _ = amount(*b.MaxUnavailable, m.to)
	}
	return m.to + moved, m.to - min(unready, after.target)
}

func (m movement) action(before, after sizes) string {
	if m.mode == scaling {
		return fmt.Sprintf("scale to %d", after.target)
	}
	return fmt.Sprintf("upgrade %d of %d", after.target-before.target, m.to)
}

func (r *rollout) gates(batches []batch, i int) (gates []plan.Gate) {
	add := func(hooks []hook, hookType string) {
		for _, h := range hooks {
			if h.Type == hookType {
				gates = append(gates, plan.Gate{Kind: plan.GateHook, Name: h.Name})
			}
		}
	}
	p := &r.spec.Plan
	if i == 0 {
		add(p.Hooks, hookInitialize)
	}
	add(batches[i].Hooks, hookPreBatch)
	add(batches[i].Hooks, hookPostBatch)
	if i == len(batches)-1 {
		add(p.Hooks, hookFinalize)
	} else if p.BatchPartition != nil && int(*p.BatchPartition) == i {
		gates = append(gates, plan.Gate{Kind: plan.GatePartition})
	}
	return gates
}

func (s *sides) writes() (all []plan.Write) {
	for _, side := range s.both() {
		if side.component == nil {
			continue
		}
		key, named := side.component.workloadKey(side.key.Namespace)
		if !named {
			continue
		}
		kind := side.component.workloadKind()
		object := plan.ObjectRef{APIVersion: kind.Group + "/" + kind.Versions[0], Kind: key.Kind, Namespace: key.Namespace, Name: key.Name}
		// KubeVela makes these from its revisions, so they are not the user's.
		if len(all) == 0 || all[0].Object != object {
			all = append(all, plan.Write{Object: object, Creates: true})
		}
	}
	return all
}
