package discover

import (
	"cmp"
	"context"
	"errors"
	"net/url"

	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Kustomize builds a folder of files that the Scope gave. Remote bases and
// charts come through the Scope too. What needs a plugin, or a remote that
// cannot be had from here, gives an *Unrenderable.
func (s *Scope) Kustomize(ctx context.Context, files kustomize.Files, dir string, options kustomize.Options, enableHelm bool) ([]manifest.Document, error) {
	options.NoFetch, options.Fetching = s.NoFetch(), func() { s.mark(&s.fetched) }
	options.Repository = func(ctx context.Context, address, ref string) (kustomize.Files, error) {
		return s.Source(ctx, address, ref, "")
	}
	if enableHelm {
		options.Helm = s.inflate
	}
	documents, err := options.Build(ctx, files, dir)
	if unrenderable, is := errors.AsType[*Unrenderable](err); is {
		return nil, unrenderable
	}
	switch {
	case errors.Is(err, kustomize.ErrPlugin):
		return nil, &Unrenderable{Cause: "a kustomize plugin renders it"}
	case errors.Is(err, kustomize.ErrNotFetched):
		return nil, &Unrenderable{Cause: "a kustomization needs a file from " + hostIn(err) + ", and --no-fetch is set"}
	case errors.Is(err, kustomize.ErrUnavailable):
		return nil, &Unrenderable{Cause: "a kustomization needs a file from " + hostIn(err) + ", which does not hand it over"}
	}
	return documents, err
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
