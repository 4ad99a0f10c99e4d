package kruise

import (
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var (
	releaseAbandoned = &validation.Rule{
		ID: "kruise-release-abandoned", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A Rollout should not be deleted or disabled during a release",
		Why:   "That is no abort. The controller hands the workload back, which then updates every pod to the new version.",
	}
	rollbackWaits = &validation.Rule{
		ID: "kruise-rollback-waits", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A Rollout should not stay paused through a rollback",
		Why:   "A paused Rollout does not look at its workload, so the new pods keep their traffic.",
	}
)

const pausedField plan.FieldPath = "spec.strategy.paused"

// begun reports whether the release has made its BatchRelease, which moves the pods.
func (u *update) begun() bool {
	p := u.progress
	return p.CurrentStepIndex > 1 || p.CurrentStepState != "" && p.CurrentStepState != stepNotBegun
}

// returns reports whether the workload asks for the stable template again.
func (u *update) returns() bool {
	return u.midway && u.history.isStable && (!u.templates.Same || u.history.old() > 0)
}

// currentStep returns the step that the release is at, as the old Rollout has it.
func (u *update) currentStep() (index int, current step) {
	steps := u.old.spec.release().Steps
	if index = max(int(u.progress.CurrentStepIndex), 1) - 1; index < len(steps) {
		current = steps[index]
	}
	return index, current
}

// goOn follows a change during a release, in the order in which the controller tells them apart.
func (u *update) goOn(c *course) {
	if _, current := u.currentStep(); c.spec.style() == styleBlueGreen {
		c.resize(u.was.size, func(size int64) int64 { return min(current.pods(size), size) }, true)
	} else {
		c.resize(u.was.size, u.ownSurge, false)
	}
	if !u.templates.Same && !u.history.complete {
		u.report.NotChecked(u.rollout.workloadField(), "whether %s returns to its stable template, which would cancel the release: the state does not hold its revisions", u.now.Key)
	}
	switch {
	case c.spec.Disabled:
		u.abandon(c, "spec.disabled", "disabling")
	case u.losesLabel():
		u.skip(c, labelLost(u.now))
	case u.restoresMinReady():
		u.skip(c, &bypassed{"spec.minReadySeconds", "it resets the minReadySeconds by which a blue-green release keeps the old pods", "leave minReadySeconds out of the manifest"})
	case u.returns() && !u.rollsBackInBatches():
		u.cancel(c)
	case c.spec.style() == styleBlueGreen && c.pods.abandoned > 0 && c.pods.updated == 0:
		u.report.Add(releaseStalls, u.rollout.workloadField(), "%s gets a third pod template during a blue-green release, at which the controller stops", u.now.Key).
			Related(u.now.Key, templateField).Fix("finish the release or roll it back first")
		c.hold("stalled")
	case !u.templates.Same && (c.spec.style() != styleBlueGreen || c.pods.updated == 0):
		u.restart(c)
	default:
		u.resume(c)
	}
}

func (u *update) cancel(c *course) {
	// Before the first new pod there is nothing to take back.
	if c.pods.all() > c.pods.updated {
		c.Trigger = plan.TriggerRollback
	}
	if c.spec.Strategy.Paused && u.old.spec.Strategy.Paused {
		u.report.Add(rollbackWaits, pausedField, "the Rollout is paused, so the rollback of %s does not begin", u.now.Key).
			Related(u.now.Key, templateField).Fix("set paused to false in the same change").Urgent()
		c.hold(pausedGate)
		return
	}
	c.rollBack()
}

func (u *update) rollsBackInBatches() bool {
	return u.object.Annotations[batchRollbackAnnotation] == "true" && u.rollout.spec.routing() == nil &&
		!u.now.isDeployment() && u.now.Kind != workload.AdvancedDaemonSets
}

func (u *update) restart(c *course) {
	c.Trigger = plan.TriggerUpdate
	if u.returns() {
		c.exempt = c.pods.updated
		c.note("the rollback runs through the steps, as %s asks", batchRollbackAnnotation)
	} else {
		c.note("the release under way starts over with the new template")
	}
	if !c.spec.Strategy.Paused {
		c.pods.extra = 0 // its Deployment goes with the old BatchRelease
	}
	c.start()
}

func (u *update) resume(c *course) {
	if c.spec.Strategy.Paused {
		c.hold(pausedGate)
		c.held = true
		return
	}
	if !u.begun() && u.old.spec.Strategy.Paused {
		c.Trigger = plan.TriggerUpdate
	}
	first := u.nextStep()
	c.runFrom(first)
	// Part of the current step's wait is over, and perhaps all of it.
	if index, _ := u.currentStep(); u.begun() && first == index && first < len(c.spec.release().Steps) {
		for _, gate := range c.spec.gates(first) {
			c.MinDurationSeconds -= gate.Seconds
		}
	}
}

// nextStep returns the first step that is still to settle. After an edit, the controller
// looks for one with at least the pods that it has asked for: the current one, or else
// the first. If none has, it takes the last that it tried.
func (u *update) nextStep() int {
	index, current := u.currentStep()
	steps := u.rollout.spec.release().Steps
	switch state := u.progress.CurrentStepState; {
	case !u.begun():
		return 0
	case state == stepsAllDone:
		return len(steps)
	case state == stepApproved:
		return index + 1
	}
	enough := func(i int) bool { return steps[i].pods(u.now.size) >= current.pods(u.now.size) }
	if index < len(steps) && enough(index) {
		return index
	}
	tried := 0
	for i := range steps {
		if i == index {
			continue
		}
		if tried = i; enough(i) {
			break
		}
	}
	return tried
}

// abandon is what deleting or disabling the Rollout does to a release.
func (u *update) abandon(c *course, field plan.FieldPath, doing string) {
	c.Routers, c.MaxWeight, c.Writes = nil, 0, nil
	if !u.begun() {
		u.report.Add(releaseAbandoned, field, "%s the Rollout before its first step leaves %s held, with its new pod template waiting", doing, u.now.Key).
			Related(u.now.Key, "").Fix("restore the old template first; resuming the %s by hand updates every pod", u.now.Key.Kind)
		c.hold(manualGate)
		return
	}
	if !u.returns() {
		u.report.Add(releaseAbandoned, field, "%s the Rollout during a release promotes the new version to every pod of %s", doing, u.now.Key).
			Related(u.now.Key, "").Fix("to abort, restore the old pod template first; otherwise let the release finish")
		if !u.templates.Same {
			c.Trigger = plan.TriggerUpdate
		}
	}
	pace := u.now.promotionPace(c.spec.style())
	if c.pods.extra > 0 {
		// The extra Deployment goes without waiting for the promotion.
		c.LowestPods = min(c.LowestPods, pace.Lowest(u.now.size))
	}
	c.finish("promote", pace)
}

// deleted plans only the end of a release. A workload that the same change edits has a
// plan of its own again.
func (u *update) deleted() pipeline.Prediction {
	if !u.midway {
		return pipeline.Prediction{}
	}
	c := newCourse(u.object, u.now, u.history.pods, u.history.all())
	c.Trigger = plan.TriggerNone
	u.abandon(c, "", "deleting")
	if u.Target.Old != u.Target.New {
		return pipeline.Prediction{}
	}
	return pipeline.Prediction{Plan: c.Plan}
}

// checkPartitions reports a count that follows a percentage. Whether that stalls depends on
// the number of pods, so it denies only an edit that runs into it.
func (u *update) checkPartitions(c *course, moves pipeline.Operation) {
	s := c.spec
	if s.Disabled || s.style() != stylePartition || !u.now.isDeployment() {
		return
	}
	steps, runs := s.release().Steps, c.ranSteps || c.held
	stuck := stuckStep(steps, 0, step{}, u.now, 0)
	if u.midway && u.templates.Same && u.begun() {
		_, current := u.currentStep()
		stuck = stuckStep(steps, u.nextStep(), current, u.now, u.history.updated)
	} else if runs && u.templates.Same && !u.midway {
		return // every pod has the template already
	}
	if stuck < 0 {
		return
	}
	finding := u.report.Add(releaseStalls, u.rollout.replicasField(stuck), "a release stalls at this step: after a percentage the controller ignores a count, and waits for its pods all the same").
		Fix("write all later steps as percentages, or all earlier ones as counts")
	if !runs || moves != pipeline.OperationEdit {
		finding.WarningUntilRelease()
	}
}
