// Package plain finds the applications of a repository that has no sync tool:
// each outermost kustomization, each chart, and each remaining folder of manifests.
package plain

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Tool takes the layout of the repository for its applications.
type Tool struct{}

// Define implements discover.Tool. No object defines a plain application.
func (Tool) Define(*discover.Scope, *discover.Application, manifest.Document) *discover.Application {
	return nil
}

// Roots gives each application a destination of its own. Group joins them.
func (Tool) Roots(_ context.Context, scope *discover.Scope) (roots []*discover.Application, err error) {
	l := readLayout(scope)
	for _, dir := range slices.Sorted(maps.Keys(l.kustomizations)) {
		if !l.kustomizations[dir].Component && !l.named[dir] && !l.inChart(dir) {
			roots = append(roots, application("kustomization", dir, func(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
				return scope.Build(ctx, scope.Files(), dir, kustomize.Options{AnyFile: true}, true)
			}))
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(l.charts)) {
		if dir == "." || !l.inChart(dir) && !l.isNamed(dir) {
			roots = append(roots, application("chart", dir, func(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
				return renderChart(ctx, scope, dir)
			}))
		}
	}
	folders := map[string][]string{}
	for _, name := range scope.ManifestFiles() {
		if l.standsAlone(name) {
			folders[path.Dir(name)] = append(folders[path.Dir(name)], name)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(folders)) {
		root := application("folder", dir, func(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
			return readFolder(ctx, scope.Files(), folders[dir])
		})
		root.Settings = strings.Join(folders[dir], "\x00")
		roots = append(roots, root)
	}
	return roots, nil
}

// application prunes, since what a repository no longer has is meant to go.
func application(kind, dir string, render func(context.Context, *discover.Scope) (discover.Output, error)) *discover.Application {
	id := idPrefix + dir
	if kind == "chart" { // It may share its folder with a kustomization.
		id += "\x00" + kind
	}
	return &discover.Application{
		ID: id, Name: dir, Kind: kind, Path: dir, Destination: dir, Namespace: "default",
		Prunes: true, Cascades: true, Render: render,
	}
}

const idPrefix = "plain\x00"

func renderChart(ctx context.Context, scope *discover.Scope, dir string) (output discover.Output, err error) {
	chart, err := scope.Charts().Load(ctx, scope.Files(), dir)
	if err != nil || chart.IsLibrary() {
		return output, err
	}
	cluster := scope.Cluster()
	for _, described := range scope.Clusters() {
		if described.Name == sharedDestination {
			cluster.KubeVersion, cluster.APIVersions = described.KubeVersion, slices.Concat(cluster.APIVersions, described.APIVersions)
		}
	}
	rendered, err := helm.Render(ctx, chart, helm.Options{
		ReleaseName: strings.ToLower(chart.Name()), Namespace: "default", IncludeCRDs: true,
		KubeVersion: cluster.KubeVersion, APIVersions: cluster.APIVersions,
	})
	for _, document := range rendered {
		if document.Hooks == nil || slices.ContainsFunc(document.Hooks, runsOnRelease) {
			output.Documents = append(output.Documents, document.Document)
		}
	}
	return output, err
}

func runsOnRelease(hook string) bool {
	return strings.HasSuffix(hook, "-install") || strings.HasSuffix(hook, "-upgrade")
}

// readFolder leaves out the files that turn out to be another tool's.
func readFolder(ctx context.Context, files discover.Files, names []string) (output discover.Output, err error) {
	var errs []error
	for _, name := range names {
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return discover.Output{}, err
		}
		set, err := manifest.ParseFolder(ctx, []manifest.File{{Name: name, Data: data}})
		if err != nil && isTemplate(data) {
			output.Missing = []string{"some files are templates for another tool"}
			continue
		}
		errs = append(errs, err)
		for _, document := range set.Documents {
			// The settings of kind, Skaffold or preroll look like objects too.
			if !isSettings(document) {
				output.Documents = append(output.Documents, document)
			}
		}
	}
	return output, errors.Join(errs...)
}

func isTemplate(data []byte) bool {
	return bytes.Contains(data, []byte("{{")) || bytes.Contains(data, []byte("{%"))
}

func isSettings(document manifest.Document) bool {
	group, _, _ := strings.Cut(document.APIVersion, "/")
	return slices.Contains([]string{"preroll.dev", "skaffold", "kind.x-k8s.io", "k3d.io", "backstage.io", "eksctl.io", "kpt.dev"}, group) ||
		document.Name == "" && !bytes.Contains(document.JSON, []byte(`"metadata"`))
}
