package check

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/input/git"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// paths are those of -f and -k.
type paths struct {
	files, kustomizations []string
	noFetch               bool
}

func (r Request) paths() paths { return paths{r.Files, r.Kustomizations, r.NoFetch} }

func (p paths) all() []string { return slices.Concat(p.files, p.kustomizations) }

// convert leaves out the paths that are converted to "".
func (p paths) convert(to func(path string) (string, error)) (paths, error) {
	var errs []error
	each := func(list []string) (converted []string) {
		for _, path := range list {
			path, err := to(path)
			if errs = append(errs, err); path != "" {
				converted = append(converted, path)
			}
		}
		return converted
	}
	converted := paths{each(p.files), each(p.kustomizations), p.noFetch}
	return converted, errors.Join(errs...)
}

// build reads the paths in a tree, or on the disk if that is nil. It returns what
// it could read, even with an error.
func (p paths) build(ctx context.Context, tree *git.Tree, loader manifest.Loader) (manifest.Set, error) {
	var files kustomize.Files
	if tree != nil {
		loader.FS, files = tree, tree
		tree.Prefetch(p.files, manifest.HasManifestExtension)
	}
	set, err := loader.Load(ctx, p.files)
	errs := []error{err}
	for _, dir := range p.kustomizations {
		built, err := kustomize.Options{NoFetch: p.noFetch}.Build(ctx, files, dir)
		set.Documents, errs = append(set.Documents, built...), append(errs, err)
	}
	return set, errors.Join(errs...)
}

// has is true also of a name that cannot be looked at, so that reading it says why.
func has(tree *git.Tree, name string) bool {
	_, err := tree.Lstat(name)
	return !errors.Is(err, fs.ErrNotExist)
}

// rename gives other names to the files of a set and of its error.
func rename(set *manifest.Set, err error, to func(name string) string) error {
	local := func(name string) string {
		if strings.Contains(name, "://") { // A kustomization's remote file.
			return name
		}
		return to(name)
	}
	for i, doc := range set.Documents {
		set.Documents[i].Origin = doc.Origin.Renamed(local)
	}
	for _, names := range [][]string{set.Skipped, set.Empty, set.EmptyLists, set.Unlisted, set.EmptyFolders, set.Other} {
		for i, name := range names {
			names[i] = to(name)
		}
	}
	for i, fault := range set.Unclear {
		set.Unclear[i] = renamedFault(fault, local)
	}
	return renamedError(err, local)
}

func renamedFault(fault *manifest.Error, to func(string) string) *manifest.Error {
	renamed := *fault
	renamed.File = to(fault.File)
	return &renamed
}

func renamedError(err error, to func(string) string) error {
	switch err := err.(type) { //nolint:errorlint // A wrapper's text is fixed already.
	case *manifest.Error:
		return renamedFault(err, to)
	case interface{ Unwrap() []error }:
		var errs []error
		for _, inner := range err.Unwrap() {
			errs = append(errs, renamedError(inner, to))
		}
		return errors.Join(errs...)
	}
	return err
}
