package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// judge works out the outcomes of one request.
type judge struct {
	pipeline   *Pipeline
	request    Request
	now        time.Time
	exceptions *Exceptions
	oneCore    bool
	shared     *shared
	old        *oldRenders
}

func (j *judge) outcome(key stores.Key) Outcome {
	change := j.change(key)
	out := j.outcomeOf(key, change)
	if j.request.OmitFiles && !out.HasErrors() {
		// No diff or retry will ask for it, and a large change would hold thousands.
		j.old.forget(change.Old)
	}
	return out
}

func (j *judge) outcomeOf(key stores.Key, change *Change) Outcome {
	p := j.pipeline
	out := Outcome{Key: key, Object: change.New, Target: change.Target.New}
	object := cmp.Or(change.New, change.Old)
	if object == nil {
		return out
	}
	current := p.render(change.After, change.New)
	if object.Kind.Workload && !j.changed(key) && !p.catalog.HasPlan(change.Before, change.Old) {
		// Its Rollout lets it go, and that one's verdict says what becomes of it.
		out.File = j.content(current, &out)
		return out
	}
	entries, gaps := p.predict(change, current)
	out.File, out.NotChecked, out.Invalid, out.Prediction = j.content(current, &out), gaps, current.invalid, change.Prediction
	if len(current.entries)+len(entries) == 0 {
		return out
	}
	s, urgent := j.scale(change), map[finding.Identity]bool{}
	for i, e := range slices.Concat(current.entries, entries) {
		f := e.finding
		switch {
		case e.admissionOnly && !change.SpecEdited(), !s.of(f.Rule).lower(&f):
		case i < len(current.entries) && f.IsError() && !e.admissionOnly:
			out.FileErrors = append(out.FileErrors, f)
		default:
			out.Findings = append(out.Findings, f)
			urgent[finding.IdentityOf(f)] = urgent[finding.IdentityOf(f)] || e.urgent
		}
	}
	if len(out.FileErrors)+len(out.Findings) == 0 {
		return out
	}

	out.FileErrors, out.Findings = ordered(out.FileErrors), ordered(out.Findings)
	previous := j.old.of(change.Old)
	if out.OldFile = j.content(previous, &out); out.File == "" {
		out.File = j.content(current, &out)
	}
	out.Subject, out.Edited = change.Subject, change.edited()
	out.OldFindings = p.oldFindings(change, previous)
	said := finding.Statements(out.OldFindings)
	markPreexisting(&out, said)
	out.Findings = slices.DeleteFunc(out.Findings, func(f validation.Finding) bool {
		// A risk that stays just as it was matters only to a change that runs into it.
		return !f.IsError() && said[finding.StatementOf(f)] && !out.Plan.Starts() && !urgent[finding.IdentityOf(f)]
	})
	for f := range out.all() {
		locate(f, object, change.After, j.changed) // It goes by the class, which raising changes.
		s.raise(f, change.SpecEdited())
	}
	return out
}

// content encodes a file, unless nobody will read it.
func (j *judge) content(r rendered, out *Outcome) string {
	if j.request.OmitFiles && len(out.FileErrors) == 0 {
		return ""
	}
	return r.file.Content()
}

func (j *judge) change(key stores.Key) *Change {
	r := j.request
	_, presence := r.Before.Get(key)
	change := &Change{
		Old: live(r.Before, key), New: live(r.After, key), OldUnknown: presence == stores.Unknown,
		Before: r.Before, After: r.After, Now: j.now, shared: j.shared, old: j.old,
	}
	if change.New.Landing().Recreated {
		change.Old = nil
	}
	change.Target = targetOf(cmp.Or(change.New, change.Old), r.Before, r.After)
	change.Subject = j.isSubject(key) || j.isSubject(change.Target.Key)
	return change
}

// scale goes by the labels that the namespace has before the change, so that no
// change earns an exception by relabelling it.
func (j *judge) scale(change *Change) scale {
	key, view := cmp.Or(change.New, change.Old).Key, change.Before
	if _, known := view.Get(stores.NamespaceKey(key.Home())); known != stores.Present {
		view = change.After
	}
	return scale{j.pipeline, j.exceptions, key, view, j.now}
}

func (j *judge) isSubject(key stores.Key) bool {
	return j.changed(key) && (j.request.Subjects == nil || slices.Contains(j.request.Subjects, key))
}

// changed reports whether the proposal holds an object.
func (j *judge) changed(key stores.Key) bool {
	_, found := slices.BinarySearchFunc(j.request.Changes, key, func(c stores.ObjectChange, key stores.Key) int { return c.Key.Compare(key) })
	return found
}

// predict runs the dialect and the checks on a change, and returns what they
// find, at the rules' own severities. The gaps include the rendering's.
func (p *Pipeline) predict(change *Change, current rendered) ([]*FindingBuilder, []validation.Gap) {
	object, view := change.New, change.After
	if object == nil {
		object, view = change.Old, change.Before
	}
	dialect := p.dialectOf(view, object)
	report := &Report{pipeline: p, object: object.Ref()}
	if dialect == nil {
		p.inspectObject(change, report)
		return report.findings, distinctGaps(slices.Concat(current.gaps, report.gaps), object)
	}
	change.pipeline = p
	change.Rendering, change.Invalid = current.rendering, current.invalid
	change.Prediction = dialect.Predict(change, report)
	change.Prediction.Operation = operation(change)
	if change.New != nil && slices.ContainsFunc(change.New.Findings, validation.Finding.IsError) {
		// A plan made from half a spec would mislead.
		change.Prediction.Plan = nil
		report.findings = slices.DeleteFunc(report.findings, func(e *FindingBuilder) bool { return followsFrom(e.finding, change.New.Findings) })
	} else {
		if change.Prediction.Plan != nil {
			predicted := *change.Prediction.Plan // A dialect may return the rendering's plan, which others share.
			complete(&predicted, report.object, object.Kind)
			predicted.Assumed, predicted.Moves = change.OldUnknown, change.Prediction.Operation.names()
			change.Prediction.Plan = &predicted
		}
		if full := change.Prediction.Full; full != nil {
			complete(full, report.object, object.Kind)
			change.Rendering.Plan = full
		}
		for _, check := range p.config.Checks {
			check.Inspect(change, report)
		}
	}
	p.checkWaiver(change, change.New, report)
	p.checkWaiver(change, change.Target.New, report)
	return report.findings, distinctGaps(slices.Concat(current.gaps, report.gaps), object)
}

// oldFindings judges the old object as a subject in the old state.
func (p *Pipeline) oldFindings(change *Change, previous rendered) []validation.Finding {
	if change.Old == nil {
		return nil
	}
	unchanged := &Change{
		Old: change.Old, New: change.Old, Before: change.Before, After: change.Before,
		Target:  targetOf(change.Old, change.Before, change.Before),
		Subject: true, Now: change.Now, old: change.old, shared: change.shared,
	}
	entries, _ := p.predict(unchanged, previous)
	var findings []validation.Finding
	for _, e := range slices.Concat(previous.entries, entries) {
		findings = append(findings, e.finding)
	}
	return ordered(findings)
}

func distinctGaps(gaps []validation.Gap, o *stores.Object) []validation.Gap {
	if len(gaps) == 0 {
		return nil
	}
	seen := map[string]bool{}
	var kept []validation.Gap
	for _, gap := range gaps {
		if !seen[gap.Reason] {
			seen[gap.Reason] = true
			gap.Object = o.Ref()
			kept = append(kept, gap)
		}
	}
	return kept
}
