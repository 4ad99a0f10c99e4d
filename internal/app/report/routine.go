package report

import (
	"slices"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// isRoutine reports whether a plan fits on one line: that of a plain workload which
// runs to its end unattended, and of which nothing is to be explained.
func (o outlook) isRoutine(p *plan.Plan) bool {
	gated := slices.ContainsFunc(p.Steps, func(step plan.Step) bool { return len(step.Gates) > 0 })
	return p.Plain && !gated && !o.doubted[deployed{p.Object, p.Destination}] && !o.isBroken(p)
}

// setRoutineApart returns the routine plans in which something moves, and the plans that
// are not routine. The others are only counted: a new quota reaches every Deployment.
func (o outlook) setRoutineApart(all []plan.Plan, verbose bool) (routine, others []*plan.Plan) {
	for i := range all {
		switch p := &all[i]; {
		case verbose || !o.isRoutine(p):
			others = append(others, p)
		case p.Trigger != plan.TriggerNone || len(p.Changes) > 0:
			routine = append(routine, p)
		}
	}
	order := triggerOrder()
	slices.SortStableFunc(routine, func(a, b *plan.Plan) int { return slices.Index(order, a.Trigger) - slices.Index(order, b.Trigger) })
	return routine, others
}

// routineText follows the name and the outlook on a routine plan's line.
func routineText(p *plan.Plan) string {
	var pods string
	switch {
	case p.Trigger == plan.TriggerNone || p.Unsized:
	case p.Trigger == plan.TriggerInitial:
		pods = count(p.FinalReplicas, "pod")
	default:
		pods = "pods: " + podsText(p)
	}
	if text := joinPresent(" · ", changesText(p), pods); text != "" {
		return ": " + text
	}
	return ""
}

// planNoun names what the plans are of.
func planNoun(plans []*plan.Plan) string {
	switch {
	case !slices.ContainsFunc(plans, func(p *plan.Plan) bool { return p.Plain }):
		return "Rollout"
	case slices.ContainsFunc(plans, func(p *plan.Plan) bool { return p.Object.Kind != plans[0].Object.Kind }):
		return "workload"
	}
	return plans[0].Object.Kind
}
