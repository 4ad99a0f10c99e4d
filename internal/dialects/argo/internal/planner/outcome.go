package planner

import (
	"fmt"
	"math"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// outcome is a machine that has run, and the plan made from its trace.
type outcome struct {
	*start
	before    status
	wasWindow bool // inWindow at the start; promotion ends it
	ro        *v1alpha1.Rollout
	plan      *plan.Plan
}

func play(ro *v1alpha1.Rollout, from *start) outcome {
	o := outcome{start: from, before: from.status, wasWindow: from.inWindow, ro: ro}
	o.plan = &plan.Plan{
		Strategy:        plan.StrategyCanary,
		DeadlineSeconds: new(count(ro.Spec.ProgressDeadlineSeconds, defaultDeadlineSeconds)),
	}
	if o.blueGreen != nil {
		o.plan.Strategy = plan.StrategyBlueGreen
	}
	if o.steered {
		o.plan.MaxWeight = o.maxWeight
	}
	o.plan.StartPods, o.plan.LowestPods = o.totals()

	o.run()

	o.plan.FinalReplicas, _ = o.totals()
	for _, at := range o.trace.moments {
		o.plan.PeakPods = max(o.plan.PeakPods, at.peak)
		o.plan.LowestPods = min(o.plan.LowestPods, at.lowest)
	}
	o.plan.Trigger = o.trigger()
	o.addSteps()
	for i := range o.plan.Steps { // these count an experiment's pods, which the machine knows nothing of
		o.plan.PeakPods = max(o.plan.PeakPods, o.plan.Steps[i].PeakPods)
	}
	o.addNotes()
	return o
}

func (o *outcome) trigger() plan.Trigger {
	newTemplate := o.current != o.before.current
	switch {
	case o.before.stable == noSet:
		return plan.TriggerInitial
	case newTemplate && (o.next == o.before.stable || o.wasWindow || o.trace.skippedPreview):
		return plan.TriggerRollback
	case newTemplate, o.startsOver():
		return plan.TriggerUpdate
	case o.rescaled:
		return plan.TriggerScale
	}
	return plan.TriggerNone
}

// startsOver reports whether an unfinished update goes back to its first step.
func (o *outcome) startsOver() bool {
	unfinished := o.before.stable != o.before.current && o.before.current == o.next
	return unfinished && (o.retried || o.before.stepsChanged && !o.stepsChanged)
}

// resumes reports whether the plan carries on with an update that is under way.
func (o *outcome) resumes() bool {
	return o.before.stable != noSet && o.before.stable != o.next && o.before.current == o.next && !o.startsOver()
}

// stalls reports whether the controller stops short of promotion with nothing holding it.
func (o *outcome) stalls() bool { return o.passesLeft <= 0 || o.updating() && !o.aborted && !o.paused }

func (o *outcome) addNotes() {
	note := func(format string, args ...any) { o.plan.Notes = append(o.plan.Notes, fmt.Sprintf(format, args...)) }
	switch {
	case o.before.stable == noSet:
		note("A first deploy skips the steps; they run from the next update.")
	case o.plan.Trigger == plan.TriggerRollback && o.next == o.before.stable && o.trace.moments[0].kind == atStep:
		note("The active Service has already left the stable revision, so the way back goes through a preview.")
	case o.plan.Trigger == plan.TriggerRollback && o.next == o.before.stable:
		note("This is the stable revision's template, so the steps are skipped.")
	case o.wasWindow && !o.trace.stuckInWindow:
		note("This revision is inside rollbackWindow, so the steps are skipped.")
	case o.trace.skippedPreview:
		note("This revision's pods are still running, so the preview is skipped.")
	case o.aborted:
		note("The update stays aborted until the template changes or it is retried.")
	case o.startsOver() && !o.retried:
		note("The steps changed during an update, so it starts over.")
	case o.resumes() && o.canary != nil && o.before.index < len(o.stages):
		note("An update is under way and goes on from step %d.", o.before.index)
	case o.resumes():
		note("An update is under way and goes on.")
	case o.before.current != o.current && o.before.current != o.before.stable:
		note("This replaces an update that has not finished.")
	}
	if o.paused {
		note("spec.paused is set, so the plan ends where the controller waits to be resumed.")
	}
	if o.stalls() {
		note("The controller gets no further than this.")
	}
}

// wait adds to the shortest duration, which stops at the largest number it can hold.
func (o *outcome) wait(seconds, times int64) {
	if seconds <= 0 || times <= 0 {
		return
	}
	if total := &o.plan.MinDurationSeconds; times > (math.MaxInt64-*total)/seconds {
		*total = math.MaxInt64
	} else {
		*total += seconds * times
	}
}
