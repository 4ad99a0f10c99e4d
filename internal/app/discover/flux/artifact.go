package flux

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"testing/fstest"

	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// maxAssembledFiles bounds the copies of one artifact. It is a few times the
// files of the largest GitOps repositories.
const maxAssembledFiles = 200_000

// artifact is what a source gives to the controllers.
type artifact struct {
	discover.Files
	// foreign is whether the files are not those being changed.
	foreign bool
	// copied has the name that a file has in its repository, if that differs.
	copied map[string]copiedFile
}

// Stat and ReadDir are passed on, since the fallbacks of io/fs would open the file.
func (a artifact) Stat(name string) (fs.FileInfo, error)      { return fs.Stat(a.Files, name) }
func (a artifact) ReadDir(name string) ([]fs.DirEntry, error) { return fs.ReadDir(a.Files, name) }

func (a artifact) nameInRepository(name string) string {
	if file, found := a.copied[name]; found {
		return file.name
	}
	return name
}

// restoreNames has documents, and an error, point into the repository.
func (a artifact) restoreNames(documents []manifest.Document, err error) error {
	if a.copied == nil {
		return err
	}
	for i, document := range documents {
		documents[i].Origin = document.Origin.Renamed(a.nameInRepository)
	}
	switch err := err.(type) { //nolint:errorlint // A wrapper's text is fixed already.
	case *manifest.Error:
		renamed := *err
		renamed.File = a.nameInRepository(err.File)
		return &renamed
	case interface{ Unwrap() []error }:
		var errs []error
		for _, inner := range err.Unwrap() {
			errs = append(errs, a.restoreNames(nil, inner))
		}
		return errors.Join(errs...)
	}
	return err
}

type generatorSpec struct {
	Sources []struct {
		reference
		Alias string `json:"alias"`
	} `json:"sources"`
	Artifacts []struct {
		Name string `json:"name"`
		Copy []struct {
			From     string   `json:"from"`
			To       string   `json:"to"`
			Exclude  []string `json:"exclude"`
			Strategy string   `json:"strategy"`
		} `json:"copy"`
	} `json:"artifacts"`
}

// generate puts an ExternalArtifact together as its ArtifactGenerator says.
func (d definition) generate(ctx context.Context, scope *discover.Scope, ref reference) (artifact, error) {
	for _, generator := range scope.Objects(artifactGroup, "ArtifactGenerator") {
		spec, err := specOf[generatorSpec](generator)
		for i, listed := range spec.Artifacts {
			if generator.Namespace != ref.Namespace || listed.Name != ref.Name {
				continue
			}
			if err != nil {
				return artifact{}, err
			}
			return d.assemble(ctx, scope, generator, spec, i)
		}
	}
	return artifact{}, undefined(ref)
}

func (d definition) assemble(ctx context.Context, scope *discover.Scope, generator manifest.Document, spec generatorSpec, index int) (artifact, error) {
	whole := newAssembly()
	for _, step := range spec.Artifacts[index].Copy {
		alias, pattern, _ := strings.Cut(strings.TrimPrefix(step.From, "@"), "/")
		var ref reference
		for _, source := range spec.Sources {
			if source.Alias == alias {
				ref = source.from(generator.Namespace)
			}
		}
		if ref.Kind != "GitRepository" || step.Strategy != "" && step.Strategy != "Overwrite" || strings.Contains(pattern, "{") {
			return artifact{}, &discover.Unrenderable{Cause: "an ArtifactGenerator does more than copy files from git"}
		}
		_, files, err := d.checkOut(ctx, scope, ref, fixedPart(inside(pattern)))
		if err != nil {
			return artifact{}, err
		}
		if err := whole.copy(files, inside(pattern), strings.TrimPrefix(step.To, "@artifact"), step.Exclude); err != nil {
			return artifact{}, faultAt(generator, "spec.artifacts", fmt.Sprintf("%s cannot be copied: %v", step.From, err), "correct the path")
		}
	}
	return whole.artifact(), nil
}

// fixedPart returns the part of a path before its first wildcard or variable.
func fixedPart(pattern string) string {
	if at := strings.IndexAny(pattern, "*?[{$"); at >= 0 {
		return path.Dir(pattern[:at] + "x")
	}
	return pattern
}

// relative returns a name from a folder that holds it.
func relative(dir, name string) string { return strings.TrimPrefix(name, dir+"/") }

// assembly shows files of other places under new names. They are read only when
// they are opened, so a change to one that no build reads touches nothing.
type assembly struct {
	// ReadLinkFS has the folders, and empty files.
	fs.ReadLinkFS
	names  fstest.MapFS
	copied map[string]copiedFile
	copies int
	local  bool
}

type copiedFile struct {
	files fs.FS
	name  string
}

func newAssembly() *assembly {
	names := fstest.MapFS{}
	return &assembly{ReadLinkFS: names, names: names, copied: map[string]copiedFile{}}
}

func (a *assembly) artifact() artifact {
	return artifact{Files: a, copied: a.copied, foreign: !a.local}
}

// copy works as cp does: a folder goes into the target, and so does a file if
// the target ends with a slash. What a pattern matches keeps its path from the
// pattern's fixed part.
func (a *assembly) copy(from artifact, pattern, to string, exclude []string) error {
	top := fixedPart(pattern)
	wanted := gitignore.ParsePattern("/"+pattern, nil)
	matches := func(pattern gitignore.Pattern, name string) bool {
		return pattern.Match(strings.Split(name, "/"), false) == gitignore.Exclude
	}
	a.local = a.local || !from.foreign
	return fs.WalkDir(from, top, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		if a.copies++; a.copies > maxAssembledFiles {
			return fmt.Errorf("the artifact takes more than the limit of %d files", maxAssembledFiles)
		}
		if top != pattern && relative(top, pattern) != "**" && !matches(wanted, name) || slices.ContainsFunc(exclude, func(text string) bool {
			unwanted := gitignore.ParsePattern(text, nil)
			return matches(unwanted, name) || matches(unwanted, relative(top, name))
		}) {
			return nil
		}
		target := path.Join(to, relative(path.Dir(top), name))
		if top != pattern {
			target = path.Join(to, relative(top, name))
		} else if name == top && !strings.HasSuffix(to, "/") {
			target = to
		}
		a.names[inside(target)], a.copied[inside(target)] = &fstest.MapFile{}, copiedFile{from, name}
		return nil
	})
}

func (a *assembly) Open(name string) (fs.File, error) {
	if file, found := a.copied[name]; found {
		return file.files.Open(file.name)
	}
	return a.names.Open(name)
}

func (a *assembly) Stat(name string) (fs.FileInfo, error) {
	if file, found := a.copied[name]; found {
		return fs.Stat(file.files, file.name)
	}
	return a.names.Stat(name)
}

func (a *assembly) RealName(name string) (string, error) {
	_, err := a.Stat(name)
	return name, err
}

func (a *assembly) Prefetch([]string, func(string) bool) {}
