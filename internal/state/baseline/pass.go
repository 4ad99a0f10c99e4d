package baseline

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/base/squeeze"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// pass turns one publication and a backlog into the next publication. The two
// share their maps until the pass has something to write in one.
type pass struct {
	Config
	backlog
	draft      draft
	last, next *publication
	first      bool

	// edits are the changes that can alter a file.
	edits         []stores.ObjectChange
	turnedInvalid map[stores.Key]bool
}

func newPass(config Config, draft draft, last *publication, work backlog) *pass {
	first := last == nil
	if first {
		last = &publication{
			judged: stores.NewSnapshot(), changed: time.Now(), files: newFiles(),
			invalid: map[stores.Key]Invalid{}, rejected: map[stores.Key]rejection{},
		}
	}
	next := *last
	next.judged = work.view
	next.accepted = sync.OnceValue(func() *stores.Snapshot { return next.acceptedView(config.Pipeline) })
	return &pass{Config: config, backlog: work, draft: draft, last: last, next: &next, first: first, turnedInvalid: map[stores.Key]bool{}}
}

func (p *pass) run(ctx context.Context) error {
	for key := range p.keys {
		change := stores.ObjectChange{Key: key}
		change.Old, _ = p.last.judged.Get(key)
		change.New, _ = p.view.Get(key)
		_, rejected := p.last.rejected[key]
		if altersFiles(change.Old, change.New) || (rejected && change.New == nil) {
			p.edits = append(p.edits, change)
		}
	}
	keys := p.Pipeline.Affected(p.view, p.edits)
	if p.everything {
		keys = p.withAllFiles(keys)
	}
	if len(keys)+len(p.edits) == 0 {
		return nil
	}
	changed := make([]*changedFile, len(keys))
	err := parallel.Each(ctx, len(keys), func(i int) error {
		changed[i] = p.renderChanged(keys[i])
		return nil
	})
	if err != nil {
		return err
	}
	p.next.renders += uint64(len(keys))
	p.record(keys, changed)
	return p.judgeRevisions(ctx, keys)
}

// altersFiles is false for the bulk of all events: status, ReplicaSets, and the
// controllers' own edits.
func altersFiles(old, updated *stores.Object) bool {
	switch {
	case old == updated:
		return false
	case !feedsFiles(old) && !feedsFiles(updated):
		return false
	case old == nil || updated == nil:
		return true
	case old.Kind.Planned() && (!maps.Equal(old.Labels, updated.Labels) || !maps.Equal(old.Annotations, updated.Annotations)):
		return true // a policy can read them
	}
	return old.UID != updated.UID || old.Digest != updated.Digest || old.Terminating != updated.Terminating ||
		!slices.EqualFunc(old.Findings, updated.Findings, finding.Same)
}

func feedsFiles(o *stores.Object) bool {
	return o != nil && (!o.Kind.PerDecision || len(o.Findings) > 0)
}

// withAllFiles adds the key of every object that can have a file.
func (p *pass) withAllFiles(keys []stores.Key) []stores.Key {
	for _, kind := range p.Pipeline.Catalog().Kinds() {
		for o := range p.view.Scan(kind.GroupKind(), "") {
			if kind.Planned() || len(o.Findings) > 0 {
				keys = append(keys, o.Key)
			}
		}
	}
	slices.SortFunc(keys, stores.Key.Compare)
	return slices.Compact(keys)
}

// render gives no file for an object that makes a dialect panic. Decisions on
// that one are undecided, and the others go on.
func (p *pass) render(view *stores.Snapshot, key stores.Key) *pipeline.File {
	file, err := p.Pipeline.Render(view, key)
	if err != nil {
		p.Logger.Error("cannot render a stored object", "object", key.String(), "error", err)
	}
	return file
}

// changedFile is all that a pass holds of a file until it has rendered the others.
type changedFile struct {
	path string
	// content is nil if the file is gone, and invalid unless it has errors.
	content *squeeze.Text
	invalid *Invalid
}

// renderChanged returns nil if the file is as published.
func (p *pass) renderChanged(key stores.Key) *changedFile {
	file, path := p.render(p.view, key), pipeline.FilePath(key)
	content := file.Content()
	if content == p.last.files.content(path) {
		return nil
	}
	changed := &changedFile{path: path}
	if file != nil {
		changed.content = new(p.draft.press.Text([]byte(content)))
	}
	if file != nil && len(file.Errors) > 0 {
		changed.invalid = &Invalid{Object: file.Object, Errors: file.Errors}
	}
	return changed
}

// record takes in the files that differ from the published ones.
func (p *pass) record(keys []stores.Key, changed []*changedFile) {
	if !slices.ContainsFunc(changed, func(file *changedFile) bool { return file != nil }) {
		return
	}
	now := time.Now()
	p.next.invalid, p.next.changed = maps.Clone(p.last.invalid), now
	for i, file := range changed {
		if file == nil {
			continue
		}
		if file.content == nil {
			p.draft.files.Delete(file.path)
		} else {
			p.draft.files.Set(file.path, *file.content)
		}
		key := keys[i]
		if delete(p.next.invalid, key); file.invalid == nil {
			continue
		}
		earlier, already := p.last.invalid[key]
		if file.invalid.Since = earlier.Since; !already {
			file.invalid.Since, p.turnedInvalid[key] = now, true
		}
		p.next.invalid[key] = *file.invalid
	}
	p.next.files = files{p.draft.files.Copy()}
}
