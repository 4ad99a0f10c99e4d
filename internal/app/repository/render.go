package repository

import (
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/discover/plain"
	"github.com/preroll-dev/preroll/internal/base/parallel"
)

// Render returns the selected applications as the work tree has them, by
// destination and name, and what could not be read to find them.
func (r *Repository) Render(ctx context.Context) (applications []*discover.Rendered, notChecked []string, err error) {
	r.optional = func(a *discover.Rendered) bool { return !r.isSelected(a) }
	applications, err = r.walk(ctx, r.work.Tree, "the work tree", false)
	if err == nil && r.checkSelection(applications) != nil { // A chart may define what was asked for.
		r.optional = nil
		applications, err = r.walk(ctx, r.work.Tree, "the work tree", false)
	}
	if err == nil && !hasApplications(applications) {
		applications, err = r.walk(ctx, r.work.Tree, "the work tree", true)
		_, applications = plain.Group(nil, applications)
	}
	if err == nil && !hasApplications(applications) {
		err = r.errNoApplications()
	}
	if err != nil {
		return nil, nil, err
	}
	if err := r.checkSelection(applications); err != nil {
		return nil, nil, err
	}
	applications = slices.DeleteFunc(applications, func(a *discover.Rendered) bool { return !r.isSelected(a) })
	err = parallel.Limited(ctx, len(applications), runtime.GOMAXPROCS(0), func(i int) error {
		if !applications[i].IsExact() {
			applications[i] = applications[i].Traced(ctx)
		}
		return nil
	})
	slices.SortStableFunc(applications, func(a, b *discover.Rendered) int {
		return cmp.Or(cmp.Compare(a.Destination, b.Destination), cmp.Compare(a.Name, b.Name))
	})
	for _, gap := range r.gaps {
		notChecked = append(notChecked, gap.Reason)
	}
	return applications, notChecked, err
}
