package discover

import (
	"context"
	"errors"
	"io/fs"

	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

// Charts is a helm.Loader for one render. A chart that cannot be had from here
// gives an *Unrenderable.
type Charts struct{ scope *Scope }

// Charts returns the way to Helm charts.
func (s *Scope) Charts() Charts { return Charts{s} }

// Load reads a chart from files that the Scope gave, with its dependencies.
func (c Charts) Load(ctx context.Context, files fs.FS, dir string) (*helm.Chart, error) {
	chart, err := c.scope.revision.Charts.Load(ctx, files, dir)
	if _, isRemote := errors.AsType[*remote.Error](err); isRemote || err == nil && chart.HasFetched() {
		c.scope.mark(&c.scope.fetched)
	}
	return chart, unrenderableIfRemote(err)
}

// Fetch returns a chart of an HTTP or OCI repository.
func (c Charts) Fetch(ctx context.Context, repository, name, version string) (*helm.Chart, error) {
	c.scope.mark(&c.scope.fetched)
	chart, err := c.scope.revision.Charts.Fetch(ctx, repository, name, version)
	return chart, unrenderableIfRemote(err)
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
