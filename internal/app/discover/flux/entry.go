package flux

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/textfile"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// entry is the folder that one cluster syncs first.
type entry struct {
	// kustomization has no JSON if it is only in the cluster.
	kustomization
	// source is the GitRepository beside it, if there is one.
	source sourceSpec
	// elsewhere are the folders below it that other Kustomizations apply.
	elsewhere []string
}

func (e entry) dir() string { return inside(e.spec.Path) }

// Roots returns an application for each entry point.
func (Tool) Roots(_ context.Context, scope *discover.Scope) ([]*discover.Application, error) {
	entries := findEntries(scope)
	short := map[string]int{}
	for _, e := range entries {
		short[clusterName(e.dir())]++
	}
	var roots []*discover.Application
	for _, e := range entries {
		if e.cluster = clusterName(e.dir()); short[e.cluster] > 1 {
			e.cluster = e.dir()
		}
		root := e.application(e.spec.common, nil, e.render)
		// Flux stays in a cluster whose folder is removed, and so does all that it applied.
		root.Prunes, root.Cascades = e.spec.Prune, false
		root.Path, root.Settings = e.dir(), fmt.Sprint(e.source, e.elsewhere)
		roots = append(roots, root)
	}
	return roots, nil
}

// clusterName is production for clusters/production, and otherwise the path.
func clusterName(dir string) string {
	if _, name, found := strings.Cut("/"+dir, "/clusters/"); found {
		return name
	}
	if dir == "." {
		return "default"
	}
	return dir
}

func (e entry) render(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
	files := scope.Files()
	if !e.source.isTemplate() {
		source, err := scope.Source(ctx, e.source.URL, e.source.revision(), e.dir())
		// Whatever the URL is, the entry point is here.
		if _, elsewhere := errors.AsType[*discover.Unrenderable](err); err == nil {
			files = source
		} else if !elsewhere {
			return discover.Output{}, err
		}
	}
	source := artifact{Files: withoutIgnored(files, e.source.Ignore)}
	var skip func(string) bool
	if e.JSON == nil {
		skip = func(name string) bool { return e.isBystander(source, name) }
	}
	output, err := e.build(ctx, scope, source, skip)
	// From its second run on, it is what it has applied, with any patches.
	for _, own := range output.Documents {
		if own.Kind != e.Kind || own.Name != e.Name || own.Namespace != e.Namespace || !strings.HasPrefix(own.APIVersion, kustomizeGroup) {
			continue
		}
		spec, err := specOf[kustomizationSpec](own)
		if err != nil {
			return discover.Output{}, err
		}
		if spec.Path = inside(spec.Path); !sameBuild(spec, e.spec) {
			e.Document, e.spec = own, spec
			return e.build(ctx, scope, source, nil)
		}
	}
	return output, err
}

func sameBuild(a, b kustomizationSpec) bool {
	b.Path, b.SourceRef, b.Prune = inside(b.Path), a.SourceRef, a.Prune
	return reflect.DeepEqual(a, b)
}

// isBystander is lenient with an entry point that is only inferred: its files
// may be applied one by one, from a folder that has other things in it too.
func (e entry) isBystander(files fs.FS, name string) bool {
	if info, err := fs.Stat(files, name); err == nil && info.IsDir() {
		return e.dir() == "." || slices.Contains(e.elsewhere, name)
	}
	data, err := fs.ReadFile(files, name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	return err == nil && (!bytes.Contains(data, []byte("apiVersion")) || !bytes.Contains(data, []byte("metadata")))
}

// findEntries takes the Kustomizations that a bootstrap has written or that
// apply themselves, and the FluxInstances. Where those are in the cluster only,
// it takes the folders of the Kustomizations that no other applies.
func findEntries(scope *discover.Scope) (entries []entry) {
	l := newLayout(scope)
	add := func(e entry) {
		if !slices.ContainsFunc(entries, func(other entry) bool { return other.dir() == e.dir() }) {
			entries = append(entries, e)
			l.reach(e.dir())
		}
	}
	for _, k := range l.kustomizations {
		dir := inside(k.spec.Path)
		appliesItself := dir != "." && holds(dir, k.Origin.File()) && !l.isReached(k.Origin.File())
		if k.spec.SourceRef.Kind == "GitRepository" && l.hasFolder(dir) && (k.Name == bootstrapName || appliesItself) {
			add(entry{kustomization: k, source: sourceBeside(scope, k)})
		}
	}
	for _, instance := range scope.Written(operatorGroup, "FluxInstance") {
		if e, syncs := entryOf(instance); syncs && l.hasFolder(e.dir()) {
			add(e)
		}
	}
	if len(entries) == 0 && !slices.ContainsFunc(l.kustomizations, l.readsThisRepository) {
		return nil
	}
	orphans := l.orphanFolders()
	if len(entries) > 0 || slices.ContainsFunc(orphans, l.looksLikeCluster) {
		orphans = slices.DeleteFunc(orphans, l.isLeftOver)
	}
	for _, dir := range orphans {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.dir() != "." && holds(e.dir(), dir) }) {
			e := inferredEntry(dir, bootstrapName)
			e.elsewhere = l.appliedBelow(dir)
			add(e)
		}
	}
	return entries
}

func inferredEntry(dir, namespace string) entry {
	document := manifest.Document{Kind: "Kustomization", Namespace: namespace, Name: namespace}
	return entry{kustomization: kustomization{definition{Document: document}, kustomizationSpec{Path: dir, Prune: true}}}
}

// entryOf returns what the Flux Operator creates for a FluxInstance.
func entryOf(instance manifest.Document) (e entry, syncs bool) {
	spec, _ := specOf[struct {
		Sync struct {
			Kind string `json:"kind"`
			URL  string `json:"url"`
			Ref  string `json:"ref"`
			Path string `json:"path"`
		} `json:"sync"`
	}](instance) // Its folder is found by the Kustomizations in it all the same.
	e = inferredEntry(inside(spec.Sync.Path), cmp.Or(instance.Namespace, bootstrapName))
	e.source.URL, e.source.Ref.Name = spec.Sync.URL, spec.Sync.Ref
	return e, spec.Sync.Kind == "GitRepository"
}

// sourceBeside returns the source that is written in a Kustomization's folder.
func sourceBeside(scope *discover.Scope, k kustomization) (spec sourceSpec) {
	for _, source := range scope.Written(sourceGroup, "GitRepository") {
		if source.Name == k.spec.SourceRef.Name && path.Dir(source.Origin.File()) == path.Dir(k.Origin.File()) {
			spec, _ = specOf[sourceSpec](source) // Those that use it report its faults.
		}
	}
	return spec
}
