package planner

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// operation tells an operator's moves from an edit.
func (h *history) operation() (moves pipeline.Operation) {
	if h.old == nil || !h.templates.Same && h.match < 0 || len(h.edited) > 0 {
		return pipeline.OperationEdit
	}
	made := func(move pipeline.Operation, is bool) {
		if is {
			moves |= move
		}
	}
	before, after := &h.old.Spec, &h.ro.Spec
	made(pipeline.OperationPause, after.Paused && !before.Paused)
	made(pipeline.OperationResume, before.Paused && !after.Paused)
	made(pipeline.OperationAbort, h.ro.Status.Abort && !h.old.Status.Abort)
	made(pipeline.OperationRollback, !h.templates.Same)
	made(pipeline.OperationRestart, !before.RestartAt.Equal(after.RestartAt))
	made(pipeline.OperationScale, replicasOf(h.old) != replicasOf(h.ro))
	return moves
}

// settings returns a spec without the fields that an operator's moves touch.
func settings(ro *v1alpha1.Rollout) *v1alpha1.RolloutSpec {
	spec := ro.Spec
	spec.Template, spec.Replicas, spec.RestartAt, spec.Paused = corev1.PodTemplateSpec{}, nil, nil, false
	spec.TemplateResolvedFromRef, spec.SelectorResolvedFromRef = false, false
	return &spec
}

// editedSettings lists the fields outside the template that differ.
func editedSettings(old, ro *v1alpha1.Rollout) []plan.Edit {
	if old == ro {
		return nil
	}
	before, after := settings(old), settings(ro)
	// The generated encoder is several times faster than any comparison by reflection.
	a, errA := before.Marshal()
	b, errB := after.Marshal()
	if errA == nil && errB == nil && bytes.Equal(a, b) {
		return nil
	}
	return podspec.Edits("spec", before, after)
}

// changes lists what the change edits, images first.
func (h *history) changes() []plan.Edit {
	if h.old == nil {
		return podspec.ImageEdits(&corev1.PodSpec{}, &h.ro.Spec.Template.Spec)
	}
	var changes []plan.Edit
	before, after := &h.old.Spec, &h.ro.Spec
	if !h.templates.Same {
		changes = podspec.ImageEdits(&before.Template.Spec, &after.Template.Spec)
	}
	if from, to := replicasOf(h.old), replicasOf(h.ro); from != to {
		changes = append(changes, plan.Edit{Field: "replicas", Old: strconv.FormatInt(from, 10), New: strconv.FormatInt(to, 10)})
	}
	if before.Paused != after.Paused {
		changes = append(changes, plan.Edit{Field: "paused", Old: strconv.FormatBool(before.Paused), New: strconv.FormatBool(after.Paused)})
	}
	if !before.RestartAt.Equal(after.RestartAt) {
		changes = append(changes, plan.Edit{Field: "restartAt"})
	}
	changes = append(changes, h.settingChanges()...)
	if !h.templates.Same {
		changes = append(changes, h.templates.Edits...)
	}
	return podspec.Abridged(changes)
}

// settingChanges lists the edits outside the template, with those of the steps as one
// entry unless they change a single field.
func (h *history) settingChanges() []plan.Edit {
	const stepsPath = "spec.strategy.canary.steps"
	var changes, steps []plan.Edit
	for _, edit := range h.edited {
		if plan.FieldPath(edit.Field).Within(stepsPath) {
			steps = append(steps, edit)
		} else {
			changes = append(changes, edit)
		}
	}
	if len(steps) > 1 || len(steps) == 1 && steps[0].Field == stepsPath {
		steps = []plan.Edit{{Field: "steps", Old: summary(h.old), New: summary(h.ro)}}
		if steps[0].Old == steps[0].New {
			steps[0].Old, steps[0].New = "", ""
		}
	}
	return append(steps, changes...)
}

// summary is a canary's steps in a few words, such as "6 steps, weights 20 50 80".
func summary(ro *v1alpha1.Rollout) string {
	const maxWeights = 12
	steps := ro.Spec.Strategy.Canary.Steps
	text, weights := strconv.Itoa(len(steps))+" steps", []string(nil)
	if len(steps) == 1 {
		text = "1 step"
	}
	for i := range steps {
		if weight := steps[i].SetWeight; weight != nil {
			weights = append(weights, strconv.Itoa(int(*weight)))
		}
	}
	if len(weights) == 0 || len(weights) > maxWeights {
		return text
	}
	return text + ", weights " + strings.Join(weights, " ")
}
