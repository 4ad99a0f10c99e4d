package kubevela

import (
	"slices"

	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// What may change once a rollout has begun.
var (
	finishedPlanEdited = &validation.Rule{
		ID: "vela-finished-plan-edited", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The plan of a finished AppRollout must not change unless a revision or targetSize does", Why: refused,
	}
	runningPlanEdited = &validation.Rule{
		ID: "vela-running-plan-edited", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "The batches, the strategy and the component must not change mid-rollout",
		Why:   "The controller never adds the batches up again, and a shortened list can crash it.",
	}
	partitionLowered = &validation.Rule{
		ID: "vela-partition-lowered", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "batchPartition must not be lowered below the current batch",
		Why:   "It looks like a way back, and the controller undoes no batch.",
	}
	runAbandoned = &validation.Rule{
		ID: "vela-run-abandoned", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A running rollout should finish before its revisions or targetSize change",
		Why:   "The controller leaves both workloads at their current sizes and starts again at batch 0.",
	}
)

// checkUpdate judges an edit of a stored rollout's spec.
func (d *decision) checkUpdate() {
	switch st := &d.old.status; {
	case st.finished() && !d.new.standard && !d.broken():
		d.checkFinished()
	case st.running() && d.starts:
		at := sizeField
		if d.old.spec.Target != d.new.spec.Target {
			at = d.new.targetField()
		} else if d.retargets() {
			at = d.new.sourceField()
		}
		d.report.Add(runAbandoned, at, "the controller abandons the running rollout of %s at its current sizes, and starts again at batch 0", d.old.spec.Target).
			Fix("let it finish first, or remove what it leaves behind")
	case st.running():
		d.checkFrozen()
		d.checkPartition()
	}
}

func (d *decision) checkFinished() {
	old, p := &d.old.spec.Plan, &d.new.spec.Plan
	resized := old.TargetSize != nil && p.TargetSize != nil && *old.TargetSize != *p.TargetSize
	if !d.retargets() && !resized && digest.JSON(old) != digest.JSON(p) {
		d.report.Add(finishedPlanEdited, planField, "KubeVela refuses any edit to the plan of a rollout in state %s", d.old.status.State).
			Fix("make the edit together with the next source, target or targetSize")
	}
}

func (d *decision) checkFrozen() {
	frozen := func(changed bool, at plan.FieldPath, what string) {
		if changed {
			d.report.Add(runningPlanEdited, at, "%s cannot change while the rollout runs: the controller does not verify the plan again", what).
				Fix("wait until it has finished, or restart it with a new target or targetSize")
		}
	}
	old, p := &d.old.spec.Plan, &d.new.spec.Plan
	// The one batch of a scale that lists none is the controller's own.
	implied := d.new.standard && !d.sides.source.named() && len(p.Batches) == 0 && len(old.Batches) == 1
	sameSizes := slices.EqualFunc(old.Batches, p.Batches, func(a, b batch) bool { return a.Replicas == b.Replicas })
	frozen(!sameSizes && !implied, batchesField, "the number and sizes of the batches")
	frozen(!ptr.Equal(old.NumBatches, p.NumBatches), planField.Child("numBatches"), "numBatches")
	frozen(old.Strategy != p.Strategy, planField.Child("rolloutStrategy"), "the strategy")
	frozen(d.componentChanged(), d.new.componentField(), "the component")
}

// componentChanged lets an AppRollout spell out, or leave out, its only choice.
func (d *decision) componentChanged() bool {
	old, list := d.old.spec.Components, d.new.spec.Components
	return len(old) > 0 && len(list) > 0 && !slices.Equal(old, list)
}

func (d *decision) checkPartition() {
	old, partition, current := d.old.spec.Plan.BatchPartition, d.new.spec.Plan.BatchPartition, d.old.status.CurrentBatch
	if partition != nil && *partition < current && (old == nil || *partition < *old) {
		d.report.Add(partitionLowered, planField.Child("batchPartition"), "batch %d has begun, and a partition of %d undoes nothing", current, *partition).
			Fix("write %d to hold here, or roll out the source revision to go back", current)
	}
}
