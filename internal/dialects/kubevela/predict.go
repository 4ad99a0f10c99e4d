package kubevela

import (
	"strconv"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Whether a revision may be absent depends on how far the rollout has come.
var (
	revisionMissing = &validation.Rule{
		// KubeVela itself refuses this, so the order of an apply is no excuse.
		ID: "vela-revision-missing", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The target revision must be named, and it and any source must exist",
		Why:   "KubeVela refuses the AppRollout, and a standard Rollout never starts.",
	}
	revisionInUse = &validation.Rule{
		ID: "vela-revision-in-use", Severity: validation.SeverityError, Class: validation.ClassMissing,
		Title: "The revisions of an unfinished rollout must not be deleted",
		Why:   "The controller reads them on every pass, so the rollout hangs part-way. Once it has finished, this is a warning.",
	}
)

// decision is one change to one rollout.
type decision struct {
	change *pipeline.Change
	report *pipeline.Report
	// old is nil for a rollout that is created.
	old, new *rollout
	// starts is true if a run begins at batch 0.
	starts bool
	sides  *sides
}

// Predict judges the change against the rollout's state and its live workloads.
func (Dialect) Predict(change *pipeline.Change, report *pipeline.Report) pipeline.Prediction {
	if change.New == nil {
		return pipeline.Prediction{}
	}
	d := &decision{change: change, report: report, old: stores.ValueOf[rollout](change.Old), new: stores.ValueOf[rollout](change.New)}
	d.starts = d.old == nil || change.SpecEdited() && (d.restarts() || d.old.status.unverified())
	d.sides = d.new.resolve(change.After, change.New.Key.Namespace, d.source())
	d.checkRevisions()

	var prediction pipeline.Prediction
	edited := d.old != nil && change.SpecEdited()
	if edited {
		d.checkUpdate()
		prediction.Operation = d.operation()
	}
	if d.starts {
		prediction.Plan = d.start()
		d.noteUnseenPods()
	} else if !change.Invalid {
		prediction.Plan = d.resume()
	}
	if edited && prediction.Plan != nil {
		prediction.Plan.Changes = d.changes()
	}
	return prediction
}

func (d *decision) retargets() bool {
	old, s := &d.old.spec, &d.new.spec
	return old.Target != s.Target || !d.new.standard && old.Source != s.Source
}

// restarts reports whether the controller goes back to batch 0. It compares
// targetSize with the size that it recorded, so stating that one changes nothing.
func (d *decision) restarts() bool {
	size, recorded := d.new.spec.Plan.TargetSize, d.old.recordedSize()
	return d.retargets() || size != nil && (recorded == nil || *recorded != *size)
}

func (r *rollout) recordedSize() *int32 {
	if size := r.status.TargetSize; size != nil && *size >= 0 {
		return size
	}
	return r.spec.Plan.TargetSize
}

// source names the revision that pods move away from, or is empty for a scale.
func (d *decision) source() string {
	switch {
	case !d.new.standard:
		return d.new.spec.Source
	case d.old == nil:
		return ""
	case !d.starts || !d.restarts():
		return d.old.source()
	case d.old.lastTarget() == d.new.spec.Target:
		return ""
	}
	return d.old.lastTarget()
}

func (d *decision) checkRevisions() {
	// An AppRollout's webhook looks on every edit, a standard Rollout's controller when it starts.
	needed := d.starts || !d.new.standard && d.change.SpecEdited()
	for _, side := range d.sides.both() {
		if !side.named() {
			continue
		}
		if _, presence := d.report.Lookup(d.change.After, side.key, side.field); presence != stores.Absent {
			continue
		}
		if _, was := d.change.Before.Get(side.key); was == stores.Present && !needed {
			d.reportDeleted(side)
			continue
		}
		finding := d.report.Add(revisionMissing, side.field, "%s does not exist", side.key).Related(side.key, "").
			Fix("name a revision that exists, or let KubeVela create it first")
		if !needed {
			// Old revisions are collected in time, which harms no rollout that is left alone.
			finding.Warning()
		}
	}
}

func (d *decision) reportDeleted(deleted *side) {
	at := deleted.field
	if d.new.standard && deleted == &d.sides.source {
		at = "spec.sourceRevisionName"
	}
	if d.old.status.settled() {
		d.report.Add(revisionInUse, at, "without %s the finished rollout cannot be run again or reversed", deleted.key).
			Related(deleted.key, "").Warning().Fix("keep the revision while you may need it")
		return
	}
	d.report.Add(revisionInUse, at, "without %s the rollout hangs where it is", deleted.key).
		Related(deleted.key, "").Fix("keep the revision until the rollout has finished")
}

func (d *decision) noteUnseenPods() {
	if target := &d.sides.target; target.component != nil && target.component.Template == nil {
		d.report.NotChecked(target.field, "the pods of component %s: %s does not hold them rendered", target.component.Name, target.key)
	}
}

// resume plans what is left of a run that the change does not restart.
func (d *decision) resume() *plan.Plan {
	st, batches := &d.old.status, d.new.spec.Plan.Batches
	var size int64
	if recorded := d.old.recordedSize(); recorded != nil {
		size = int64(max(*recorded, 0))
	}
	m := movement{mode: d.sides.upgradeMode(), from: size, to: size}
	if !d.sides.source.named() {
		m.mode, m.from = scaling, int64(max(st.OriginalSize, 0))
	}
	current := int(st.CurrentBatch)
	if !st.running() || current < 0 || current >= len(batches) || !m.fits(batches) {
		return &plan.Plan{
			Strategy: plan.StrategyBatches, Trigger: plan.TriggerNone,
			StartPods: size, PeakPods: size, LowestPods: size, FinalReplicas: size,
		}
	}
	// A target with more pods than the batches so far gave it started above zero.
	if has := min(int64(st.UpgradedReplicas), size); m.mode == replacing && has > m.settle(batches)[current].target {
		m.from = size - has
	}
	p := d.new.plan(m, batches, current, d.sides)
	p.Trigger = plan.TriggerNone
	return p
}

// operation recognises a pause, a resume, and a return to the source with the same plan.
func (d *decision) operation() (moves pipeline.Operation) {
	old, undone := &d.old.spec, d.new.spec
	switch {
	case undone.Plan.Paused && !old.Plan.Paused:
		moves = pipeline.OperationPause
	case old.Plan.Paused && !undone.Plan.Paused:
		moves = pipeline.OperationResume
	}
	undone.Plan.Paused = old.Plan.Paused
	if undone.Target != old.Target && undone.Target == d.old.source() {
		undone.Target, undone.Source = old.Target, old.Source
		moves |= pipeline.OperationRollback
	}
	if digest.JSON(&undone) != d.change.Old.Digest {
		return pipeline.OperationEdit
	}
	return moves
}

func (d *decision) changes() (changes []plan.Edit) {
	add := func(field, old, value string) {
		if old != value {
			changes = append(changes, plan.Edit{Field: field, Old: old, New: value})
		}
	}
	number := func(value *int32) string {
		if value == nil {
			return "unset"
		}
		return strconv.Itoa(int(*value))
	}
	old, s := &d.old.spec, &d.new.spec
	add("source", old.Source, s.Source)
	add("target", old.Target, s.Target)
	add("targetSize", number(old.Plan.TargetSize), number(s.Plan.TargetSize))
	add("batchPartition", number(old.Plan.BatchPartition), number(s.Plan.BatchPartition))
	add("paused", strconv.FormatBool(old.Plan.Paused), strconv.FormatBool(s.Plan.Paused))
	if digest.JSON(old.Plan.Batches) != digest.JSON(s.Plan.Batches) {
		changes = append(changes, plan.Edit{Field: batchesField.String()})
	}
	return changes
}
