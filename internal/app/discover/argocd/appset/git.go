package appset

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/preroll-dev/preroll/internal/base/textfile"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	wildcards = `*?[{\`
	// strictGlobsOption makes * stop at a slash in the paths of files.
	strictGlobsOption = "applicationsetcontroller.enable.new.git.file.globbing"
	// hiddenFoldersOption lets folders match whose names start with a dot.
	hiddenFoldersOption = "reposerver.include.hidden.directories"
)

type pattern struct {
	Path    string `json:"path"`
	Exclude bool   `json:"exclude"`
}

func (e *expansion) git(ctx context.Context, g *generator, field plan.FieldPath) ([]object, error) {
	if len(g.Directories)+len(g.Files) == 0 {
		return nil, e.fault(field, "the git generator has neither directories nor files", "list the paths to look for")
	}
	files, err := e.Files(ctx, g.RepoURL, g.Revision, fixedFolder(g))
	if err != nil {
		if _, ok := errors.AsType[*Unavailable](err); ok || ctx.Err() != nil {
			return nil, err
		}
		return nil, e.fault(field.Child("revision"), err.Error(), "check repoURL and revision")
	}
	var sets []object
	if len(g.Directories) > 0 {
		sets, err = e.folderParameters(ctx, files, g)
	} else {
		sets, err = e.fileParameters(ctx, files, g, field)
	}
	if err != nil {
		return nil, err
	}
	for i := range sets {
		if sets[i], err = e.withValues(sets[i], g, field); err != nil {
			return nil, err
		}
	}
	return sets, nil
}

func (e *expansion) folderParameters(ctx context.Context, files fs.FS, g *generator) ([]object, error) {
	found := map[string]bool{}
	for _, p := range g.Directories {
		if p.Exclude {
			continue
		}
		// The pattern is compared with clean paths as it stands, so ./a and a/ match nothing.
		depth := strings.Count(p.Path, "/")
		err := walk(ctx, files, p.Path, func(name string, entry fs.DirEntry) error {
			switch {
			case !entry.IsDir() || name == ".":
				return nil
			case strings.Contains("/"+name, "/.") && !e.Option(hiddenFoldersOption):
				return fs.SkipDir
			case strings.Count(name, "/") < depth:
				return nil
			}
			if matchesFolder(p, name) {
				found[name] = true
			}
			return fs.SkipDir
		})
		if err != nil {
			return nil, err
		}
	}
	var sets []object
	for _, name := range slices.Sorted(maps.Keys(found)) {
		if !slices.ContainsFunc(g.Directories, func(p pattern) bool { return p.Exclude && matchesFolder(p, name) }) {
			sets = append(sets, e.pathParameters(g.PathParamPrefix, name, ""))
		}
	}
	return sets, nil
}

func matchesFolder(p pattern, name string) bool {
	matches, err := path.Match(p.Path, name)
	return err == nil && matches // The controller only logs a malformed pattern.
}

// fixedPart is the start of a pattern, up to the first name with a wildcard.
func fixedPart(pattern string) string {
	if i := strings.IndexAny(pattern, wildcards); i >= 0 {
		pattern, _ = path.Split(pattern[:i])
	}
	return path.Clean(pattern)
}

// fixedFolder is the folder in which a generator looks first.
func fixedFolder(g *generator) string {
	if len(g.Directories) > 0 {
		return fixedPart(g.Directories[0].Path)
	}
	return fixedPart(path.Dir(g.Files[0].Path))
}

// walk visits all that lies below the fixed part of a pattern, so
// that the rest of the repository does not count as an input.
func walk(ctx context.Context, files fs.FS, pattern string, visit func(name string, entry fs.DirEntry) error) error {
	root := fixedPart(pattern)
	if !fs.ValidPath(root) {
		return nil
	}
	return fs.WalkDir(files, root, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case name == root && errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		}
		return visit(name, entry)
	})
}

func (e *expansion) fileParameters(ctx context.Context, files fs.FS, g *generator, field plan.FieldPath) ([]object, error) {
	included, excluded := map[string]bool{}, map[string]bool{}
	for _, p := range g.Files {
		clean, into := path.Clean(p.Path), included
		if p.Exclude {
			into = excluded
		}
		matches := e.fileMatcher(clean)
		err := walk(ctx, files, clean, func(name string, entry fs.DirEntry) error {
			if !entry.IsDir() && matches(name) {
				into[name] = true
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	var sets []object
	for _, name := range slices.Sorted(maps.Keys(included)) {
		if excluded[name] {
			continue
		}
		contents, err := e.readParameters(files, name, field)
		if err != nil {
			return nil, err
		}
		for _, parameters := range contents {
			if !e.Spec.GoTemplate {
				parameters = flattened(parameters)
			}
			parameters = overlay(parameters, nil)
			maps.Copy(parameters, e.pathParameters(g.PathParamPrefix, path.Dir(name), path.Base(name)))
			sets = append(sets, parameters)
		}
	}
	return sets, nil
}

// fileMatcher matches as `git ls-files` does, unless strictGlobsOption is on: * crosses
// slashes, braces are plain text, and a folder stands for all the files in it.
func (e *expansion) fileMatcher(pattern string) func(name string) bool {
	if e.Option(strictGlobsOption) {
		return func(name string) bool { return doublestar.MatchUnvalidated(pattern, name) }
	}
	unbroken := strings.NewReplacer("/", "\x00", "{", `\{`, "}", `\}`).Replace(pattern)
	return func(name string) bool {
		return pattern == "." || strings.HasPrefix(name+"/", pattern+"/") || doublestar.MatchUnvalidated(unbroken, strings.ReplaceAll(name, "/", "\x00"))
	}
}

// readParameters reads a file that holds one mapping, or a list of them.
func (e *expansion) readParameters(files fs.FS, name string, field plan.FieldPath) ([]object, error) {
	data, err := fs.ReadFile(files, name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err != nil {
		return nil, e.fault(field.Child("files"), fmt.Sprintf("%s cannot be read: %v", name, err), "correct the file, or exclude it")
	}
	if data, err = helm.ToJSON(name, data); err != nil {
		return nil, err
	}
	if err := e.templates.spend(len(data)); err != nil {
		return nil, e.templateFault(field.Child("files"), err)
	}
	var content any
	if err := json.Unmarshal(data, &content); err != nil {
		return nil, err
	}
	items, isList := content.([]any)
	if !isList {
		items = []any{content}
	}
	sets := make([]object, len(items))
	for i, item := range items {
		var ok bool
		if sets[i], ok = item.(object); !ok && item != nil {
			return nil, &manifest.Error{File: name, Line: 1, Cause: "the git generator reads this file, which holds neither a mapping nor a list of mappings", Fix: "correct the file, or exclude it from the generator's files"}
		}
	}
	return sets, nil
}

// pathParameters describe where a folder, or a file in it, was found.
func (e *expansion) pathParameters(prefix, folder, file string) object {
	about := object{"basename": path.Base(folder), "basenameNormalized": normalize(path.Base(folder))}
	if file != "" {
		about["filename"], about["filenameNormalized"] = file, normalize(file)
	}
	segments := strings.Split(folder, "/")
	if e.Spec.GoTemplate {
		about["path"], about["segments"] = folder, segments
		if prefix != "" {
			return object{prefix: object{"path": about}}
		}
		return object{"path": about}
	}
	name := "path"
	if prefix != "" {
		name = prefix + ".path"
	}
	parameters := flattened(object{name: about})
	parameters[name] = folder
	for i, segment := range segments {
		parameters[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
	return parameters
}
