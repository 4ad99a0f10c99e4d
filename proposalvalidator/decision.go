package proposalvalidator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// decision is one proposal on its way to a verdict, over one or more attempts.
type decision struct {
	*ServiceConfig
	proposal  *stores.Proposal
	subjects  []stores.Key
	omitFiles bool
	// published is read once, and shared by all attempts. It is nil without a provider.
	published func(path string) string
	// latest is that of the last attempt, whose old renders the next one builds on.
	latest *pipeline.Evaluation
}

func (s *Service) newDecision(base *stores.Snapshot, overlays map[string]*stores.StoreOverlay, subjects []stores.Key) (*decision, error) {
	d := &decision{ServiceConfig: &s.config, subjects: subjects, omitFiles: s.omitFiles}
	var err error
	if d.proposal, err = d.Pipeline.Catalog().Resolve(base, overlays); err != nil {
		return nil, err
	}
	if d.FileLookupProvider != nil {
		if d.published, err = d.FileLookupProvider(); err != nil {
			return nil, fmt.Errorf("the published files are unavailable: %w", err)
		}
	}
	return d, nil
}

// attempt is the proposal judged on one state.
type attempt struct {
	base, after *stores.Snapshot
	evaluation  *pipeline.Evaluation
	findings    []validation.Finding
	gaps        []validation.Gap
}

func (a *attempt) valid() bool { return !slices.ContainsFunc(a.findings, validation.Finding.IsError) }

// leniency says whether errors are excused for being in the baseline too.
type leniency bool

const (
	excuseUnchanged leniency = true
	excuseNothing   leniency = false
)

func (d *decision) attempt(ctx context.Context, base *stores.Snapshot, lenient leniency) (*attempt, error) {
	before, after := d.proposal.Views(base)
	a := &attempt{base: base, after: after}
	evaluation, err := d.Pipeline.Run(ctx, pipeline.Request{
		Before: before, After: after, Changes: d.proposal.Changes, Subjects: d.subjects, Earlier: d.latest, OmitFiles: d.omitFiles,
	})
	if err != nil {
		return nil, err
	}
	d.latest, a.evaluation, a.gaps = evaluation, evaluation, evaluation.NotChecked
	if lenient {
		for i := range evaluation.Outcomes {
			d.excuseUntouched(&evaluation.Outcomes[i])
		}
		d.excuseReapplied(before, after, evaluation.Outcomes)
	}
	for i := range evaluation.Outcomes {
		outcome := &evaluation.Outcomes[i]
		findings := excused(outcome, evaluation.Now)
		a.findings, a.gaps = append(a.findings, findings...), append(a.gaps, outcome.NotChecked...)
		if reason := passedOver(outcome, findings); reason != "" {
			a.gaps = append(a.gaps, validation.Gap{Object: outcome.Object.Ref(), Reason: reason})
		}
	}
	return a, nil
}

// conclude turns the last attempt into the two results.
func (d *decision) conclude(ctx context.Context, a *attempt, err error) (*pipeline.PipelineResult, *validation.ValidationResult) {
	output := &pipeline.PipelineResult{}
	if err == nil && a.valid() && !d.omitFiles {
		output.Files, output.Diff, err = d.files(ctx, a)
	}
	// A caller that has gone away may have acted on its timeout already.
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return undecided(validation.PhaseRender, err)
	}
	for i, outcome := range a.evaluation.Outcomes {
		if outcome.Plan != nil {
			output.Plans = append(slices.Grow(output.Plans, len(a.evaluation.Outcomes)-i), *outcome.Plan)
		}
	}
	slices.SortStableFunc(a.findings, func(x, y validation.Finding) int { return x.Severity.Compare(y.Severity) })
	result := &validation.ValidationResult{Valid: a.valid(), Findings: a.findings, NotChecked: a.gaps, Installation: a.evaluation.Installation}
	if !result.Valid {
		result.Phase, result.Error = validation.PhaseValidate, summary(result.Errors())
	}
	return output, result
}

func summary(errs []validation.Finding) error {
	if len(errs) == 1 {
		return errors.New(errs[0].String())
	}
	return fmt.Errorf("%s, and %d more", errs[0], len(errs)-1)
}

// files returns the rendered output and its difference from the published files.
func (d *decision) files(ctx context.Context, a *attempt) (map[string]string, []pipeline.FileDiff, error) {
	outcomes := a.evaluation.Outcomes
	diffs := make([]pipeline.FileDiff, len(outcomes))
	err := parallel.Each(ctx, len(diffs), func(i int) (err error) {
		path := pipeline.FilePath(outcomes[i].Key)
		diffs[i] = pipeline.FileDiff{Path: path, After: outcomes[i].File}
		if d.published != nil {
			diffs[i].Before = d.published(path)
		} else {
			diffs[i].Before, err = a.evaluation.OldFile(outcomes[i].Key)
		}
		return err
	})
	files := make(map[string]string, len(diffs))
	for _, diff := range diffs {
		if diff.After != "" {
			files[diff.Path] = diff.After
		}
	}
	diffs = slices.DeleteFunc(diffs, func(diff pipeline.FileDiff) bool { return diff.Before == diff.After })
	slices.SortFunc(diffs, func(x, y pipeline.FileDiff) int { return cmp.Compare(x.Path, y.Path) })
	return files, diffs, err
}
