package discover

import (
	"cmp"
	"context"
	"errors"
	"net/url"
	"sync"

	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Build runs kustomize on a folder of files that the Scope gave. Remote bases and
// charts come through the Scope too. Remote resources that cannot be had from here
// are Missing. What cannot be built without them, or needs a plugin, is Unrenderable.
func (s *Scope) Build(ctx context.Context, files kustomize.Files, dir string, options kustomize.Options, enableHelm bool) (output Output, err error) {
	options.Omit = func(err error) bool {
		unrenderable := unrenderableIn(err)
		if unrenderable != nil {
			output.Missing = append(output.Missing, unrenderable.Cause)
		}
		return unrenderable != nil
	}
	if output.Documents, err = s.buildWhole(ctx, files, dir, options, enableHelm); err != nil && len(output.Missing) > 0 && ctx.Err() == nil {
		return Output{}, &Unrenderable{Cause: output.Missing[0]}
	}
	return output, err
}

func (s *Scope) buildWhole(ctx context.Context, files kustomize.Files, dir string, options kustomize.Options, enableHelm bool) ([]manifest.Document, error) {
	options.NoFetch = s.NoFetch()
	options.Download = func(address string, get func() ([]byte, error)) ([]byte, error) {
		s.mark(&s.fetched)
		return s.revision.Cache.downloads.get(address, func() func() ([]byte, error) { return sync.OnceValues(get) })()
	}
	options.Repository = func(ctx context.Context, address, ref string) (kustomize.Files, error) {
		return s.Source(ctx, address, ref, "")
	}
	if enableHelm {
		options.Helm = s.inflate
	}
	documents, err := options.Build(ctx, files, dir)
	if unrenderable := unrenderableIn(err); unrenderable != nil {
		return nil, unrenderable
	}
	return documents, err
}

// unrenderableIn returns nil if an error is the kustomization's own fault.
func unrenderableIn(err error) *Unrenderable {
	switch {
	case errors.Is(err, kustomize.ErrPlugin):
		return &Unrenderable{Cause: "a kustomize plugin renders it"}
	case errors.Is(err, kustomize.ErrNotFetched):
		return &Unrenderable{Cause: "a kustomization needs a file from " + hostIn(err) + ", and --no-fetch is set"}
	case errors.Is(err, kustomize.ErrUnavailable):
		return &Unrenderable{Cause: "a kustomization needs a file from " + hostIn(err) + ", which does not hand it over"}
	}
	unrenderable, _ := errors.AsType[*Unrenderable](err)
	return unrenderable
}

// hostIn returns the host of the remote file that an error names.
func hostIn(err error) string {
	if fault, is := errors.AsType[*manifest.Error](err); is {
		if address, err := url.Parse(fault.File); err == nil && address.Host != "" {
			return address.Host
		}
	}
	return "another host"
}

// inflate renders an entry of helmCharts as kustomize has `helm template` do it.
func (s *Scope) inflate(ctx context.Context, listed kustomize.Chart) (documents []manifest.Document, err error) {
	var chart *helm.Chart
	if listed.Files != nil {
		chart, err = s.Charts().Load(ctx, listed.Files, listed.Dir)
	} else {
		chart, err = s.Charts().Fetch(ctx, listed.Repo, listed.Name, listed.Version)
	}
	if err != nil {
		return nil, err
	}
	cluster := s.Cluster()
	options := helm.Options{
		ReleaseName: cmp.Or(listed.ReleaseName, "release-name"), Namespace: cmp.Or(listed.Namespace, "default"), IncludeCRDs: listed.IncludeCRDs,
		KubeVersion: cmp.Or(listed.KubeVersion, cluster.KubeVersion), APIVersions: append(cluster.APIVersions, listed.APIVersions...),
	}
	for _, values := range listed.Values {
		layer, exists := helm.ValuesFile(values.File, values.Data), true
		if values.OfChart {
			layer, exists = chart.ValuesFile("values.yaml")
		}
		if exists {
			options.Values = append(options.Values, layer)
		}
	}
	rendered, err := helm.Render(ctx, chart, options)
	for _, document := range rendered {
		if skipped := listed.SkipHooks && document.Hooks != nil || listed.SkipTests && document.IsTest(); !skipped {
			documents = append(documents, document.Document)
		}
	}
	return documents, err
}
