package manifest

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

type input struct {
	path string
	how  reach
}

// finder expands paths into files. It follows symbolic links, which is how a
// ConfigMap volume presents its files.
type finder struct {
	Loader
	inputs []input
	// inputAt and folders are keyed by real path.
	inputAt map[string]int
	folders map[string]reach
	hidden  []string
	// set takes what needs no reading.
	set  Set
	errs []error
}

func (f *finder) add(ctx context.Context, path string, how reach) {
	named := how == reachNamed
	if named && path == Stdin {
		f.addFile(path, path, how)
		return
	}
	info, err := f.stat(path)
	isDir := err == nil && info.IsDir()
	switch {
	case !named && f.Ignore != nil && f.Ignore(path, isDir):
	case isDir:
		f.addFolder(ctx, path, max(how, reachFound))
	case !named && strings.HasPrefix(filepath.Base(path), "."): // Tool settings, editors' locks, half-written files.
		if HasManifestExtension(path) {
			f.hidden = append(f.hidden, path)
		}
	case err != nil && how == reachUnlisted:
	case err != nil && (named || HasManifestExtension(path)):
		f.errs = append(f.errs, readFault(path, err))
	case err != nil: // It may stand for a whole folder of manifests.
		f.set.Unclear = append(f.set.Unclear, lostEntry(path, err))
	case named, HasManifestExtension(path) && info.Mode().IsRegular():
		f.addFile(path, f.realPath(path), how)
	default:
		f.set.Other = append(f.set.Other, path)
	}
}

func lostEntry(path string, err error) *Error {
	if !errors.Is(err, fs.ErrNotExist) {
		return readFault(path, err)
	}
	return &Error{File: path, Cause: "this link leads nowhere", Fix: "check out what it points to, such as a submodule, or remove the link"}
}

// addFile keeps the most direct way in which a file was reached.
func (f *finder) addFile(path, real string, how reach) {
	if at, seen := f.inputAt[real]; seen {
		f.inputs[at].how = min(f.inputs[at].how, how)
		return
	}
	f.inputAt[real], f.inputs = len(f.inputs), append(f.inputs, input{path, how})
}

func (f *finder) addFolder(ctx context.Context, path string, how reach) {
	real := f.realPath(path)
	if earlier, seen := f.folders[real]; ctx.Err() != nil || seen && earlier <= how {
		return
	}
	f.folders[real] = how
	entries, err := fs.ReadDir(f.files(), f.name(path))
	switch {
	case how == reachUnlisted:
	case err != nil:
		f.errs = append(f.errs, readFault(path, err))
	case len(entries) == 0:
		f.set.EmptyFolders = append(f.set.EmptyFolders, path)
	}
	if at := slices.IndexFunc(entries, isKustomizationEntry); at >= 0 && how == reachFound {
		file := filepath.Join(path, entries[at].Name())
		if f.Ignore == nil || !f.Ignore(file, false) {
			if list := f.read(ctx, file); list.plainKustomization {
				f.addListed(ctx, file, list.resources)
				how = reachUnlisted
			}
		}
	}
	for _, entry := range entries {
		// The kubelet keeps a volume's old and new versions under "..".
		name := entry.Name()
		if name != ".git" && name != "node_modules" && !strings.HasPrefix(name, "..") && (how != reachUnlisted || !isKustomizationEntry(entry)) {
			f.add(ctx, filepath.Join(path, name), how)
		}
	}
}

func isKustomizationEntry(entry fs.DirEntry) bool {
	return IsKustomization(entry.Name()) && !entry.IsDir()
}

// addListed reads what kustomize would, which need not be what lies in the folder.
func (f *finder) addListed(ctx context.Context, kustomization string, resources []resource) {
	dir := filepath.Dir(kustomization)
	for _, r := range resources {
		path := filepath.Join(dir, r.path)
		// Kustomize goes up from where a link to the folder leads.
		if real := filepath.Join(f.realPath(dir), r.path); f.realPath(real) != f.realPath(path) {
			path = real
		}
		info, err := f.stat(path)
		switch {
		case err != nil:
			f.errs = append(f.errs, r.fault(kustomization, "this resource is not a file or folder here"))
		case info.IsDir() && !f.hasKustomization(path):
			f.errs = append(f.errs, r.fault(kustomization, "this resource is a folder without a kustomization"))
		case info.IsDir():
			f.addFolder(ctx, path, reachFound)
		case !info.Mode().IsRegular() || !filepath.IsLocal(r.path):
			f.errs = append(f.errs, r.fault(kustomization, "kustomize reads only plain files in or below the kustomization's folder"))
		default:
			f.addFile(path, f.realPath(path), reachNamed)
		}
	}
}

func (f *finder) hasKustomization(dir string) bool {
	entries, _ := fs.ReadDir(f.files(), f.name(dir)) // What cannot be listed shows none.
	return slices.ContainsFunc(entries, isKustomizationEntry)
}

// HasManifestExtension reports whether a file of this name is read in a folder.
func HasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || IsKustomization(path)
}
