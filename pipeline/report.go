package pipeline

import (
	"fmt"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Report collects what dialects and checks find about one Rollout.
type Report struct {
	pipeline     *Pipeline
	object       plan.ObjectRef
	findings     []*FindingBuilder
	gaps         []validation.Gap
	dependencies digest.Digest
	sidePods     []SidePods
	postponed    []func()
	// size is about what the entries take, and cut is true once that is too much.
	size int
	cut  bool
}

// FindingBuilder is a finding that is still being written.
type FindingBuilder struct {
	finding       validation.Finding
	admissionOnly bool
	urgent        bool
	stopsRelease  bool
	// report is nil for an entry that is not kept.
	report *Report
}

// Add reports that the Rollout breaks a rule at field. An old fault is told from a
// new one by its rule, its field and the objects given to Related.
func (r *Report) Add(rule *validation.Rule, field plan.FieldPath, format string, args ...any) *FindingBuilder {
	if r.full() {
		return &FindingBuilder{}
	}
	e := &FindingBuilder{report: r, admissionOnly: rule.AdmissionOnly, finding: validation.Finding{
		Rule: rule.ID, Severity: rule.Severity, Class: classOf(rule), Unwaivable: rule.Unwaivable, SparesScale: rule.SparesScale,
		Object: r.object, Field: field, Message: redact.Message(fmt.Sprintf(format, args...)),
	}}
	r.findings = append(r.findings, e)
	r.size += entryBytes + len(field) + len(e.finding.Message)
	return e
}

func classOf(rule *validation.Rule) validation.Class {
	if rule.AdmissionOnly {
		return validation.ClassPolicy
	}
	return rule.Class
}

// Fix says what the user should do.
func (e *FindingBuilder) Fix(format string, args ...any) *FindingBuilder {
	if e.report != nil {
		e.finding.Fix = fmt.Sprintf(format, args...)
		e.report.size += len(e.finding.Fix)
	}
	return e
}

// Related names another object that has a part in the fault, missing or not,
// and the field in it. Before it denies, preroll reads these again from the
// API server, so an error must name every object that it rests on.
func (e *FindingBuilder) Related(key stores.Key, field plan.FieldPath) *FindingBuilder {
	if e.report != nil {
		e.finding.Related = append(e.finding.Related, validation.Related{Object: e.report.pipeline.catalog.Ref(key), Field: field})
		e.report.size += relatedBytes + len(key.Name)
	}
	return e
}

// Weakens says how a release was guarded before the change, and how it is after.
// Every report leads with such a finding.
func (e *FindingBuilder) Weakens(before, after string) *FindingBuilder {
	if e.report != nil {
		e.finding.Before, e.finding.After = redact.Message(before), redact.Message(after)
		e.report.size += len(before) + len(after)
	}
	return e
}

// Class overrides the rule's class for this finding.
func (e *FindingBuilder) Class(class validation.Class) *FindingBuilder {
	e.finding.Class = class
	return e
}

// Warning lowers this finding, where the rule's error is not certain.
func (e *FindingBuilder) Warning() *FindingBuilder {
	e.finding.Severity = validation.SeverityWarning
	return e
}

// WarningUntilRelease lowers this finding only because the change starts no release.
// An audit tells it as the error that the next one would meet.
func (e *FindingBuilder) WarningUntilRelease() *FindingBuilder {
	e.stopsRelease = true
	return e.Warning()
}

// Urgent shows this warning to every change that touches the Rollout. Others that
// were there before are shown only to a change that starts an update.
func (e *FindingBuilder) Urgent() *FindingBuilder {
	e.urgent = true
	return e
}

// AdmissionOnly makes this finding one of an admission-only rule.
func (e *FindingBuilder) AdmissionOnly() *FindingBuilder {
	e.admissionOnly = true
	return e.Class(validation.ClassPolicy)
}

// Later postpones, during Render, work that only reports and on which the Rendering
// does not depend. It runs once the findings are wanted. Those of an old object
// seldom are, whereas most decisions read its Rendering. Its gaps and dependencies then
// come last, and their order shows in reports and in the file.
func (r *Report) Later(work func()) { r.postponed = append(r.postponed, work) }

func (r *Report) catchUp() {
	for len(r.postponed) > 0 {
		work := r.postponed[0]
		r.postponed = r.postponed[1:]
		work()
	}
}

// HasErrors reports whether an error that is not admission-only has been added. It
// first runs what was postponed.
func (r *Report) HasErrors() bool {
	r.catchUp()
	return slices.ContainsFunc(r.findings, func(e *FindingBuilder) bool { return e.finding.IsError() && !e.admissionOnly })
}

// NotChecked reports something that could not be judged.
func (r *Report) NotChecked(field plan.FieldPath, format string, args ...any) {
	r.gaps = append(r.gaps, validation.Gap{Object: r.object, Field: field, Reason: fmt.Sprintf(format, args...)})
}

// Lookup gets the object that field refers to, and reports it as not checked if
// it is unknown. An object that is past a limit counts as unknown. Every reference
// goes through it; Snapshot.Get is for the old state, and for a second look at an
// object that has been looked up.
//
// An object that a controller has yet to generate is unknown too, but is not reported:
// it will exist, and its content is that controller's dialect's to judge.
func (r *Report) Lookup(view *stores.Snapshot, key stores.Key, field plan.FieldPath) (*stores.Object, stores.Presence) {
	o, presence := view.Get(key)
	if unread(o) {
		r.NotChecked(field, "%s: it is past a limit (%s)", key, decode.LimitExceeded.ID)
		return nil, stores.Unknown
	}
	if o == nil && view.Generator(key) != nil {
		return nil, stores.Unknown
	}
	if presence == stores.Unknown {
		r.NotChecked(field, "%s: %s", key, view.WhyUnknown(key.GroupKind(), key.Namespace))
	}
	return o, presence
}

// Depends records, during Render, what the Rollout uses of another object. Its
// file changes whenever these facts do.
func (r *Report) Depends(facts ...string) { r.dependencies.Add(facts...) }
