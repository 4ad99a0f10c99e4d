package argocd

import (
	"context"
	"encoding/json"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Roots returns the Applications and ApplicationSets that files spell out, and the
// kustomizations and charts that make some although no Application points at them.
// Those are applied by hand, or from another repository.
func (t Tool) Roots(ctx context.Context, scope *discover.Scope) ([]*discover.Application, error) {
	written := slices.Concat(scope.Written(group, kindApplication), scope.Written(group, kindSet))
	graph := newKustomizations(scope)
	var roots []*discover.Application
	pointedAt, overlays := map[string]bool{}, map[string]bool{}
	for _, document := range written {
		file := document.Origin.File()
		app, _ := decode.Into[application](document.JSON, false)
		if graph.isPatch(file) || placeholder.MatchString(document.Name) {
			continue
		}
		for _, dir := range graph.outermostAround(file) {
			overlays[dir] = true
		}
		for _, s := range (&applicationRender{application: app}).sources() {
			pointedAt[path.Clean(s.Path)] = pointedAt[path.Clean(s.Path)] || s.Path != ""
		}
		if root := t.Define(scope, nil, document); root != nil {
			roots = append(roots, root)
		}
	}
	for _, dir := range slices.Sorted(maps.Keys(overlays)) {
		if !pointedAt[dir] {
			roots = append(roots, bootstrapOverlay(scope, dir, graph.files[dir]))
		}
	}
	for _, dir := range chartsOfApplications(scope, pointedAt) {
		roots = append(roots, bootstrapChart(scope, dir))
	}
	return roots, ctx.Err()
}

// placeholder marks a file as the template of a scaffolder, Terraform or a script.
var placeholder = regexp.MustCompile(`\{\{|\$[{(A-Z]|^<.*>$`)

func bootstrap(scope *discover.Scope, kind, dir, file string) *discover.Application {
	return &discover.Application{
		ID: "argocd/" + kind + "/" + dir, Name: dir, Kind: kind, Path: file, Destination: homeOf(scope, nil, file),
		Generator: true, Prunes: true, Cascades: true,
	}
}

func bootstrapOverlay(scope *discover.Scope, dir, file string) *discover.Application {
	root := bootstrap(scope, "kustomization", dir, file)
	root.Render = func(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
		return scope.Build(ctx, scope.Files(), dir, kustomize.Options{AnyFile: true}, true)
	}
	return root
}

func bootstrapChart(scope *discover.Scope, dir string) *discover.Application {
	root := bootstrap(scope, "chart", dir, path.Join(dir, chartFile))
	root.Render = func(ctx context.Context, scope *discover.Scope) (output discover.Output, err error) {
		chart, err := scope.Charts().Load(ctx, scope.Files(), dir)
		if err != nil || chart.IsLibrary() {
			return output, err
		}
		cluster := scope.Cluster()
		rendered, err := helm.Render(ctx, chart, helm.Options{ReleaseName: chart.Name(), Namespace: defaultNamespace, KubeVersion: cluster.KubeVersion, APIVersions: cluster.APIVersions})
		if err != nil && !isUnrenderable(err) && ctx.Err() == nil {
			// Whoever installs it may well give it values.
			return output, &discover.Unrenderable{Cause: "this chart of Applications does not render with its default values, and no Application gives it others"}
		}
		for _, document := range rendered {
			output.Documents = append(output.Documents, document.Document)
		}
		return output, err
	}
	return root
}

var definesApplication = regexp.MustCompile(`(?m)^apiVersion: *["']?argoproj\.io/[^\n]*\n(?:[^\n]*\n){0,3}?kind: *["']?Application(Set)?\b|^kind: *["']?Application(Set)?["']? *\r?\napiVersion: *["']?argoproj\.io/`)

// chartsOfApplications returns the outermost charts with an Application among their templates.
func chartsOfApplications(scope *discover.Scope, except map[string]bool) (dirs []string) {
	names := scope.Names()
	chartOf := map[string]string{}
	var templates []string
	for _, name := range names {
		before, _, found := strings.Cut("/"+name, "/templates/")
		dir := path.Join(".", before)
		if _, isChart := slices.BinarySearch(names, path.Join(dir, chartFile)); !found || !isChart || except[dir] {
			continue
		}
		if _, isSubchart := slices.BinarySearch(names, path.Join(dir, "..", "..", chartFile)); !isSubchart || path.Base(path.Dir(dir)) != "charts" {
			chartOf[name], templates = dir, append(templates, name)
		}
	}
	scope.Files().Prefetch(templates, nil)
	for _, name := range templates {
		if len(dirs) > 0 && dirs[len(dirs)-1] == chartOf[name] {
			continue
		}
		text, _ := fs.ReadFile(scope.Files(), name) // Whoever renders the chart is told of a fault.
		if strings.Contains(string(text), "Application") && definesApplication.Match(text) {
			dirs = append(dirs, chartOf[name])
		}
	}
	return dirs
}

// kustomizations know what the repository's kustomizations list. They are read
// only if a definition lies below one, which spares most repositories the work.
type kustomizations struct {
	scope *discover.Scope
	// files has the name of the kustomization in each folder that has one.
	files map[string]string
	// listedBy has the folders that list a path as a resource or component.
	listedBy map[string][]string
	patches  map[string]bool
}

func newKustomizations(scope *discover.Scope) *kustomizations {
	k := &kustomizations{scope: scope, files: map[string]string{}}
	for _, name := range scope.Names() {
		if manifest.IsKustomization(name) {
			k.files[path.Dir(name)] = name
		}
	}
	return k
}

// mayList reports whether a kustomization lies in or above a file's folder, and then reads them all.
func (k *kustomizations) mayList(file string) bool {
	for dir := path.Dir(file); k.files[dir] == ""; dir = path.Dir(dir) {
		if dir == path.Dir(dir) {
			return false
		}
	}
	if k.listedBy == nil {
		k.read()
	}
	return true
}

func (k *kustomizations) read() {
	k.listedBy, k.patches = map[string][]string{}, map[string]bool{}
	k.scope.Files().Prefetch(slices.Sorted(maps.Values(k.files)), nil)
	for dir, name := range k.files {
		var lists struct {
			Resources, Bases, Components, PatchesStrategicMerge []string
			Patches                                             []any
		}
		// Whoever builds it is told of a fault.
		text, _ := readText(k.scope.Files(), name)
		data, _ := helm.ToJSON(name, text)
		_ = json.Unmarshal(data, &lists)
		for _, entry := range slices.Concat(lists.Resources, lists.Bases, lists.Components) {
			k.listedBy[path.Join(dir, entry)] = append(k.listedBy[path.Join(dir, entry)], dir)
		}
		for _, entry := range lists.PatchesStrategicMerge {
			k.patches[path.Join(dir, entry)] = true
		}
		for _, patch := range lists.Patches {
			if fields, ok := patch.(map[string]any); ok {
				patch = fields["path"]
			}
			if entry, ok := patch.(string); ok {
				k.patches[path.Join(dir, entry)] = true
			}
		}
	}
}

func (k *kustomizations) isPatch(file string) bool { return k.mayList(file) && k.patches[file] }

// outermostAround returns the kustomizations that build a file and are part of no other.
func (k *kustomizations) outermostAround(file string) (dirs []string) {
	if !k.mayList(file) {
		return nil
	}
	seen := map[string]bool{}
	for next := slices.Clone(k.listedBy[file]); len(next) > 0; next = next[1:] {
		if dir := next[0]; !seen[dir] {
			seen[dir], next = true, append(next, k.listedBy[dir]...)
			if len(k.listedBy[dir]) == 0 {
				dirs = append(dirs, dir)
			}
		}
	}
	return dirs
}
