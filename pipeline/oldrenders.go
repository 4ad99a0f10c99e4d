package pipeline

import (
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
	renders sync.Map // from *stores.Object to func() oldRender
}

// oldRender is a render, with what it read.
type oldRender struct {
	rendered
	inputs *stores.Recording
}

func (r *oldRenders) of(o *stores.Object) rendered {
	if o == nil {
		return rendered{}
	}
	render, found := r.renders.Load(o)
	if !found {
		render, _ = r.renders.LoadOrStore(o, sync.OnceValue(func() oldRender { return r.reuseOrRender(o) }))
	}
	return render.(func() oldRender)().rendered
}

func (r *oldRenders) reuseOrRender(o *stores.Object) oldRender {
	for e := r.earlier; e != nil; e = e.earlier {
		if render, found := e.renders.Load(o); found {
			if done := render.(func() oldRender)(); done.inputs.HoldsIn(r.view) {
				return done
			}
		}
	}
	view, inputs := r.view.Record()
	return oldRender{r.pipeline.render(view, o), inputs}
}

// OldFile returns the file that the object at key had before the change, or "" if
// it had none. It fails only if a dialect panics.
func (e *Evaluation) OldFile(key stores.Key) (content string, err error) {
	defer recoverInto(&err, key)
	return e.old.of(live(e.old.view, key)).file.Content(), nil
}
