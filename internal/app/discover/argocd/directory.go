package argocd

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/gobwas/glob"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// skipMarker anywhere in a file keeps Argo CD from reading it as a manifest.
const skipMarker = "+argocd:skip-file-rendering"

// readFolder reads a source of plain manifests.
func (s *sourceRender) readFolder(ctx context.Context) ([]manifest.Document, error) {
	names, err := s.manifestNames(ctx, *cmp.Or(s.Directory, &directoryOptions{}))
	if err != nil {
		return nil, s.explain(s.field.Child("path"), err, "keep the folder's files and links inside the repository")
	}
	s.files.Prefetch(names, func(string) bool { return false })
	var files []manifest.File
	for _, name := range names {
		data, err := fs.ReadFile(s.files, name)
		switch {
		case err != nil:
			return nil, s.explain(s.field.Child("path"), err, "keep the folder's files and links inside the repository")
		case bytes.Contains(data, []byte(skipMarker)):
		case path.Ext(name) == ".jsonnet":
			return nil, &discover.Unrenderable{Cause: "it is written in Jsonnet"}
		case manifest.IsKustomization(name):
			// Argo CD passes over one that names no kind, and fails to apply one that does.
		default:
			files = append(files, manifest.File{Name: name, Data: data})
		}
	}
	set, err := manifest.ParseFolder(ctx, files)
	return set.Documents, err
}

// manifestNames lists the files that the options let through, in the order of a walk.
func (s *sourceRender) manifestNames(ctx context.Context, options directoryOptions) ([]string, error) {
	included, excluded := matcher(cmp.Or(options.Include, "*")), matcher(options.Exclude)
	var names []string
	err := fs.WalkDir(s.files, s.dir, func(name string, entry fs.DirEntry, err error) error {
		if err = cmp.Or(err, ctx.Err()); err != nil || name == s.dir {
			return err
		}
		if entry.IsDir() {
			if !options.Recurse || entry.Name() == ".git" {
				return fs.SkipDir
			}
			return nil
		}
		relative := strings.TrimPrefix(name, s.dir+"/")
		if !options.DisableExtensionFilter && !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonnet"}, path.Ext(name)) || excluded(relative) || !included(relative) {
			return nil
		}
		if !entry.Type().IsRegular() {
			// A link that leads nowhere, or to a folder, is passed over.
			info, err := fs.Stat(s.files, name)
			if errors.Is(err, fs.ErrNotExist) || err == nil && !info.Mode().IsRegular() {
				return nil
			}
		}
		names = append(names, name)
		return nil
	})
	return names, err
}

// matcher matches as Argo CD does: * crosses slashes, and a malformed pattern matches nothing.
func matcher(pattern string) func(name string) bool {
	compiled, err := glob.Compile(pattern)
	return func(name string) bool { return pattern != "" && err == nil && compiled.Match(name) }
}
