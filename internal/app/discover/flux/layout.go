package flux

import (
	"cmp"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// layout tells from the files as they are written which of them some
// Kustomization applies. It builds nothing, so a fault in one file does not
// turn all that lies behind it into entry points.
type layout struct {
	scope *discover.Scope
	names []string
	// kustomizations come with a bootstrap's first, and then those with short paths.
	kustomizations []kustomization
	// reached are files and whole folders. unexplored are the folders among them
	// whose kustomizations have not been read.
	reached    map[string]bool
	unexplored []string
	outlines   map[string]kustomize.Outline
}

func newLayout(scope *discover.Scope) *layout {
	l := &layout{scope: scope, names: scope.Names(), reached: map[string]bool{}, outlines: map[string]kustomize.Outline{}}
	for _, document := range scope.Written(kustomizeGroup, "Kustomization") {
		spec, _ := specOf[kustomizationSpec](document) // It is reported when it is rendered.
		l.kustomizations = append(l.kustomizations, kustomization{definition{Document: document}, spec})
	}
	rank := func(k kustomization) int {
		switch dir := inside(k.spec.Path); {
		case k.Name != bootstrapName:
			return 2 + strings.Count(dir, "/")
		case holds(dir, k.Origin.File()):
			return 0
		}
		return 1
	}
	slices.SortStableFunc(l.kustomizations, func(a, b kustomization) int { return cmp.Compare(rank(a), rank(b)) })
	return l
}

func holds(dir, name string) bool {
	return dir == "." || dir == name || strings.HasPrefix(name, dir+"/")
}

// below returns the names of the files in a folder, at any depth.
func (l *layout) below(dir string) []string {
	if dir == "." {
		return l.names
	}
	first, _ := slices.BinarySearch(l.names, dir+"/")
	end, _ := slices.BinarySearch(l.names, dir+"0") // The character after the slash.
	return l.names[first:end]
}

func (l *layout) hasFolder(dir string) bool { return len(l.below(dir)) > 0 }

// readsThisRepository tells a Kustomization of this repository's from one that
// only installs something from another.
func (l *layout) readsThisRepository(k kustomization) bool {
	dir, ref := fixedPart(inside(k.spec.Path)), k.spec.SourceRef
	return ref.Kind == "ExternalArtifact" || ref.Kind == "GitRepository" && (ref.Name == bootstrapName || dir != "." && l.hasFolder(dir))
}

func (l *layout) reach(name string) {
	if !l.reached[name] {
		l.reached[name], l.unexplored = true, append(l.unexplored, name)
	}
}

// isReached reads only as many kustomizations as the answer needs.
func (l *layout) isReached(file string) bool {
	for {
		for name := file; ; name = path.Dir(name) {
			if l.reached[name] {
				return true
			} else if name == "." {
				break
			}
		}
		if len(l.unexplored) == 0 {
			return false
		}
		dir := l.unexplored[0]
		l.unexplored = l.unexplored[1:]
		for _, name := range l.below(dir) {
			for _, named := range l.outline(name).Paths {
				l.reach(named)
			}
		}
		for _, k := range l.kustomizations {
			if holds(dir, k.Origin.File()) {
				l.followAll(k)
			}
		}
	}
}

// follow reaches what a path stands for, except a folder around the file that
// names it. The top of a source says nothing: as a rule it is another repository's.
func (l *layout) follow(name, from string) {
	pattern := variable.ReplaceAllString(inside(name), "*")
	if top := fixedPart(pattern); top == pattern {
		if !holds(top, from) {
			l.reach(top)
		}
		return
	}
	depth := strings.Count(pattern, "/") + 1
	for _, file := range l.below(fixedPart(pattern)) {
		parts := strings.SplitN(file, "/", depth+1)
		start := path.Join(parts[:min(depth, len(parts))]...)
		if matches, _ := path.Match(pattern, start); matches && !holds(start, from) { // A faulty pattern matches nothing.
			l.reach(start)
		}
	}
}

// variable also finds the placeholders of an ArtifactGenerator's pathPattern.
var variable = regexp.MustCompile(`\$?\{[^}]*\}`)

// followAll reaches what a Kustomization builds. A bootstrap's leads to entry points.
func (l *layout) followAll(k kustomization) {
	if k.Name == bootstrapName {
		return
	}
	l.follow(k.spec.Path, k.Origin.File())
	for _, component := range k.spec.Components {
		l.follow(path.Join(k.spec.Path, component), k.Origin.File())
	}
}

func (l *layout) outline(name string) kustomize.Outline {
	outline, known := l.outlines[name]
	if !known && manifest.IsKustomization(name) {
		outline = kustomize.ReadOutline(l.scope.Files(), name)
		l.outlines[name] = outline
	}
	return outline
}

// orphanFolders returns the folders to build for the Kustomizations that no
// other applies, outer ones first.
func (l *layout) orphanFolders() []string {
	for _, k := range l.kustomizations {
		l.followAll(k)
	}
	for _, generator := range l.scope.Written(artifactGroup, "ArtifactGenerator") {
		spec, _ := specOf[generatorSpec](generator) // Those that use it report its faults.
		for _, listed := range spec.Artifacts {
			for _, step := range listed.Copy {
				_, pattern, _ := strings.Cut(step.From, "/")
				l.follow(pattern, generator.Origin.File())
			}
		}
	}
	var orphans []string
	for _, k := range l.kustomizations {
		// One without a source is a patch.
		if k.spec.SourceRef.Name != "" && !l.isReached(k.Origin.File()) {
			orphans = append(orphans, k.Origin.File())
		}
	}
	if len(orphans) == 0 {
		return nil
	}
	folders := map[string]bool{}
	for _, dir := range l.outermost(orphans) {
		folders[l.bootstrapped(dir)] = true
	}
	return slices.SortedFunc(maps.Keys(folders), func(a, b string) int { return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b)) })
}

// outermost returns the outermost kustomizations that include the files, and
// the folders of the files that none does.
func (l *layout) outermost(files []string) (folders []string) {
	includers := map[string][]string{}
	for _, name := range l.names {
		for _, named := range l.outline(name).Paths {
			includers[named] = append(includers[named], path.Dir(name))
		}
	}
	seen := map[string]bool{}
	var climb func(dir string)
	climb = func(dir string) {
		if seen[dir] {
			return
		}
		if seen[dir] = true; len(includers[dir]) == 0 && !l.isComponent(dir) {
			folders = append(folders, dir)
		}
		for _, outer := range includers[dir] {
			climb(outer)
		}
	}
	for _, file := range files {
		for _, dir := range includers[file] {
			climb(dir)
		}
		if len(includers[file]) == 0 {
			climb(path.Dir(file))
		}
	}
	return folders
}

func (l *layout) isComponent(dir string) bool {
	return l.outlines[path.Join(dir, "kustomization.yaml")].Component
}

// bootstrapped returns the folder around dir that has a bootstrap's files, or dir.
func (l *layout) bootstrapped(dir string) string {
	for outer := dir; outer != "."; outer = path.Dir(outer) {
		if l.hasBootstrap(outer) {
			return outer
		}
	}
	return dir
}

func (l *layout) hasBootstrap(dir string) bool {
	return slices.ContainsFunc(l.below(path.Join(dir, bootstrapName)), func(name string) bool { return strings.HasPrefix(path.Base(name), "gotk-") })
}

func (l *layout) looksLikeCluster(dir string) bool {
	return strings.Contains("/"+dir, "/clusters/") || l.hasBootstrap(dir)
}

// isLeftOver reports whether a folder lies among what clusters apply. Its
// Kustomizations are then ones that no cluster has taken up, and no cluster's own.
func (l *layout) isLeftOver(dir string) bool {
	top, _, _ := strings.Cut(dir, "/")
	for name := range l.reached {
		if holds(top, name) {
			return !l.looksLikeCluster(dir)
		}
	}
	return false
}

// appliedBelow returns the paths of Kustomizations that lie in a folder.
func (l *layout) appliedBelow(dir string) (folders []string) {
	for _, k := range l.kustomizations {
		if own := inside(k.spec.Path); holds(dir, own) && !holds(own, k.Origin.File()) {
			folders = append(folders, own)
		}
	}
	return folders
}
