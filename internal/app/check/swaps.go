package check

import (
	"context"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/proposal"
	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// swapWarnings are about the names in a change that are likely mistyped.
type swapWarnings struct {
	findings []validation.Finding
	// named holds the objects that they name, as messages do.
	named map[string]bool
}

// findSwaps is for a state that is only the base. An object that no manifest has may
// come from elsewhere. But if it takes the place of one that the manifests still have, its
// name is more likely mistyped. The change is judged with such objects absent, to
// learn which fields name them.
func findSwaps(ctx context.Context, rules *pipeline.Pipeline, base *stores.Snapshot, change *proposal.Decoded) (swapWarnings, error) {
	replaced := swaps(rules.Catalog(), base, change)
	if len(replaced) == 0 {
		return swapWarnings{}, nil
	}
	absent := make(map[stores.Key]*stores.Object, len(replaced))
	for key := range replaced {
		absent[key] = nil
	}
	strict, err := change.Judge(ctx, serviceOn(rules, base.With(absent)).WithoutFiles())
	if err != nil {
		return swapWarnings{}, err
	}
	w := swapWarnings{named: map[string]bool{}}
	for _, f := range strict.Findings {
		at := slices.IndexFunc(f.Related, func(r validation.Related) bool { return replaced[stores.KeyOf(r.Object)] != nil })
		if at < 0 || f.Class != validation.ClassMissing {
			continue
		}
		key := stores.KeyOf(f.Related[at].Object)
		f.Message = strings.Replace(f.Message, " does not exist", " is in neither the change nor the base", 1)
		if nearest := spelling.Nearest(key.Name, replaced[key]); nearest != "" && !strings.HasPrefix(f.Fix, didYouMean) {
			f.Fix = didYouMean + nearest + "? If not, " + f.Fix
		}
		if f.IsError() {
			f.Severity, f.Excused = validation.SeverityWarning, "it may be applied from elsewhere"
		}
		w.findings, w.named[key.String()] = append(w.findings, f), true
	}
	return w, nil
}

// addTo puts the warnings in the place of the verdict's notes that those objects are unknown.
func (w swapWarnings) addTo(verdict *validation.Verdict) {
	verdict.Findings = append(verdict.Findings, w.findings...)
	verdict.NotChecked = slices.DeleteFunc(verdict.NotChecked, func(gap validation.Gap) bool {
		name, _, _ := strings.Cut(gap.Reason, ": ")
		return w.named[name]
	})
}

const didYouMean = "did you mean "

// swaps maps each unknown object that a written one has come to use to the names of those
// of its kind that it no longer uses, and that stay.
func swaps(catalog *stores.Catalog, base *stores.Snapshot, change *proposal.Decoded) map[stores.Key][]string {
	written := make(map[stores.Key]bool, len(change.Written))
	for _, o := range change.Written {
		written[o.Key] = true
	}
	replaced := map[stores.Key][]string{}
	for _, o := range change.Written {
		old, _ := base.Get(o.Key)
		if old == nil {
			continue
		}
		left := map[stores.Scope][]string{}
		for _, key := range old.Uses {
			if _, kept := slices.BinarySearchFunc(o.Uses, key, stores.Key.Compare); !kept && written[key] {
				left[scopeOf(key)] = append(left[scopeOf(key)], key.Name)
			}
		}
		for _, key := range o.Uses {
			if names := left[scopeOf(key)]; names != nil && !written[key] && catalog.Kind(key.GroupKind()) != nil {
				_, had := slices.BinarySearchFunc(old.Uses, key, stores.Key.Compare)
				if _, presence := base.Get(key); !had && presence == stores.Unknown {
					replaced[key] = names
				}
			}
		}
	}
	return replaced
}
