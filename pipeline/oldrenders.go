package pipeline

import (
	"slices"
	"sync"

	"github.com/preroll-dev/preroll/stores"
)

// oldRenders renders the objects of the state before a change, each at most once.
// The verdict on an object, its neighbours' checks and the diff all ask for them.
// It lives no longer than its decision.
type oldRenders struct {
	pipeline *Pipeline
	view     *stores.Snapshot
	// earlier is that of the decision's previous attempt, or nil.
	earlier *oldRenders
	renders sync.Map // from *stores.Object to func() rendered
}

func (r *oldRenders) of(o *stores.Object) rendered {
	if o == nil {
		return rendered{}
	}
	render, found := r.renders.Load(o)
	if !found {
		render, _ = r.renders.LoadOrStore(o, sync.OnceValue(func() rendered {
			for e := r.earlier; e != nil; e = e.earlier {
				if _, done := e.renders.Load(o); done && sameInputs(o.Key, e.view, r.view) {
					return e.of(o)
				}
			}
			return r.pipeline.render(r.view, o)
		}))
	}
	return render.(func() rendered)()
}

// sameInputs reports whether two views hold the same of all that a render of root
// may read. It follows the links of Affected, in the other direction.
func sameInputs(root stores.Key, a, b *stores.Snapshot) bool {
	seen := map[stores.Key]bool{}
	for queue := []stores.Key{root}; len(queue) > 0; queue = queue[1:] {
		key := queue[0]
		if seen[key] {
			continue
		}
		seen[key] = true
		o, presence := a.Get(key)
		if other, otherPresence := b.Get(key); o != other || presence != otherPresence {
			return false
		}
		if o != nil && o.Kind.Rollout && key != root {
			continue // A Rollout passes no change on.
		}
		affecting := a.Affecting(key)
		if !slices.Equal(affecting, b.Affecting(key)) {
			return false
		}
		for _, source := range affecting {
			queue = append(queue, source.Key)
		}
		if o != nil {
			queue = append(queue, o.Uses...)
		}
	}
	return true
}

// OldFile returns the file that the object at key had before the change, or "" if
// it had none. It fails only if a dialect panics.
func (e *Evaluation) OldFile(key stores.Key) (content string, err error) {
	defer recoverInto(&err, key)
	return e.old.of(live(e.old.view, key)).file.Content(), nil
}
