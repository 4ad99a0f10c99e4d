package native

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kinds/autoscaler"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// release is a change to a workload, in the terms that all three kinds share.
type release struct {
	*pipeline.Change
	report *pipeline.Report
	// old is nil if the workload is created, or cannot be seen.
	old, now  *workload.Common
	templates podspec.Comparison
	// from and to are the counts asked for before and after, once an autoscaler has had
	// its say. A workload that cannot be seen is taken to run at its new count.
	from, to   int64
	autoscaler *autoscaler.Autoscaler
}

func newRelease(change *pipeline.Change, report *pipeline.Report) *release {
	r := &release{Change: change, report: report, old: workload.Of(change.Old), now: workload.Of(change.New), to: workload.Size(change.New)}
	scalable := change.New.Kind != workload.DaemonSets
	if r.old != nil {
		r.templates, r.from = podspec.Compare(templateField, &r.old.Template, &r.now.Template), workload.Size(change.Old)
		// A manifest has the count that was written, and a live object the autoscaler's.
		if a := autoscaler.Of(change.Before, change.Old.Key); a != nil && scalable && !r.old.Status.Observed {
			r.from = a.Count(r.old.Replicas, 0)
		}
	}
	if a := autoscaler.Of(change.After, change.New.Key); a != nil && scalable {
		r.autoscaler, r.to = a, a.Count(r.now.Replicas, r.from)
	}
	if r.old == nil && change.OldUnknown {
		r.from = r.to
	}
	return r
}

// creates reports whether the workload is known to be new.
func (r *release) creates() bool { return r.old == nil && !r.OldUnknown }

// status is what the controller last reported. A workload without one counts as healthy
// at its template.
func (r *release) status() workload.Status {
	if r.old != nil && r.old.Status.Observed {
		return r.old.Status
	}
	pods := int32(r.from)
	return workload.Status{Replicas: pods, Updated: pods, Ready: pods, Available: pods}
}

// scaleOrNone is the trigger of a change that starts no update.
func (r *release) scaleOrNone() plan.Trigger {
	if r.from != r.to {
		return plan.TriggerScale
	}
	return plan.TriggerNone
}

// followAutoscaler adds the detour through a count that the manifest sets and the
// autoscaler then corrects.
func (r *release) followAutoscaler(p *plan.Plan) {
	if r.autoscaler == nil {
		return
	}
	p.Notes = append(p.Notes, fmt.Sprintf("%s sets the count, between %d and %d; the plan is for %d pods", r.autoscaler.Key, r.autoscaler.Min, r.autoscaler.Max, r.to))
	if r.old != nil && r.old.Pods() != r.now.Pods() {
		written := workload.Size(r.New)
		p.PeakPods, p.LowestPods = max(p.PeakPods, written), min(p.LowestPods, written)
	}
}

// The fields that an operator's moves touch, besides the template.
var movable = []plan.FieldPath{replicasField, pausedField, partitionField}

// describe lists the change's edits in the plan, and tells an operator's moves from an edit.
// settings are the edits outside the template, and moves those that only the kind knows.
func (r *release) describe(p *plan.Plan, settings []plan.Edit, moves pipeline.Operation) pipeline.Operation {
	if r.old == nil {
		p.Changes = podspec.ImageEdits(&corev1.PodSpec{}, &r.now.Template.Spec)
		return pipeline.OperationEdit
	}
	edited := slices.ContainsFunc(settings, func(e plan.Edit) bool { return !slices.Contains(movable, plan.FieldPath(e.Field)) })
	p.Changes = r.changes(settings)
	if !r.templates.Same && !moves.Has(pipeline.OperationRollback) {
		moves, edited = moves|pipeline.OperationRestart, edited || !podspec.OnlyRestarts(&r.old.Template, &r.now.Template)
	}
	if r.old.Pods() != r.now.Pods() {
		moves |= pipeline.OperationScale
	}
	if edited {
		return pipeline.OperationEdit
	}
	return moves
}

// changes lists what the change edits, images first.
func (r *release) changes(settings []plan.Edit) []plan.Edit {
	labels := map[plan.FieldPath]string{replicasField: "replicas", pausedField: "paused", partitionField: "partition"}
	changes := slices.Clone(settings)
	for i := range changes {
		if label, found := labels[plan.FieldPath(changes[i].Field)]; found {
			changes[i].Field = label
		}
	}
	if !r.templates.Same {
		changes = slices.Concat(podspec.ImageEdits(&r.old.Template.Spec, &r.now.Template.Spec), changes, r.templates.Edits)
	}
	return podspec.Abridged(changes)
}
