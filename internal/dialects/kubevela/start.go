package kubevela

import (
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// What the controller finds out only when a run starts.
var (
	batchesMismatch = &validation.Rule{
		ID: "vela-batches-mismatch", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The batches must add up to the pods that the rollout moves",
		Why:   "The controller fails the rollout before it moves a pod.",
	}
	targetSizeInvalid = &validation.Rule{
		ID: "vela-target-size-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "targetSize must be one that the rollout can reach",
		Why:   "An upgrade cannot shrink a Deployment or resize a StatefulSet or CloneSet, and a scale needs a size. The rollout fails.",
	}
	workloadUnsupported = &validation.Rule{
		ID: "vela-workload-unsupported", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The component must be a Deployment, a StatefulSet or a CloneSet",
		Why:   "The controller can roll no other kind, and fails.",
	}
	workloadMissing = &validation.Rule{
		ID: "vela-workload-missing", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "The source revision must have a live workload",
		Why:   "The controller waits for it for ever.",
	}
	batchIdle = &validation.Rule{
		ID: "vela-batch-idle", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Every batch should move a pod",
		Why:   "Its hooks and its partition then hold or pass a state in which nothing has changed.",
	}
)

const sizeField = planField + ".targetSize"

// start judges a run from batch 0. It returns nil if the run fails, and a plan
// with a note if the live size cannot be seen.
func (d *decision) start() *plan.Plan {
	p := &d.new.spec.Plan
	if d.new.standard {
		d.sides.checkReadable(d.report)
		d.sides.checkKinds(d.new.targetField(), d.report)
		d.checkStatedSource()
	}
	// Each of these reports its own faults, so all must run.
	supported, sized, batched := d.supported(), d.sized(), d.batched()
	if !supported || !sized || !batched || d.sides.kindsDiffer() || d.broken() {
		return nil
	}

	m, live, presence := d.measure()
	switch {
	case presence == stores.Unknown:
		return d.startUnseen()
	case presence == stores.Absent && m.mode != scaling:
		d.reportMissingWorkload()
		return nil
	case !d.reachable(m, live):
		return nil
	}
	batches := p.Batches
	if len(batches) == 0 {
		batches = []batch{{Replicas: intstr.FromString("100%")}}
	}
	if !d.addsUp(m, batches, live) {
		return nil
	}
	d.checkIdle(m, batches)
	started := d.new.plan(m, batches, 0, d.sides)
	switch {
	case m.mode == scaling && m.from == 0:
		started.Trigger = plan.TriggerInitial
	case m.mode == scaling:
		started.Trigger = plan.TriggerScale
	}
	return started
}

// broken reports whether an error elsewhere has made the sizes meaningless.
func (d *decision) broken() bool {
	for _, side := range d.sides.both() {
		if side.named() && (side.presence == stores.Absent || side.revision != nil && !side.readable()) {
			return true
		}
	}
	return d.change.Invalid || !wellFormed(d.new.spec.Plan.Batches)
}

func (d *decision) checkStatedSource() {
	if stated := d.new.spec.Source; stated != "" && stated != d.sides.source.key.Name && !d.change.OldUnknown {
		d.report.Add(fieldInert, "spec.sourceRevisionName", "the controller does not start from %s: its source is always the Rollout's last target", stated).
			Fix("remove sourceRevisionName")
	}
}

func (d *decision) supported() bool {
	ok := true
	for _, side := range d.sides.both() {
		if kind := side.kind(); !kind.Empty() && side.component.workloadKind() == nil {
			ok = false
			d.report.Add(workloadUnsupported, side.field, "component %s is a %s in %s, which the controller cannot roll", side.component.Name, kind, side.key.Name).
				Related(side.key, "").Fix("roll a component that is a Deployment, a StatefulSet or a CloneSet")
		}
	}
	return ok
}

func (d *decision) sized() bool {
	switch size := d.new.spec.Plan.TargetSize; {
	case size != nil && *size < 0:
		d.report.Add(targetSizeInvalid, sizeField, "the controller cannot reach a size of %d", *size).Fix("write 0 or more")
	case size == nil && !d.sides.source.named() && !d.sourceUnknown():
		d.report.Add(targetSizeInvalid, sizeField, "with no source the rollout is a scale, which fails without a size").
			Fix("set targetSize to the number of pods that should run")
	default:
		return true
	}
	return false
}

func (d *decision) batched() bool {
	if !d.new.standard || !d.sides.source.named() || len(d.new.spec.Plan.Batches) > 0 {
		return true
	}
	d.report.Add(batchesMissing, batchesField, "the controller fails an upgrade that has no batches").
		Fix("list them; one batch with replicas: 100%% upgrades all pods at once")
	return false
}

// sourceUnknown is true where the source would come from a status that cannot be seen.
func (d *decision) sourceUnknown() bool { return d.new.standard && d.change.OldUnknown }

// measure finds the live workload that the run starts from: the source's, or
// for a scale the target's, which the controller creates at 0 if it is absent.
func (d *decision) measure() (movement, *stores.Object, stores.Presence) {
	m, origin := movement{mode: d.sides.upgradeMode()}, &d.sides.source
	if !origin.named() {
		m.mode, origin = scaling, &d.sides.target
	}
	if d.sourceUnknown() || origin.kind().Empty() {
		return m, nil, stores.Unknown
	}
	live, presence := origin.liveWorkload(d.change.After)
	if live != nil {
		m.from = workload.Size(live)
	}
	m.to = m.from
	if size := d.new.spec.Plan.TargetSize; size != nil {
		m.to = int64(*size)
	}
	return m, live, presence
}

// startUnseen does without the live size. The batches of an upgrade must add up
// to a stated targetSize whatever that is.
func (d *decision) startUnseen() *plan.Plan {
	d.report.NotChecked(batchesField, "the batches against the live workload: its size cannot be seen")
	if p := &d.new.spec.Plan; p.TargetSize != nil && d.sides.source.named() && !d.addsUp(movement{to: int64(*p.TargetSize)}, p.Batches, nil) {
		return nil
	}
	if d.change.Rendering.Plan == nil {
		return nil
	}
	assumed := *d.change.Rendering.Plan
	if len(assumed.Steps) > 0 {
		assumed.Notes = append([]string{"the live workload cannot be seen, so its size is assumed"}, assumed.Notes...)
	}
	return &assumed
}

func (d *decision) reportMissingWorkload() {
	source := &d.sides.source
	finding := d.report.Add(workloadMissing, source.field, "no %s of component %s runs for the source %s, so the controller waits for ever",
		source.kind().Kind, source.component.Name, source.key.Name).Related(source.key, "")
	if key, named := source.component.workloadKey(source.key.Namespace); named {
		finding.Related(key, "")
	}
	if d.new.standard {
		finding.Fix("restore that workload, or recreate the Rollout to deploy from nothing")
	} else {
		finding.Fix("name the revision that runs now, or leave the source out to deploy from nothing")
	}
}

func (d *decision) reachable(m movement, live *stores.Object) bool {
	switch {
	case m.mode == replacing && m.to < m.from:
		d.report.Add(targetSizeInvalid, sizeField, "the controller fails an upgrade to %d pods from the %d of %s", m.to, m.from, live.Key).
			Related(live.Key, "spec.replicas").Fix("write %d or more, and scale down in a rollout of its own", m.from)
	case m.mode == inPlace && m.to != m.from:
		d.report.Add(targetSizeInvalid, sizeField, "the controller fails an upgrade that also resizes %s from %d to %d", live.Key, m.from, m.to).
			Related(live.Key, "spec.replicas").Fix("write %d, and scale in a rollout of its own", m.from)
	default:
		return true
	}
	return false
}

func (d *decision) addsUp(m movement, batches []batch, live *stores.Object) bool {
	problem, fix := m.mismatch(batches)
	if problem == "" {
		return true
	}
	finding := d.report.Add(batchesMismatch, batchesField, "%s, so the controller fails the rollout", problem).Fix("%s", fix)
	if live != nil {
		finding.Related(live.Key, "spec.replicas")
	}
	return false
}

// checkIdle reports only the first such batch, since numBatches can make thousands.
func (d *decision) checkIdle(m movement, batches []batch) {
	if m.distance() == 0 {
		return
	}
	before := m.start()
	for i, after := range m.settle(batches) {
		// A target that starts with pods has moved them by the end of batch 0.
		if after == before && (i > 0 || m.mode == scaling || after.target == 0) {
			at, fix := batchField(i, "replicas"), "give it more pods, or remove it"
			if d.new.filled {
				at, fix = planField.Child("numBatches"), "write fewer batches"
			}
			d.report.Add(batchIdle, at, "batch %d moves no pod", i).Fix("%s", fix)
			return
		}
		before = after
	}
}
