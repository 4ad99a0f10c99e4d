package repository

import (
	"context"
	"slices"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// noteTwins reports an application that is defined twice, if the change edits
// either definition.
func (c *Change) noteTwins(ctx context.Context, p *pair) {
	if !p.selected || p.after == nil {
		return
	}
	isOld := func(a *discover.Rendered) bool {
		same := func(old *discover.Rendered) bool { return sameContent(old.Definition, a.Definition) }
		return p.before != nil && (same(p.before) || slices.ContainsFunc(p.before.Twins, same))
	}
	for _, twin := range p.after.Twins {
		old, edited := p.after, twin
		if isOld(edited) {
			old, edited = edited, old
		}
		if isOld(edited) || haveRivalParents(old, edited) {
			continue
		}
		f := findingOf(finding.ApplicationConflict, p.after)
		f.Object, f.Field = refOf(edited.Definition), "metadata.name"
		f.Location = edited.DefinitionOrigin(ctx).Location(f.Field)
		f.Message, f.Fix = twin.Kind+" "+twin.Name+" is defined twice, with different content, and only one of the two is checked", "rename one of them"
		f.Related = []validation.Related{{Object: refOf(old.Definition), Field: f.Field, Location: old.DefinitionOrigin(ctx).Location(f.Field)}}
		switch {
		case p.before != nil && len(p.before.Twins) > 0:
			f.Severity, f.Preexisting, f.Excused = validation.SeverityWarning, true, "it was defined twice before this change"
		case old.Parent == nil || edited.Parent == nil:
			f.Severity, f.Excused = validation.SeverityWarning, "nothing in the repository says that both are applied to one cluster"
		}
		c.Findings = append(c.Findings, f)
		return
	}
}

// haveRivalParents is true where the definitions are objects that two applications
// of one destination disagree about, which is reported as such.
func haveRivalParents(a, b *discover.Rendered) bool {
	a, b = a.Parent, b.Parent
	return a != nil && b != nil && a.ID != b.ID && !a.Generator && !b.Generator && a.Destination == b.Destination
}
