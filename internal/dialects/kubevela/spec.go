package kubevela

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const (
	refused       = "KubeVela's webhook refuses the AppRollout."
	refusedOrOurs = refused + " A standard Rollout has no webhook, so there the rule is admission-only."
)

// What must hold of spec.rolloutPlan by itself.
var (
	batchesMissing = &validation.Rule{
		ID: "vela-batches-missing", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A plan must have batches",
		Why:   refused + " An upgrade by a standard Rollout fails; only its scale can do without.",
	}
	numBatchesInvalid = &validation.Rule{
		ID: "vela-num-batches-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "numBatches must be 1 or more, and equal the number of batches", Why: refusedOrOurs,
	}
	partitionNegative = &validation.Rule{
		ID: "vela-partition-negative", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "batchPartition must be 0 or more", Why: refusedOrOurs,
	}
	strategyUnknown = &validation.Rule{
		ID: "vela-strategy-unknown", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "rolloutStrategy must be IncreaseFirst or DecreaseFirst", Why: refusedOrOurs,
	}
	batchSizeInvalid = &validation.Rule{
		ID: "vela-batch-size-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A batch's replicas must be a count or a percentage, 0 or more", Why: refusedOrOurs,
	}
	batchOptionInvalid = &validation.Rule{
		ID: "vela-batch-option-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "A batch's maxUnavailable must be 0 or more, and its podList must not stand beside replicas",
		Why:   "The controller reads a malformed maxUnavailable as 0, and ignores the list of pods.",
	}
	numberIsPercent = &validation.Rule{
		ID: "vela-number-is-percent", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A batch's replicas should not be a quoted number",
		Why:   `The controller reads every string as a percentage, so "3" means 3%.`,
	}
	partitionPastEnd = &validation.Rule{
		ID: "vela-partition-past-end", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "batchPartition should be the index of a batch",
		Why:   "It counts from 0, and past the last batch it holds nothing back.",
	}
	sourceIsTarget = &validation.Rule{
		ID: "vela-source-is-target", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Source and target should be different revisions",
		Why:   "There is nothing to upgrade, and the controller works on one workload as if it were two.",
	}
	fieldInert = &validation.Rule{
		ID: "vela-field-inert", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Fields that the controller never reads should not be relied on",
		Why:   "They are documented and accepted, and do nothing.",
	}
)

// specCheck judges one rollout's spec by itself.
type specCheck struct {
	*rollout
	report *pipeline.Report
}

// refuse reports what KubeVela's webhook refuses in an AppRollout. Nothing of
// KubeVela's looks at a standard Rollout, so there the rule is only ours.
func (c specCheck) refuse(rule *validation.Rule, field plan.FieldPath, format string, args ...any) *pipeline.FindingBuilder {
	finding := c.report.Add(rule, field, format, args...)
	if c.standard {
		finding.AdmissionOnly()
	}
	return finding
}

func (c specCheck) run() {
	p := &c.spec.Plan
	c.count()
	if partition := p.BatchPartition; partition != nil && *partition < 0 {
		c.refuse(partitionNegative, planField.Child("batchPartition"), "no batch has the index %d", *partition).
			Fix("write the index of the last batch that may run, counted from 0")
	} else if partition != nil && len(p.Batches) > 0 && int(*partition) >= len(p.Batches) {
		c.report.Add(partitionPastEnd, planField.Child("batchPartition"), "the last batch has the index %d, so a partition of %d holds nothing back", len(p.Batches)-1, *partition).
			Fix("write the index of the last batch that may run, or remove it")
	}
	if p.Strategy != increaseFirst && p.Strategy != decreaseFirst {
		c.refuse(strategyUnknown, planField.Child("rolloutStrategy"), "KubeVela has no strategy %q", p.Strategy).
			Fix("write %s or %s", increaseFirst, decreaseFirst)
	}
	c.planHooks()
	for i := range p.Batches {
		c.batch(&p.Batches[i], i)
	}
	if !c.standard && c.spec.Source != "" && c.spec.Source == c.spec.Target {
		c.report.Add(sourceIsTarget, c.sourceField(), "%s is both source and target, so there is nothing to upgrade", c.spec.Source).
			Fix("name the revision that runs now, or leave the source out to scale")
	}
	if inert := c.inertFields(); len(inert) > 0 {
		c.report.Add(fieldInert, plan.FieldPath(inert[0]), "the controller never acts on %s", strings.Join(inert, ", ")).
			Fix("remove what is named, and do not rely on it")
	}
}

func (c specCheck) count() {
	const at = planField + ".numBatches"
	p := &c.spec.Plan
	switch n := p.NumBatches; {
	case n == nil:
	case *n < 1:
		c.refuse(numBatchesInvalid, at, "a plan cannot have %d batches", *n).Fix("write 1 or more, or remove numBatches")
	case c.wantsEvenBatches():
		c.report.Add(decode.LimitExceeded, at, "%d batches are more than the limit of %d, so preroll cannot judge them", *n, mostBatches).
			Fix("write at most %d", min(max(*p.TargetSize, 1), mostBatches))
	case int(*n) != len(p.Batches):
		c.refuse(numBatchesInvalid, at, "numBatches is %d, but the plan lists %d", *n, len(p.Batches)).
			Fix("remove numBatches, or list that many batches")
	}
	if len(p.Batches) == 0 && !c.standard && !c.wantsEvenBatches() {
		c.report.Add(batchesMissing, batchesField, "KubeVela refuses a plan without batches").
			Fix("list them, or remove rolloutBatches and set a source, targetSize and numBatches")
	}
}

func batchField(i int, rest string) plan.FieldPath { return batchesField.Index(i).Child(rest) }

func (c specCheck) batch(b *batch, i int) {
	const countOrPercent = "write a whole number of 0 or more, or a percentage such as 25%%"
	if _, ok := amount(b.Replicas, 0); !ok {
		c.refuse(batchSizeInvalid, batchField(i, "replicas"), "a batch cannot have the size %q", b.Replicas.String()).Fix(countOrPercent)
	} else if text := b.Replicas.StrVal; b.Replicas.Type == intstr.String && !strings.Contains(text, "%") {
		c.report.Add(numberIsPercent, batchField(i, "replicas"), "the controller reads the quoted %q as %s%%, not as %s pods", text, text, text).
			Fix("remove the quotes, or write %s%%", text)
	}
	if b.MaxUnavailable != nil {
		if _, ok := amount(*b.MaxUnavailable, 0); !ok {
			c.report.Add(batchOptionInvalid, batchField(i, "maxUnavailable"), "%q is no number of pods that may be unavailable", b.MaxUnavailable.String()).
				Fix(countOrPercent)
		}
	}
	// KubeVela's own defaulting writes an omitted size as 0, so 0 counts as unset.
	if len(b.PodList) > 0 && b.Replicas != intstr.FromInt32(0) {
		c.report.Add(batchOptionInvalid, batchField(i, "podList"), "podList and replicas are both set, and the controller ignores the list").
			Fix("remove podList")
	}
	if len(b.Hooks) > 0 {
		c.batchHooks(b.Hooks, batchField(i, "batchRolloutWebhooks"))
	}
}

// inertFields names each sort of field once, where it first appears.
func (c specCheck) inertFields() (fields []string) {
	if c.spec.RevertOnDelete {
		fields = append(fields, "spec.revertOnDelete")
	}
	if len(c.spec.Plan.CanaryMetric) > 0 {
		fields = append(fields, planField.Child("canaryMetric").String())
	}
	first := func(name string, set func(*batch) bool) {
		for i := range c.spec.Plan.Batches {
			if set(&c.spec.Plan.Batches[i]) {
				fields = append(fields, batchField(i, name).String())
				return
			}
		}
	}
	first("canaryMetric", func(b *batch) bool { return len(b.CanaryMetric) > 0 })
	first("instanceInterval", func(b *batch) bool { return b.InstanceInterval != nil })
	first("podList", func(b *batch) bool { return len(b.PodList) > 0 })
	return fields
}
