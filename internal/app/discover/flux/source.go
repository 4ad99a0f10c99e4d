package flux

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// sourceSpec has the fields of every kind of source.
type sourceSpec struct {
	URL string `json:"url"`
	Ref struct {
		Branch string `json:"branch"`
		Tag    string `json:"tag"`
		SemVer string `json:"semver"`
		Name   string `json:"name"`
		Commit string `json:"commit"`
		Digest string `json:"digest"`
	} `json:"ref"`
	Ignore  string `json:"ignore"`
	Include []struct {
		Repository reference `json:"repository"`
		FromPath   string    `json:"fromPath"`
		ToPath     string    `json:"toPath"`
	} `json:"include"`
}

// revision follows the precedence of a GitRepository's fields.
func (s sourceSpec) revision() string {
	return cmp.Or(s.Ref.Commit, s.Ref.Name, s.Ref.SemVer, s.Ref.Tag, s.Ref.Branch)
}

// isTemplate reports whether the URL is filled in by something that is not seen here.
func (s sourceSpec) isTemplate() bool {
	return s.URL == "" || strings.Contains(s.URL, "${") || strings.Contains(s.URL, "{{") || strings.Contains(s.URL, placeholder+"-") || isCiphertext(s.URL)
}

// findSource prefers what the destination has. Sources are also applied by hand
// or by a bootstrap, so those that the files spell count if they agree.
func findSource(scope *discover.Scope, ref reference) (manifest.Document, bool) {
	if document, found := scope.Object(sourceGroup, ref.Kind, ref.Namespace, ref.Name); found {
		return document, true
	}
	written := slices.DeleteFunc(scope.Written(sourceGroup, ref.Kind), func(document manifest.Document) bool {
		return document.Name != ref.Name || cmp.Or(document.Namespace, ref.Namespace) != ref.Namespace
	})
	if len(written) == 0 || slices.ContainsFunc(written, func(other manifest.Document) bool { return string(other.JSON) != string(written[0].JSON) }) {
		return manifest.Document{}, false
	}
	return written[0], true
}

func undefined(ref reference) error {
	return &discover.Unrenderable{Cause: "the repository does not say where " + ref.String() + " leads"}
}

// addressOf returns the spec of a source whose URL is known.
func addressOf(scope *discover.Scope, ref reference) (spec sourceSpec, known bool, err error) {
	document, found := findSource(scope, ref)
	if found {
		spec, err = specOf[sourceSpec](document)
	}
	return spec, found && !spec.isTemplate(), err
}

// open returns a source's files. dir is the path that will be read, or "".
func (d definition) open(ctx context.Context, scope *discover.Scope, ref reference, dir string) (artifact, error) {
	switch ref.Kind {
	case "GitRepository":
		spec, files, err := d.checkOut(ctx, scope, ref, dir)
		if err != nil || len(spec.Include) == 0 {
			return files, err
		}
		return d.withIncludes(ctx, scope, ref, spec, files)
	case "ExternalArtifact":
		return d.generate(ctx, scope, ref)
	case "OCIRepository", "Bucket":
		return artifact{}, &discover.Unrenderable{Cause: "the files are in " + ref.String() + ", and preroll reads only git repositories and charts"}
	}
	return artifact{}, faultAt(d.Document, "spec", fmt.Sprintf("Flux has no source of files of the kind %q", ref.Kind), "use GitRepository, OCIRepository, Bucket or ExternalArtifact")
}

func (d definition) checkOut(ctx context.Context, scope *discover.Scope, ref reference, dir string) (sourceSpec, artifact, error) {
	spec, known, err := addressOf(scope, ref)
	files := scope.Files()
	switch {
	case err != nil:
	case known:
		files, err = scope.Source(ctx, spec.URL, spec.revision(), dir)
	case !d.isOwn(files, ref, dir):
		err = undefined(ref)
	}
	if err != nil {
		return spec, artifact{}, err
	}
	return spec, artifact{Files: withoutIgnored(files, spec.Ignore), foreign: files != scope.Files()}, nil
}

// isOwn reports whether a GitRepository that nothing defines is this repository,
// as the one is that a bootstrap creates.
func (d definition) isOwn(files fs.FS, ref reference, dir string) bool {
	if ref.Name == bootstrapName || ref.Name == d.ownSource {
		return true
	}
	_, err := fs.Stat(files, cmp.Or(dir, "."))
	return d.ownSource == anySource && dir != "." && err == nil
}

// withIncludes adds other repositories' folders, without those that they include.
func (d definition) withIncludes(ctx context.Context, scope *discover.Scope, ref reference, spec sourceSpec, own artifact) (artifact, error) {
	whole := newAssembly()
	if err := whole.copy(own, "**", "/", nil); err != nil {
		return artifact{}, err
	}
	for _, include := range spec.Include {
		_, files, err := d.checkOut(ctx, scope, reference{ref.Kind, ref.Namespace, include.Repository.Name}, "")
		if err == nil {
			err = whole.copy(files, inside(include.FromPath+"/**"), cmp.Or(include.ToPath, include.Repository.Name)+"/", nil)
		}
		if err != nil {
			return artifact{}, err
		}
	}
	return whole.artifact(), nil
}
