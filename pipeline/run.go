package pipeline

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Request is a change to judge.
type Request struct {
	Before, After *stores.Snapshot
	// Changes are in key order, as in a stores.Proposal.
	Changes []stores.ObjectChange
	// Subjects narrows the changed objects that count as subjects. Nil means all.
	Subjects []stores.Key
	// Earlier is optional: what Run made of the same change on another state. An old
	// object is not rendered again unless something that it reads differs there.
	Earlier *Evaluation
	// OmitFiles leaves an Outcome's File and OldFile empty unless it has FileErrors.
	OmitFiles bool
}

// Evaluation is what the pipeline found.
type Evaluation struct {
	// Outcomes has one entry for each affected object, in key order.
	Outcomes []Outcome
	// NotChecked holds the gaps that concern no single Rollout.
	NotChecked []validation.Gap
	// Installation says which versions the change was judged for.
	Installation []validation.Component
	// Now is the time at which the change was judged.
	Now time.Time
	// Exceptions are those that were configured then.
	Exceptions *Exceptions

	old *oldRenders
}

// Outcome is what a change means for one object.
type Outcome struct {
	Key stores.Key
	// Object is the object after the change; nil if it is deleted.
	Object *stores.Object
	// Target is the Rollout's target after the change, if it has one.
	Target *stores.Object
	// File is the rendered file after the change; "" if there is none.
	File string
	// FileErrors are the errors in File. Findings holds all others.
	FileErrors []validation.Finding
	Findings   []validation.Finding
	NotChecked []validation.Gap
	// Invalid is true if the controller cannot run the spec, so that most checks
	// passed it over. Neither a waiver nor a configured severity changes that.
	Invalid bool
	Prediction
	// Planned and Excepted are set by an audit: whether the object has a plan, and
	// for each finding, dropped or not, the exceptions that fit it.
	Planned  bool
	Excepted []*Exception

	// The rest is set only where there are findings, to tell whose fault they are.

	// Subject is true if the proposal holds the object or its target. Edited is true if
	// it creates, deletes or edits either, or the pod template that the object borrows.
	Subject, Edited bool
	// OldFile and OldFindings are those of the old object in the old state.
	OldFile     string
	OldFindings []validation.Finding
}

// all yields the file's errors and the other findings, for editing.
func (o *Outcome) all() iter.Seq[*validation.Finding] {
	return func(yield func(*validation.Finding) bool) {
		for _, findings := range [...][]validation.Finding{o.FileErrors, o.Findings} {
			for i := range findings {
				if !yield(&findings[i]) {
					return
				}
			}
		}
	}
}

// HasErrors reports whether any of its findings is an error.
func (o *Outcome) HasErrors() bool {
	return len(o.FileErrors) > 0 || slices.ContainsFunc(o.Findings, validation.Finding.IsError)
}

// PipelineResult is the output of a decision. A rejected change has only Plans.
type PipelineResult struct {
	// Files holds the rendered files of the affected objects, by path.
	Files map[string]string
	// Diff lists the files that differ from the published ones, by path.
	Diff  []FileDiff
	Plans []plan.Plan
}

// FileDiff is one file that a change adds (no Before), alters, or removes (no After).
type FileDiff struct {
	Path, Before, After string
}

// Run renders and validates every object that the request affects. An error
// means that it could not finish.
func (p *Pipeline) Run(ctx context.Context, request Request) (*Evaluation, error) {
	j := p.newJudge(request)
	keys := p.withInspected(p.Affected(request.After, request.Changes), request.Changes)
	reinstalled, gaps := p.underReinstalled(request)
	if len(reinstalled) > 0 {
		keys = slices.Compact(slices.SortedFunc(slices.Values(append(keys, reinstalled...)), stores.Key.Compare))
	}
	j.shared = newShared(request.Changes, keys)
	j.shared.writer = writerIn(ctx)
	evaluation, err := j.evaluate(ctx, keys, j.outcome)
	if err != nil {
		return nil, err
	}
	evaluation.NotChecked = append(p.blindSpots(request), gaps...)
	return evaluation, nil
}

func (p *Pipeline) newJudge(request Request) *judge {
	j := &judge{pipeline: p, request: request, now: p.config.Now(), exceptions: p.config.Exceptions(), old: &oldRenders{pipeline: p, view: request.Before}}
	if request.Earlier != nil {
		j.old.earlier = request.Earlier.old
	}
	return j
}

func (j *judge) evaluate(ctx context.Context, keys []stores.Key, outcome func(stores.Key) Outcome) (*Evaluation, error) {
	outcomes := make([]Outcome, len(keys))
	each := parallel.Each
	if j.oneCore {
		each = func(ctx context.Context, n int, work func(int) error) error { return parallel.Limited(ctx, n, 1, work) }
	}
	err := each(ctx, len(keys), func(i int) (err error) {
		defer recoverInto(&err, keys[i])
		outcomes[i] = outcome(keys[i])
		return nil
	})
	if err != nil {
		return nil, err
	}
	return &Evaluation{
		Outcomes: outcomes, Installation: j.pipeline.components(j.request.After, outcomes),
		Now: j.now, Exceptions: j.exceptions, old: j.old,
	}, nil
}

// blindSpots reports where a Rollout that preroll cannot see may be affected.
func (p *Pipeline) blindSpots(request Request) []validation.Gap {
	var gaps []validation.Gap
	if reason := request.After.Stale(); reason != "" {
		gaps = append(gaps, validation.Gap{Reason: "the cluster state may be out of date: " + reason})
	}
	seen := map[string]bool{}
	for _, change := range request.Changes {
		if change.New == nil && isAbsent(request.Before, change.Key) {
			gaps = append(gaps, validation.Gap{Object: p.catalog.Ref(change.Key),
				Reason: "the deletion of " + change.Key.String() + ": the state does not hold it, so check the namespace, and that the state is complete"})
		}
		namespace := change.Key.Home()
		kind := p.catalog.Kind(change.Key.GroupKind())
		if seen[namespace] || kind == nil || kind.Rollout || kind.Resource == "" {
			continue
		}
		seen[namespace] = true
		for _, rollouts := range p.rolloutKinds {
			if reason := request.After.WhyUnknown(rollouts.GroupKind(), namespace); reason != "" {
				gaps = append(gaps, validation.Gap{Reason: fmt.Sprintf("other Rollouts%s that use the changed objects: %s", within(namespace), reason)})
			}
		}
	}
	return slices.Compact(gaps)
}

func isAbsent(view *stores.Snapshot, key stores.Key) bool {
	_, presence := view.Get(key)
	return presence == stores.Absent
}

func within(namespace string) string {
	if namespace == "" {
		return ""
	}
	return " in namespace " + namespace
}
