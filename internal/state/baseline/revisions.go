package baseline

import (
	"context"
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/stores"
)

// rejection says that the judged revision of an object is rejected. An object
// without one is accepted, so accepted revisions cost no memory of their own.
type rejection struct {
	// accepted is its last accepted revision, or nil if this replica saw none.
	accepted *stores.Object
	// victim is an object that it makes invalid, which may be itself.
	victim stores.Key
}

// judgeRevisions settles the revisions that are new, and those that were
// rejected for the sake of a file that has been rendered again.
func (p *pass) judgeRevisions(ctx context.Context, rendered []stores.Key) error {
	if len(p.next.invalid)+len(p.last.rejected) == 0 {
		return nil
	}
	named := p.namedByErrors()
	// suspects maps an object to its last accepted revision.
	suspects := map[stores.Key]*stores.Object{}
	if p.first { // all is new, though nothing is an edit
		for key := range named {
			suspects[key] = nil
		}
	}
	for _, change := range p.edits {
		suspects[change.Key] = change.Old
	}
	for key, r := range p.last.rejected {
		_, edited := suspects[key]
		if _, again := slices.BinarySearchFunc(rendered, r.victim, stores.Key.Compare); edited || again {
			suspects[key] = r.accepted
		}
	}
	p.next.rejected = maps.Clone(p.last.rejected)
	for key, accepted := range suspects {
		if err := ctx.Err(); err != nil {
			return err
		}
		delete(p.next.rejected, key)
		if r, rejected := p.judgeRevision(key, accepted, named); rejected {
			p.next.rejected[key] = r
		}
	}
	return nil
}

// namedByErrors maps the invalid objects to themselves, and each object that
// their errors name to one of them.
func (p *pass) namedByErrors() map[stores.Key]stores.Key {
	named := map[stores.Key]stores.Key{}
	for key, invalid := range p.next.invalid {
		for _, f := range invalid.Errors {
			for _, related := range f.Related {
				named[stores.KeyOf(related.Object)] = key
			}
		}
	}
	for key := range p.next.invalid {
		named[key] = key
	}
	return named
}

func (p *pass) judgeRevision(key stores.Key, accepted *stores.Object, named map[stores.Key]stores.Key) (r rejection, rejected bool) {
	current, _ := p.view.Get(key)
	// A deletion is no revision, so it cannot be withheld. Nor is a policy at
	// fault when a Rollout fails it.
	if current == nil || current.Kind.Resource == "" {
		return r, false
	}
	if accepted != nil && accepted.UID == current.UID {
		r.accepted = accepted
	}
	if _, invalid := p.next.invalid[key]; invalid || r.accepted == nil {
		r.victim, rejected = named[key]
		return r, rejected
	}
	r.victim, rejected = p.victimOf(stores.ObjectChange{Key: key, Old: r.accepted, New: current})
	return r, rejected
}

// victimOf finds an object with an error that it would not have without the
// change. An edit that merely leaves a Rollout as broken as it was is accepted.
func (p *pass) victimOf(change stores.ObjectChange) (stores.Key, bool) {
	without := p.view.With(map[stores.Key]*stores.Object{change.Key: change.Old})
	for _, key := range p.Pipeline.Affected(p.view, []stores.ObjectChange{change}) {
		invalid, found := p.next.invalid[key]
		if !found {
			continue
		}
		p.next.renders++
		if file := p.render(without, key); file != nil && finding.Added(invalid.Errors, file.Errors) {
			return key, true
		}
	}
	return stores.Key{}, false
}
