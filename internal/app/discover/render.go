package discover

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Rendered is an application with its output. That may come from the cache,
// without origins and without the values of Secrets: Traced has both.
type Rendered struct {
	*Application
	// Parent rendered the Definition. It is nil for a root.
	Parent *Rendered
	Output
	// Err says why there is no Output.
	Err error
	// Twins are other definitions under the same ID. They may not be rendered.
	Twins []*Rendered

	render *render
	tool   Tool
	// optional is the answer of Options.Optional.
	optional bool
	// definedAt is the Definition's index in the Parent's documents.
	definedAt int
	// revision and objects are what the render agrees with.
	revision *revision
	objects  *objects
	// definitionInputs is what the tool read to define the children.
	definitionInputs map[question]string
}

// render is the outcome of one call of Application.Render, which holds wherever
// its inputs get the same answers.
type render struct {
	inputs map[question]string
	output Output
	err    error
	// digests and secret have an entry for each document.
	digests []string
	secret  []bool
	// fetchedAt is zero if nothing came from the network.
	fetchedAt time.Time
	private   bool
	// traced is nil for a render from the disk, until it has been repeated.
	traced atomic.Pointer[render]
}

func (r *Rendered) newScope(ctx context.Context) *Scope {
	scope := &Scope{ctx: ctx, revision: r.revision, destination: r.Destination, home: cmp.Or(r.Home, r.Destination), objects: r.objects}
	if r.optional {
		scope.optional = r.Application
	}
	return scope
}

// key stands for all that a render depends on besides its Scope.
func (r *Rendered) key() string {
	var definition any
	_ = json.Unmarshal(r.Definition.JSON, &definition) // Nil without a Definition.
	return digest.New().Add(r.ID, r.Destination, r.Home, r.Namespace, r.Path, r.Settings, digest.JSON(definition)).String()
}

// obtain renders, unless the cache has a render whose inputs are the same.
func (r *Rendered) obtain(ctx context.Context) {
	r.optional = r.revision.Optional != nil && !r.Generator && r.revision.Optional(r)
	r.render = r.revision.Cache.find(r.key(), r.newScope(ctx).agrees, func() *render { return r.run(ctx, []*render{nil}) })
	r.Output, r.Err = r.render.output, r.render.err
}

func (r *Rendered) run(ctx context.Context, tracing []*render) *render {
	scope := r.newScope(ctx)
	// A render that is repeated has fetched before.
	if scope.tracing = tracing; r.render != nil {
		scope.optional = nil
	}
	application := r.tracedApplication(ctx, tracing)
	output, err := renderSafely(ctx, application, scope)
	if cause := scope.unreadSubmodule(err != nil); cause != "" && err != nil {
		err = &Unrenderable{Cause: cause}
	} else if cause != "" {
		output.Missing = append(output.Missing, cause)
	}
	if err != nil || len(output.Missing) > 0 {
		// It may have stopped early, so anything in its folders counts as an input.
		for _, dir := range scope.folders {
			if dir != "" {
				scope.note(ask(askSubtree, dir))
			}
		}
	}
	done := &render{err: err}
	if err == nil {
		done.output = output
	}
	// A render that was given up for its time may still be reading.
	scope.mu.Lock()
	done.inputs, done.private, scope.inputs = scope.inputs, scope.private, nil
	if scope.fetched {
		done.fetchedAt = time.Now()
	}
	foreign := scope.foreign
	scope.mu.Unlock()
	if foreign {
		done.blameDefinition(application.Definition.Origin)
	}
	for _, document := range done.output.Documents {
		done.digests, done.secret = append(done.digests, digest.Bytes(document.JSON)), append(done.secret, holdsSecret(document))
	}
	done.traced.Store(done)
	return done
}

// blameDefinition moves the origins that lie in another repository or revision to
// the definition, which is the one place here that the author can edit.
func (r *render) blameDefinition(definition *manifest.Origin) {
	for i, document := range r.output.Documents {
		if file := document.Origin.File(); definition != nil && document.Origin != nil && file != definition.File() && !r.read(file) {
			r.output.Documents[i].Origin = document.Origin.BuiltFrom([]*manifest.Origin{definition})
		}
	}
}

func (r *render) read(name string) bool {
	_, read := r.inputs[ask(askContent, name)]
	return read
}

// renderSafely keeps a library's panic on one source from hiding all other results.
func renderSafely(ctx context.Context, application *Application, scope *Scope) (output Output, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = &Unrenderable{Cause: fmt.Sprintf("preroll crashed on the source (%T); please report this", cause)}
		}
	}()
	return application.Render(ctx, scope)
}

// tracedApplication returns the application with an origin for its Definition.
func (r *Rendered) tracedApplication(ctx context.Context, tracing []*render) *Application {
	if r.Parent == nil || r.Definition.Origin != nil {
		return r.Application
	}
	definition := r.Parent.tracedDocument(ctx, r.definedAt, tracing)
	if again := r.tool.Define(r.Parent.newScope(ctx), r.Parent.Application, definition); again != nil {
		return again
	}
	return r.Application
}

// trace repeats a render that came from the disk. It holds no lock, since two
// applications may each look up an object of the other.
func (r *Rendered) trace(ctx context.Context, tracing []*render) *render {
	if r.render.traced.Load() == nil && !slices.Contains(tracing, r.render) {
		r.render.traced.CompareAndSwap(nil, r.run(ctx, append(slices.Clip(tracing), r.render)))
	}
	return r.render.traced.Load()
}

func (r *Rendered) tracedDocument(ctx context.Context, index int, tracing []*render) manifest.Document {
	document := r.Documents[index]
	if traced := r.trace(ctx, tracing); traced != nil && index < len(traced.digests) && traced.digests[index] == r.render.digests[index] {
		return traced.output.Documents[index]
	}
	if parsed, err := manifest.Parse(r.File(), document.JSON); err == nil && len(parsed) == 1 {
		document.Origin = parsed[0].Origin.BuiltFrom(nil)
	}
	return document
}

// Traced returns the application as if there were no cache on the disk.
func (r *Rendered) Traced(ctx context.Context) *Rendered {
	traced := *r
	application := *r.Application
	application.Definition = r.tracedApplication(ctx, nil).Definition
	traced.Application, traced.render = &application, r.trace(ctx, nil)
	traced.Output, traced.Err = traced.render.output, traced.render.err
	return &traced
}

// TracedDocument is Traced for one of the Documents.
func (r *Rendered) TracedDocument(ctx context.Context, index int) manifest.Document {
	return r.tracedDocument(ctx, index, nil)
}

// DefinitionOrigin tells where the Definition was written.
func (r *Rendered) DefinitionOrigin(ctx context.Context) *manifest.Origin {
	return r.tracedApplication(ctx, nil).Definition.Origin
}

// File names the file or folder that defines the application, or else the nearest
// that is known without rendering.
func (r *Rendered) File() string {
	switch {
	case r.Definition.Origin != nil:
		return r.Definition.Origin.File()
	case r.Parent != nil:
		return r.Parent.File()
	}
	return r.Path
}

// SameInputs reports whether two revisions of an application read just the same.
func (r *Rendered) SameInputs(other *Rendered) bool { return r.render == other.render }

// IsExact reports whether Documents are what a render would give now, but for
// their origins.
func (r *Rendered) IsExact() bool {
	return r.render.traced.Load() == r.render || r.render.fetchedAt.IsZero() && !slices.Contains(r.render.secret, true)
}

// Read returns the names in the repository that the render opened.
func (r *Rendered) Read() []string { return r.asked(askContent) }

// Unfinished returns the folders that a render which stopped early was to read.
func (r *Rendered) Unfinished() []string { return r.asked(askSubtree) }

func (r *Rendered) asked(v verb) (names []string) {
	for q := range r.render.inputs {
		if q.Verb == v {
			names = append(names, q.Args[0])
		}
	}
	return names
}

// Unrenderable returns the cause if Err is no fault of the source.
func (r *Rendered) Unrenderable() (cause string, is bool) {
	if unrenderable, is := errors.AsType[*Unrenderable](r.Err); is {
		return unrenderable.Cause, true
	}
	return "", false
}

// holdsSecret reports whether a document is a Secret with a value that SOPS has
// not encrypted.
func holdsSecret(document manifest.Document) bool {
	if document.Kind != "Secret" {
		return false
	}
	var secret struct{ Data, StringData map[string]string }
	if json.Unmarshal(document.JSON, &secret) != nil {
		return true
	}
	for _, values := range []map[string]string{secret.Data, secret.StringData} {
		for _, value := range values {
			if value != "" && !strings.HasPrefix(value, "ENC[") {
				return true
			}
		}
	}
	return false
}
