package proposalvalidator

import (
	"context"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// retryWithheld tries an update with rejected revisions withheld, so that one
// broken shared object does not freeze all who use it. The proposal's own
// objects lie over whatever is withheld, so they are always judged as they are.
// It builds on the denied attempt's state, which holds what was read afresh.
func (d *decision) retryWithheld(ctx context.Context, denied *attempt) (*attempt, error) {
	if d.AdmissionStoreProvider == nil || !d.isUpdate() {
		return denied, nil
	}
	provider, available, err := d.AdmissionStoreProvider(ctx, denied.base)
	if err != nil {
		d.Logger.WarnContext(ctx, "cannot withhold rejected revisions", "error", err)
		return denied, ctx.Err()
	}
	if !available {
		return denied, nil
	}
	a, err := d.attempt(ctx, provider.Snapshot(), excuseNothing)
	if err != nil || !a.valid() {
		return denied, err
	}
	warnings := d.withheldWarnings(denied, a)
	if len(warnings) == 0 {
		return denied, nil
	}
	a.findings = append(a.findings, warnings...)
	return a, nil
}

func (d *decision) isUpdate() bool {
	return !slices.ContainsFunc(d.proposal.Changes, func(change stores.ObjectChange) bool {
		isSubject := d.subjects == nil || slices.Contains(d.subjects, change.Key)
		return isSubject && (change.Old == nil || change.New == nil)
	})
}

// withheldWarnings names, for each object that was denied, what was withheld
// among itself and the objects that it uses.
func (d *decision) withheldWarnings(denied, admitted *attempt) []validation.Finding {
	var warnings []validation.Finding
	done := map[stores.Key]bool{}
	for _, f := range denied.findings {
		root := stores.KeyOf(f.Object)
		if !f.IsError() || done[root] {
			continue
		}
		done[root] = true
		for _, key := range differing(root, denied.after, admitted.after) {
			ref := d.Pipeline.Catalog().Ref(key)
			warnings = append(warnings, validation.Finding{
				Rule: finding.Withheld.ID, Severity: finding.Withheld.Severity, Class: finding.Withheld.Class,
				Object: f.Object, Related: []validation.Related{{Object: ref}},
				Message: "judged with the last accepted revision of " + ref.String() + "; the controller still sees the broken one",
				Fix:     "repair " + ref.String() + ": " + f.Message,
			})
		}
	}
	return warnings
}

// differing walks what root uses in either view, and returns the keys at which
// the two hold different revisions.
func differing(root stores.Key, a, b *stores.Snapshot) []stores.Key {
	var keys []stores.Key
	seen := map[stores.Key]bool{}
	for queue := []stores.Key{root}; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if seen[key] {
			continue
		}
		seen[key] = true
		inA, _ := a.Get(key)
		inB, _ := b.Get(key)
		if !sameRevision(inA, inB) {
			keys = append(keys, key)
		}
		for _, o := range [...]*stores.Object{inA, inB} {
			if o != nil {
				queue = append(queue, o.Uses...)
			}
		}
	}
	return keys
}
