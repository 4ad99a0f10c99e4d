package discover

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

// Charts is a helm.Loader for one render. A chart that cannot be had from here
// gives an *Unrenderable.
type Charts struct{ scope *Scope }

// Charts returns the way to Helm charts.
func (s *Scope) Charts() Charts { return Charts{s} }

// Load reads a chart from files that the Scope gave, with its dependencies.
func (c Charts) Load(ctx context.Context, files fs.FS, dir string) (*helm.Chart, error) {
	if c.scope.optional != nil {
		chart, err := helm.NewLoader(nil).Load(ctx, files, dir)
		if !errors.Is(err, remote.ErrNoFetch) {
			return chart, err
		}
		if c.scope.putsOffFetching() {
			return nil, errPutOff()
		}
	}
	chart, err := c.scope.revision.Charts.Load(ctx, files, dir)
	if _, isRemote := errors.AsType[*remote.Error](err); isRemote || err == nil && chart.HasFetched() {
		c.scope.mark(&c.scope.fetched)
	}
	return chart, unrenderableIfRemote(err)
}

// Fetch returns a chart of an HTTP or OCI repository.
func (c Charts) Fetch(ctx context.Context, repository, name, version string) (*helm.Chart, error) {
	if c.scope.putsOffFetching() {
		return nil, errPutOff()
	}
	c.scope.mark(&c.scope.fetched)
	chart, err := c.scope.revision.Charts.Fetch(ctx, repository, name, version)
	return chart, unrenderableIfRemote(err)
}

func errPutOff() error {
	return &Unrenderable{Cause: "nothing needs its chart, so that was not fetched"}
}

// putsOffFetching reports whether the render may end here, since nobody needs its
// objects yet. It may not if the chart could define applications of this repository,
// or if it could go on to read files that would show it to be touched.
func (s *Scope) putsOffFetching() bool {
	r := s.revision
	if s.optional == nil || !r.self.named || r.self.isNamedIn(s.optional.Definition.JSON) {
		return false
	}
	s.mu.Lock()
	asked := slices.Collect(maps.Keys(s.inputs))
	s.mu.Unlock()
	for _, q := range asked {
		if q.Verb != askContent {
			continue
		}
		text, _ := readFile(r.files, q.Args[0]) // A folder has none.
		if text != nil && manifest.IsKustomization(q.Args[0]) || bytes.Contains(text, []byte("file://")) || r.self.isNamedIn(text) {
			return false
		}
	}
	s.note(ask(askOptional))
	return true
}

// IsPutOff reports whether a chart was not fetched because of Options.Optional.
func (r *Rendered) IsPutOff() bool {
	_, asked := r.render.inputs[ask(askOptional)]
	return asked
}

func unrenderableIfRemote(err error) error {
	failed, _ := errors.AsType[*remote.Error](err)
	switch {
	case errors.Is(err, remote.ErrNoFetch):
		return &Unrenderable{Cause: "the chart is in " + failed.Source + ", and --no-fetch is set"}
	case errors.Is(err, remote.ErrUnavailable):
		return &Unrenderable{Cause: "the chart is in " + failed.Source + ", and " + failed.Cause}
	}
	return err
}
