package flagger

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// moves tells an operator's moves, on the Canary and on its target, from an edit.
func (r *release) moves() pipeline.Operation {
	if r.old == nil || r.editsCanary() {
		return pipeline.OperationEdit
	}
	moves := pauseOrResume(r.old.Suspend, r.Suspend)
	if r.Target.Old == r.Target.New {
		return moves
	}
	if r.target == nil || r.oldTarget == nil {
		return pipeline.OperationEdit
	}
	for _, edit := range r.settingEdits() {
		switch plan.FieldPath(edit.Field) {
		case replicasField:
		case "spec.paused":
			moves |= pauseOrResume(edit.Old == "true", edit.New == "true")
		default:
			return pipeline.OperationEdit
		}
	}
	switch {
	case r.templates.Same:
	case r.reverted || r.ranBefore():
		moves |= pipeline.OperationRollback
	case podspec.OnlyRestarts(awake(&r.oldTarget.Template), awake(&r.target.Template)):
		moves |= pipeline.OperationRestart
	default:
		return pipeline.OperationEdit
	}
	// An apply writes the manifest's count over Flagger's 0. Beside another move that is no
	// scale, or a limit on pods would block every rollback.
	if asked := r.targetAfter(); r.scalesTarget() && (moves == pipeline.OperationEdit || asked > 0 && asked != r.primaryBefore()) {
		moves |= pipeline.OperationScale
	}
	return moves
}

func (r *release) editsCanary() bool {
	if r.Old.Digest == r.New.Digest {
		return false
	}
	unsuspended := r.spec
	unsuspended.Suspend = r.old.Suspend
	return digest.JSON(&unsuspended) != r.Old.Digest
}

func pauseOrResume(was, is bool) pipeline.Operation {
	switch {
	case was == is:
		return pipeline.OperationEdit
	case is:
		return pipeline.OperationPause
	}
	return pipeline.OperationResume
}

// scalesTarget includes the node selector by which Flagger scales a DaemonSet.
func (r *release) scalesTarget() bool {
	return r.targetBefore() != r.targetAfter() || r.oldTarget.Template.Spec.NodeSelector[scaleToZero] != r.target.Template.Spec.NodeSelector[scaleToZero]
}

// ranBefore reports whether the target returns to one of its earlier revisions. Flagger
// runs the analysis all the same.
func (r *release) ranBefore() bool {
	if r.onNodes() {
		return workload.RevisionWith(r.Before, r.Target.Key, awake(&r.target.Template)) != nil
	}
	sets := workload.ReplicaSetsOf(r.Before, r.Target.Key)
	if len(sets) == 0 {
		return false
	}
	wanted := workload.TemplateDigest(&r.target.Template)
	return slices.ContainsFunc(sets, func(o *stores.Object) bool { return stores.ValueOf[workload.ReplicaSet](o).Template == wanted })
}

// settingEdits lists the edits to the target outside its template.
func (r *release) settingEdits() []plan.Edit {
	if set := stores.ValueOf[workload.DaemonSet](r.Target.New); set != nil {
		return podspec.Edits("spec", stores.ValueOf[workload.DaemonSet](r.Target.Old).Settings(), set.Settings())
	}
	return podspec.Edits("spec", stores.ValueOf[workload.Deployment](r.Target.Old).Settings(), stores.ValueOf[workload.Deployment](r.Target.New).Settings())
}

// describe adds to the plan what the change edits, and what only this state shows of the writes.
func (r *release) describe(p *plan.Plan) {
	p.Changes = podspec.Abridged(r.changes())
	for i, write := range p.Writes {
		if o, _ := r.After.Get(stores.KeyOf(write.Object)); write.Creates && o != nil && !ownedByCanary(o) {
			p.Writes[i] = plan.Write{Object: write.Object, Field: "spec"}
		}
	}
	for _, key := range r.configs.tracked {
		p.Writes = append(p.Writes, plan.Write{Object: plan.ObjectRef{APIVersion: "v1", Kind: key.Kind, Namespace: key.Namespace, Name: key.Name + primarySuffix}, Creates: true})
	}
	if r.AutoscalerRef != nil && p.Starts() && !p.Unsized {
		p.Notes = append(p.Notes, fmt.Sprintf("%s %s and its copy for the primary may move these counts", r.AutoscalerRef.Kind, r.AutoscalerRef.Name))
	}
}

// changes lists images first.
func (r *release) changes() (changes []plan.Edit) {
	var others []plan.Edit
	switch {
	case r.target == nil:
	case r.oldTarget == nil:
		changes = podspec.ImageEdits(&corev1.PodSpec{}, &r.target.Template.Spec)
	case r.oldTarget != r.target:
		changes = podspec.ImageEdits(&r.oldTarget.Template.Spec, &r.target.Template.Spec)
		others = slices.DeleteFunc(r.settingEdits(), func(edit plan.Edit) bool { return edit.Field == replicasField.String() })
		others = append(others, r.templates.Edits...)
		// The count in a live target is Flagger's, so the primary's is the one to compare with.
		if from, to := r.primaryBefore(), r.targetAfter(); !r.onNodes() && !r.initial && r.scalesTarget() && to > 0 && to != from {
			changes = append(changes, plan.Edit{Field: "replicas", Old: fmt.Sprint(from), New: fmt.Sprint(to)})
		}
	}
	for _, key := range r.configs.changed {
		changes = append(changes, plan.Edit{Field: core.ConfigMaps.Kind + " " + key.Name})
	}
	if r.old != nil && r.Old.Digest != r.New.Digest {
		for _, edit := range podspec.Edits("spec", &r.old.spec, &r.spec) {
			edit.Field = strings.TrimPrefix(edit.Field, "spec.") // which tells them from the target's
			changes = append(changes, edit)
		}
	}
	return append(changes, others...)
}
