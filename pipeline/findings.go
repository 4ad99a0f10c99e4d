package pipeline

import (
	"cmp"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// ordered sorts the findings of one object and drops repeats.
func ordered(findings []validation.Finding) []validation.Finding {
	slices.SortStableFunc(findings, func(a, b validation.Finding) int {
		return cmp.Or(cmp.Compare(a.Field, b.Field), cmp.Compare(a.Rule, b.Rule), cmp.Compare(a.Message, b.Message))
	})
	return slices.CompactFunc(findings, finding.Same)
}

// markPreexisting marks the findings of faults that the old object had too.
//
// One fault can give several findings, such as one for each metric of a template.
// An edit that adds one more has made a new fault, so each old finding accounts for
// only one: the same finding if that is still there, or else any of its fault. A
// move edits nothing that could add a fault, however many findings it leads to.
func markPreexisting(out *Outcome, said map[finding.Statement]bool) {
	faults := map[finding.Identity]int{}
	for _, f := range out.OldFindings {
		faults[finding.IdentityOf(f)]++
	}
	for _, reworded := range [...]bool{false, true} {
		for f := range out.all() {
			id := finding.IdentityOf(*f)
			if left, had := faults[id]; had && !f.Preexisting && (reworded || said[finding.StatementOf(*f)]) {
				f.Preexisting, faults[id] = left > 0 || out.Operation != OperationEdit, left-1
			}
		}
	}
}

// locate points a finding at its source. changed is true of the proposal's objects.
func locate(f *validation.Finding, o *stores.Object, view *stores.Snapshot, changed func(stores.Key) bool) {
	f.Object, f.Location = o.Ref(), o.Locate(f.Field)
	f.Related = slices.Clone(f.Related)
	inChange := changed(o.Key)
	for i := range f.Related {
		related := &f.Related[i]
		key := stores.KeyOf(related.Object)
		other, _ := view.Get(key)
		related.Location = other.Locate(related.Field)
		if related.Deleted = changed(key) && other == nil; related.Deleted && f.Class == validation.ClassMissing {
			f.Fix = "this change deletes " + key.String() + ": keep it, or stop referring to it in the same change"
		}
		if !inChange && changed(key) && related.File != "" {
			f.Location, inChange = related.Location, true
		}
	}
}
