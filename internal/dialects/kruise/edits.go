package kruise

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var editDuringRelease = &validation.Rule{
	ID: "kruise-edit-during-release", Severity: validation.SeverityError, Class: validation.ClassSpec,
	Title: "The workload, the style, the routing and the number of steps must not change during a release",
	Why:   refused,
}

func (u *update) checkEditDuringRelease() {
	if u.old == nil || u.Old == u.New || u.old.status.Phase != phaseProgressing && u.old.status.Phase != phaseTerminating {
		return
	}
	r, before, after := u.rollout, &u.old.spec, &u.rollout.spec
	refuse := func(field plan.FieldPath, what string) {
		u.report.Add(editDuringRelease, field, "OpenKruise refuses a change of %s while a release is under way", what).
			Fix("finish the release or roll it back first")
	}
	switch {
	case before.WorkloadRef != after.WorkloadRef:
		refuse(r.workloadField(), "the workload")
	case before.writtenStyle() != after.writtenStyle():
		refuse(r.styleField(), "the style")
	case digest.JSON(release{TrafficRoutings: before.release().TrafficRoutings}) != digest.JSON(release{TrafficRoutings: after.release().TrafficRoutings}):
		refuse(after.releaseField().Child("trafficRoutings"), "the routing")
	case r.alpha == nil && len(before.release().Steps) != len(after.release().Steps):
		refuse(after.stepsField(), "the number of steps")
	}
}

// moves returns the operator's moves, if the change consists of nothing else.
func (u *update) moves() (moves pipeline.Operation) {
	if u.old == nil || u.editsRollout() || (u.was == nil) != (u.now == nil) {
		return pipeline.OperationEdit
	}
	switch was, is := u.old.spec.Strategy.Paused, u.rollout.spec.Strategy.Paused; {
	case is && !was:
		moves = pipeline.OperationPause
	case was && !is:
		moves = pipeline.OperationResume
	}
	if u.Target.Old == u.Target.New {
		return moves
	}
	switch {
	case u.editsPace(), u.templates.Same && u.asksForRelease():
		return pipeline.OperationEdit
	case u.templates.Same:
	case u.history.ranBefore:
		moves |= pipeline.OperationRollback
	case podspec.OnlyRestarts(&u.was.Template, &u.now.Template):
		moves |= pipeline.OperationRestart
	default:
		return pipeline.OperationEdit
	}
	if u.was.Pods() != u.now.Pods() {
		moves |= pipeline.OperationScale
	}
	return moves
}

// editsRollout reports whether more of the Rollout changes than its pause.
func (u *update) editsRollout() bool {
	if u.Old.Digest == u.New.Digest {
		return false
	}
	unpaused := u.rollout.spec
	unpaused.Strategy.Paused = u.old.spec.Strategy.Paused
	return digestOf(&unpaused, u.New.Annotations) != u.Old.Digest
}

// editsPace reports whether the owner changes the workload's update strategy. During a
// release that is the controller's, and a manifest only restates the owner's.
func (u *update) editsPace() bool {
	before := *u.was
	before.size = u.now.size
	return !u.midway && before.ownPace() != u.now.ownPace()
}

// changes lists what the change edits, images first.
func (u *update) changes() (edits []plan.Edit) {
	if u.old != nil && u.Old.Digest != u.New.Digest {
		before, after := &u.old.spec, &u.rollout.spec
		if edits = podspec.Edits("spec", before, after); before.Strategy.Canary != nil && after.Strategy.Canary != nil {
			// Edits passes over what a canary embeds.
			edits = append(edits, podspec.Edits("spec.strategy.canary", &before.Strategy.Canary.release, &after.Strategy.Canary.release)...)
		}
	}
	switch {
	case u.now == nil || u.Target.Old == u.Target.New:
		return podspec.Abridged(edits)
	case u.was == nil:
		return podspec.Abridged(append(podspec.ImageEdits(&corev1.PodSpec{}, &u.now.Template.Spec), edits...))
	}
	if before, after := u.was.Pods(), u.now.Pods(); before != after {
		edits = append(edits, plan.Edit{Field: "replicas", Old: strconv.FormatInt(before, 10), New: strconv.FormatInt(after, 10)})
	}
	if before, after := u.was.Annotations[rolloutIDAnnotation], u.now.Annotations[rolloutIDAnnotation]; before != after {
		edits = append(edits, plan.Edit{Field: "rollout id", Old: redact.Word(before), New: redact.Word(after)})
	}
	if !u.templates.Same {
		edits = slices.Concat(podspec.ImageEdits(&u.was.Template.Spec, &u.now.Template.Spec), edits, u.templates.Edits)
	}
	return podspec.Abridged(edits)
}
