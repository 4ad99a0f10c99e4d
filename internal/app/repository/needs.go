package repository

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// shelf is where a need is looked for.
type shelf struct {
	destination, namespace string
	kind                   schema.GroupKind
}

// stock is what a shelf holds at the base, and once the change is applied.
type stock struct{ before, after map[string]*Object }

func shelfOf(a *discover.Rendered, need discover.Need) shelf {
	return shelf{cmp.Or(a.Home, a.Destination), need.Namespace, schema.GroupKind{Group: need.Group, Kind: need.Kind}}
}

// checkNeeds finds the applications that the change leaves without an object that
// they need. A render cannot tell those from one whose object never was in the
// repository, and makes up values that no cluster will get.
func (r *Repository) checkNeeds(ctx context.Context, change *Change, pairs []*pair) {
	needy := slices.DeleteFunc(slices.Clone(pairs), func(p *pair) bool {
		if p.after == nil || len(p.after.Needs) == 0 {
			return true
		}
		_, unrenderable := p.after.Unrenderable()
		return !p.selected || !p.touched() || p.held != "" || p.after.Suspended || p.after.Err != nil && !unrenderable
	})
	stocks := r.stocksFor(ctx, needy, pairs)
	for _, p := range needy {
		for _, need := range p.after.Needs {
			s := stocks[shelfOf(p.after, need)]
			if s.after[need.Name] != nil {
				continue
			}
			if old := s.before[need.Name]; old == nil {
				r.noteMisnamed(change, p, need, s, pairs)
			} else if change.noteLost(p, need, isDeleted(old)) {
				break
			}
		}
	}
}

func (r *Repository) stocksFor(ctx context.Context, needy, pairs []*pair) map[shelf]stock {
	stocks, destinations := map[shelf]stock{}, map[string]bool{}
	for _, p := range needy {
		for _, need := range p.after.Needs {
			at := shelfOf(p.after, need)
			stocks[at], destinations[at.destination] = stock{map[string]*Object{}, map[string]*Object{}}, true
		}
	}
	for _, p := range pairs {
		destination := p.latest().Destination
		if !destinations[destination] {
			continue
		}
		before, after := r.sidesOf(ctx, p)
		for _, o := range before {
			if s, wanted := stocks[shelf{destination, o.Namespace, groupKindOf(o.Document)}]; wanted {
				s.before[o.Name] = o
			}
		}
		for _, o := range after {
			if s, wanted := stocks[shelf{destination, o.Namespace, groupKindOf(o.Document)}]; wanted {
				s.after[o.Name] = o
			}
		}
	}
	return stocks
}

// noteLost sets aside the render of an application whose need has left the
// repository, and reports whether the application is certain to fail.
func (c *Change) noteLost(p *pair, need discover.Need, deleted bool) (fails bool) {
	const fix = "keep it, or stop referring to it in the same change"
	cause := fmt.Sprintf("this change deletes %s, which the %s needs", need, p.after.Kind)
	stopped := *p.after
	stopped.Output, stopped.Err = discover.Output{}, &discover.Unrenderable{Cause: need.String() + " is no longer in the repository"}
	switch {
	case !deleted:
	case need.Kind == "Secret":
		f := findingOfNeed(p, need, cause, fix)
		f.Severity, f.Excused = validation.SeverityWarning, "a controller may make the Secret from now on"
		c.Findings = append(c.Findings, f)
	default:
		at := p.after.Definition.Origin.Location(need.Field)
		stopped.Err, fails = &manifest.Error{File: at.File, Line: at.Line, Cause: cause, Fix: fix}, true
	}
	p.after = &stopped
	return fails
}

// noteMisnamed warns of a new need that looks like a slip. Many others are rightly
// in no repository, such as the variables that come with a cluster.
func (r *Repository) noteMisnamed(change *Change, p *pair, need discover.Need, s stock, pairs []*pair) {
	if p.before != nil && slices.ContainsFunc(p.before.Needs, func(old discover.Need) bool { return old.String() == need.String() }) {
		return
	}
	nearest := spelling.Nearest(need.Name, slices.Sorted(maps.Keys(s.after)))
	if nearest == "" {
		return
	}
	f := findingOfNeed(p, need, fmt.Sprintf("the %s needs %s, which is in no application of this destination", p.after.Kind, need), "did you mean "+nearest+"? If not, add it")
	mayHaveIt := func(other *pair) bool {
		return other != p && other.isUnrendered() && other.after.Destination == shelfOf(p.after, need).destination
	}
	if !r.Project.Complete || need.Kind == "Secret" || slices.ContainsFunc(pairs, mayHaveIt) {
		f.Severity, f.Excused = validation.SeverityWarning, "it may be applied from elsewhere"
	}
	change.Findings = append(change.Findings, f)
}

func findingOfNeed(p *pair, need discover.Need, message, fix string) validation.Finding {
	f := findingOf(finding.SourceFailed, p.after)
	f.Object, f.Field, f.Location = refOf(p.after.Definition), need.Field, p.after.Definition.Origin.Location(need.Field)
	f.Message, f.Fix = message, fix
	return f
}
