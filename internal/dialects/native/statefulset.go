package native

import (
	"math"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const partitionField plan.FieldPath = "spec.updateStrategy.rollingUpdate.partition"

var (
	partitionHoldsAll = &validation.Rule{
		ID: "statefulset-partition-holds-all", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A StatefulSet's partition should let a new template reach a pod",
		Why:   "With a partition at or above the replica count no pod is updated, although the sync succeeds.",
	}
	unreadyPodBlocks = &validation.Rule{
		ID: "statefulset-waits-for-unready-pod", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A StatefulSet with a pod that is not ready takes no new template",
		Why: "Under OrderedReady the controller replaces nothing until every pod is ready. " +
			"So neither a fix nor a rollback reaches the broken pod until somebody deletes it.",
	}
)

// span is the ordinals from first up to, but not including, end.
type span struct{ first, end int64 }

func (s span) size() int64            { return max(s.end-s.first, 0) }
func (s span) within(other span) span { return span{max(s.first, other.first), min(s.end, other.end)} }

func ordinalsOf(s *workload.StatefulSet, replicas int64) span {
	first := int64(ptr.Deref(s.Ordinals, appsv1.StatefulSetOrdinals{}).Start)
	return span{first, first + replicas}
}

func rollingOf(s *workload.StatefulSet) appsv1.RollingUpdateStatefulSetStrategy {
	return ptr.Deref(s.UpdateStrategy.RollingUpdate, appsv1.RollingUpdateStatefulSetStrategy{})
}

// partitionOf is how many of the lowest ordinals keep their revision.
func partitionOf(s *workload.StatefulSet) int64 {
	return int64(max(ptr.Deref(rollingOf(s).Partition, 0), 0))
}

func statefulSetStrategy(s *workload.StatefulSet) plan.Strategy {
	switch s.UpdateStrategy.Type {
	case appsv1.OnDeleteStatefulSetStrategyType:
		return plan.StrategyOnDelete
	case appsv1.RecreateStatefulSetStrategyType:
		return plan.StrategyRecreate
	default:
		return plan.StrategyRolling
	}
}

// maxUnavailableSince is the first minor version of Kubernetes in which the feature gate
// MaxUnavailableStatefulSet is on by default. Without it, the API server drops the field.
const maxUnavailableSince = 37

// podsAtOnce is how many pods the controller replaces at a time.
func podsAtOnce(s *workload.StatefulSet, replicas int64, view *stores.Snapshot) int64 {
	switch limit := rollingOf(s).MaxUnavailable; {
	case statefulSetStrategy(s) == plan.StrategyRecreate:
		return replicas
	case limit != nil && view.Kubernetes().Minor >= maxUnavailableSince:
		return max(workload.Scaled(*limit, replicas, false), 1)
	}
	return 1
}

// fullStatefulSet is the update as it runs once no partition holds it back.
func fullStatefulSet(s *workload.StatefulSet, replicas, atOnce int64) *plan.Plan {
	c := newCourse(statefulSetStrategy(s), s.MinReadySeconds, replicas, replicas)
	lowest := max(replicas-atOnce, 0)
	c.add(plan.Step{Action: replaceAction(c.Trigger), CanaryReplicas: replicas, Bottlenecks: swaps(replicas, 0, 0, replicas, lowest)}, lowest)
	c.waitFor(replicas, atOnce)
	return c.Plan
}

// ordinalPods are the pods that a StatefulSet runs before a change.
type ordinalPods struct {
	// outdated are those of all whose template is not the one that the change leaves.
	all, outdated span
	available     int64
	// earlier is true if that template is one that the StatefulSet has had before, and
	// current if it is the one that an unfinished update started from.
	earlier, current bool
}

// ordinalPods takes the updated pods to be the highest, as a rolling update leaves them.
func (r *release) ordinalPods(s *workload.StatefulSet) ordinalPods {
	status := r.status()
	if old := stores.ValueOf[workload.StatefulSet](r.Old); old != nil {
		s = old
	}
	all := ordinalsOf(s, int64(max(status.Replicas, 0)))
	pods := ordinalPods{all: all, outdated: all, available: min(int64(max(status.Available, 0)), all.size())}
	firstUpdated := max(all.end-int64(max(status.Updated, 0)), all.first)
	if r.templates.Same {
		pods.outdated.end, pods.current = firstUpdated, status.CurrentRevision == status.UpdateRevision
	} else if revision := workload.RevisionWith(r.Before, r.New.Key, &r.now.Template); revision != nil && r.old != nil {
		if pods.earlier, pods.current = true, revision.Key.Name == status.CurrentRevision; pods.current && firstUpdated > all.first {
			pods.outdated.first = firstUpdated
		}
	}
	pods.current = pods.current || r.creates()
	return pods
}

// statefulSet follows the controller's order: it makes the missing ordinals, deletes those
// out of range, and then replaces outdated pods from the highest down to the partition.
func (r *release) statefulSet(s *workload.StatefulSet) pipeline.Prediction {
	pods, wanted, atOnce := r.ordinalPods(s), ordinalsOf(s, r.to), podsAtOnce(s, r.to, r.After)
	c := newCourse(statefulSetStrategy(s), s.MinReadySeconds, pods.all.size(), pods.available)
	partitioned := span{wanted.first, wanted.first + partitionOf(s)}.within(wanted)
	kept, outdated := pods.all.within(wanted).size(), pods.outdated.within(wanted)
	replaced := outdated.within(span{partitioned.end, math.MaxInt64}).size()
	if c.Strategy == plan.StrategyOnDelete {
		replaced = 0
	}
	old := outdated.size()
	if !pods.current { // A pod that is made below the partition gets the old revision.
		old += partitioned.size() - pods.all.within(partitioned).size()
	}
	c.Trigger = r.statefulSetTrigger(s, pods, replaced > 0, !r.templates.Same && r.to-old > kept-outdated.size())
	counts := func(action string, old int64) plan.Step {
		switch {
		case c.Trigger == plan.TriggerRollback:
			return plan.Step{Action: action, StableReplicas: r.to - old, OtherReplicas: old}
		case pods.current && old == 0 && replaced == 0 && !r.creates():
			return plan.Step{Action: action, StableReplicas: r.to}
		}
		return plan.Step{Action: action, StableReplicas: old, CanaryReplicas: r.to - old}
	}

	if created := r.to - kept; created > 0 || kept < pods.all.size() || r.creates() {
		step, lowest, together := counts(scaleAction(r.to), old), r.to, int64(1)
		if step.PeakPods = pods.all.size() + created; r.creates() {
			step.Action = replaceAction(c.Trigger)
		}
		if s.PodManagementPolicy == appsv1.ParallelPodManagement {
			lowest, together = kept, created
		}
		if created > 0 && replaced > 0 {
			step.Bottlenecks = []plan.Mix{{Old: old, New: r.to - old}}
		}
		c.add(step, lowest)
		c.waitFor(created, together)
	}
	if replaced > 0 {
		step, lowest := counts(replaceAction(c.Trigger), old-replaced), r.to-min(atOnce, replaced)
		step.Bottlenecks = swaps(old, old-replaced, r.to-old, r.to-old+replaced, lowest)
		c.add(step, lowest)
		c.waitFor(replaced, atOnce)
		r.checkUnready(s)
	}
	held := old > replaced
	switch {
	case held && c.Strategy == plan.StrategyOnDelete:
		c.holdAt(onDelete, counts("", old))
		c.note(onDeleteNote)
	case held:
		c.holdAt(plan.Gate{Kind: plan.GatePartition}, counts("", old))
		r.checkPartition(s)
	}
	if limit := rollingOf(s).MaxUnavailable; replaced > 1 && limit != nil && workload.Scaled(*limit, r.to, false) > atOnce {
		c.note("before Kubernetes 1.%d, maxUnavailable needs the feature gate MaxUnavailableStatefulSet; the plan replaces one pod at a time", maxUnavailableSince)
	}
	return pipeline.Prediction{Plan: c.Plan, Held: held, Operation: r.statefulSetMoves(c, s, pods)}
}

// statefulSetTrigger is told whether pods are replaced, and whether added ones bring a new template.
func (r *release) statefulSetTrigger(s *workload.StatefulSet, pods ordinalPods, replaces, addsNew bool) plan.Trigger {
	old := stores.ValueOf[workload.StatefulSet](r.Old)
	switch {
	case r.creates():
		return plan.TriggerInitial
	case replaces && !r.templates.Same && pods.outdated != pods.all:
		return plan.TriggerRollback
	case addsNew && !pods.current, replaces && !r.templates.Same,
		replaces && (partitionOf(s) < partitionOf(old) || statefulSetStrategy(old) == plan.StrategyOnDelete):
		return plan.TriggerUpdate
	case pods.all.size() > 0 && r.to > 0 && ordinalsOf(s, r.to).first != pods.all.first:
		return plan.TriggerScale
	}
	return r.scaleOrNone()
}

// statefulSetMoves takes a higher partition as a pause, and a lower one as a resume.
func (r *release) statefulSetMoves(c course, s *workload.StatefulSet, pods ordinalPods) pipeline.Operation {
	old := stores.ValueOf[workload.StatefulSet](r.Old)
	if old == nil || old == s {
		return r.describe(c.Plan, nil, pipeline.OperationEdit)
	}
	var moves pipeline.Operation
	switch from, to := partitionOf(old), partitionOf(s); {
	case to > from:
		moves = pipeline.OperationPause
	case to < from:
		moves = pipeline.OperationResume
		if !old.Status.Observed && r.templates.Same {
			c.note("the state has no status; pods that the partition kept at an old template are replaced now, down to ordinal %d", ordinalsOf(s, to).end)
		}
	}
	if pods.earlier {
		moves |= pipeline.OperationRollback
	}
	return r.describe(c.Plan, podspec.Edits("spec", old.Settings(), s.Settings()), moves)
}

func (r *release) checkPartition(s *workload.StatefulSet) {
	if partition := partitionOf(s); partition >= r.to && !r.templates.Same {
		r.report.Add(partitionHoldsAll, partitionField, "the partition is %d and there are %d pods, so none gets the new template", partition, r.to).
			Fix("lower the partition to %d when the first pod should be updated", r.to-1)
	}
}

func (r *release) checkUnready(s *workload.StatefulSet) {
	status := r.status()
	if r.templates.Same || status.Ready >= status.Replicas || s.PodManagementPolicy == appsv1.ParallelPodManagement || statefulSetStrategy(s) != plan.StrategyRolling {
		return
	}
	r.report.Add(unreadyPodBlocks, templateField, "only %d of %d pods are ready, and the controller replaces none until all are", status.Ready, status.Replicas).
		Fix("once this change is applied, delete each pod that does not become ready")
}
