package pipeline

import (
	"context"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Audited returns, by namespace and then in order, the objects that an audit judges:
// those with a plan or with faults of their own. No namespaces means all.
func (p *Pipeline) Audited(view *stores.Snapshot, namespaces []string) map[string][]stores.Key {
	audited := map[string][]stores.Key{}
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
		for _, kind := range p.catalog.Kinds() {
			for o := range view.Scan(kind.GroupKind(), namespace) {
				// What a controller made is the record of a release, and nobody's to repair.
				ownFaults := o.Owner == nil && (len(o.Findings) > 0 || p.standalone[o.Kind] != nil || len(p.objectChecks[o.Kind]) > 0)
				if !o.Terminating && (ownFaults || p.dialectOf(view, o) != nil) {
					audited[o.Key.Namespace] = append(audited[o.Key.Namespace], o.Key)
				}
			}
		}
	}
	for namespace, keys := range audited {
		slices.SortFunc(keys, stores.Key.Compare)
		audited[namespace] = slices.Compact(keys)
	}
	return audited
}

// Audit judges objects with no change: as they stand, and as their next release would
// find them. It passes over a key that view does not hold. The outcomes have no files and
// no plans. What is the same for a namespace is worked out once in each call, so a caller
// keeps its objects together.
func (p *Pipeline) Audit(ctx context.Context, view *stores.Snapshot, keys []stores.Key, oneCore bool) (*Evaluation, error) {
	j := p.newJudge(Request{Before: view, After: view})
	j.shared, j.oneCore = newShared(nil, nil), oneCore
	return j.evaluate(ctx, keys, j.audit)
}

func (j *judge) audit(key stores.Key) Outcome {
	p, change := j.pipeline, j.change(key)
	if change.Audit = true; change.New == nil {
		return Outcome{Key: key}
	}
	current := j.old.of(change.New)
	defer j.old.forget(change.New) // A large fleet would hold thousands.
	today, gaps := p.predict(change, current)
	next, moreGaps := p.rehearse(*change)
	out := Outcome{
		Key: key, Object: change.New, Target: change.Target.New, Invalid: current.invalid,
		NotChecked: distinctGaps(slices.Concat(gaps, moreGaps), change.New), Planned: p.dialectOf(change.After, change.New) != nil,
	}
	s := j.scale(change)
	for _, f := range todayAndNext(slices.Concat(current.entries, today), next) {
		set := s.of(f.Rule)
		out.noteException(set)
		if set.lower(&f) {
			locate(&f, change.New, change.After, j.changed)
			s.raise(&f, true)
			out.Findings = append(out.Findings, f)
		}
	}
	return out
}

// rehearse runs the checks as for an update that alters nothing which they read.
func (p *Pipeline) rehearse(change Change) ([]*FindingBuilder, []validation.Gap) {
	if change.pipeline == nil || slices.ContainsFunc(change.New.Findings, validation.Finding.IsError) {
		return nil, nil
	}
	change.Subject, change.Rehearsal = true, true
	change.Prediction = Prediction{Plan: change.Rendering.Plan}
	report := &Report{pipeline: p, object: change.New.Ref()}
	for _, check := range p.config.Checks {
		check.Inspect(&change, report)
	}
	return report.findings, report.gaps
}

// todayAndNext says each fault once. One that is only a risk today, and would stop
// the next release, is told as that release would be.
func todayAndNext(today, next []*FindingBuilder) []validation.Finding {
	var findings []validation.Finding
	broken, ahead := map[finding.Identity]bool{}, map[finding.Identity]bool{}
	// A warning that foretells an error has another rule, with the same field and objects.
	cause := func(f validation.Finding) finding.Identity {
		f.Rule = ""
		return finding.IdentityOf(f)
	}
	for _, e := range next {
		if ahead[finding.IdentityOf(e.finding)] = true; e.finding.IsError() && len(e.finding.Related) > 0 {
			ahead[cause(e.finding)] = true
		}
	}
	for _, e := range today {
		f, id := e.finding, finding.IdentityOf(e.finding)
		f.NextRelease = e.admissionOnly || !f.IsError() && !e.urgent
		if e.stopsRelease {
			f.Severity, f.NextRelease = validation.SeverityError, true
		}
		if told := f.NextRelease && ahead[id] || !f.IsError() && ahead[cause(f)]; !told {
			findings, broken[id] = append(findings, f), true
		}
	}
	for _, e := range next {
		if f := e.finding; !broken[finding.IdentityOf(f)] {
			f.NextRelease = true
			findings = append(findings, f)
		}
	}
	return ordered(findings)
}

// noteException records the exceptions that fit a finding.
func (o *Outcome) noteException(set setting) {
	for _, e := range [...]*Exception{set.by, set.ended} {
		if e != nil {
			o.Excepted = append(o.Excepted, e)
		}
	}
}

// Unseen reports where view may lack workloads that an audit of these namespaces should judge.
func (p *Pipeline) Unseen(view *stores.Snapshot, namespaces []string) (gaps []validation.Gap) {
	if reason := view.Stale(); reason != "" {
		gaps = append(gaps, validation.Gap{Reason: "the cluster state may be out of date: " + reason})
	}
	if len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		for _, kind := range p.catalog.Kinds() {
			if reason := view.WhyUnknown(kind.GroupKind(), namespace); reason != "" && p.dialects[kind] != nil {
				gaps = append(gaps, validation.Gap{Reason: kind.Kind + "s" + within(namespace) + ": " + reason})
			}
		}
	}
	return slices.Compact(gaps)
}
