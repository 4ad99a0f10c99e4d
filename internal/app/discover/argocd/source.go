package argocd

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/internal/base/textfile"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// sourceRender is the work on one source of an Application.
type sourceRender struct {
	*applicationRender
	source
	// field is where the source stands in the Application.
	field plan.FieldPath
	// files and dir are its repository and folder, unless it is a packaged chart.
	files discover.Files
	dir   string
	// overrideFiles are those that have been merged into source.
	overrideFiles []*manifest.Origin
}

func (s *sourceRender) render(ctx context.Context) ([]manifest.Document, error) {
	isOCI := strings.HasPrefix(s.RepoURL, "oci://")
	switch {
	case s.RepoURL == "":
		return nil, s.fault(s.field, "the source has no repoURL", "name the repository that holds it")
	case s.Ref != "" && s.Path == "" && s.Chart == "" && len(s.Spec.Sources) > 0:
		return nil, nil // It only lends its files to the others.
	}
	s.dropEmptyOptions()
	if s.Chart == "" && !isOCI {
		if err := s.open(ctx); err != nil {
			return nil, err
		}
		if err := s.applyOverrideFiles(); err != nil {
			return nil, err
		}
	}
	if named := s.namedTools(); len(named) > 1 {
		return nil, s.fault(s.field.Child(named[1]), fmt.Sprintf("the source has options for both %s and %s", named[0], named[1]), "keep those of one tool")
	}
	switch {
	case s.Plugin != nil:
		return nil, s.leftToPlugin()
	case s.files == nil && (s.Kustomize != nil || s.Directory != nil):
		return nil, &discover.Unrenderable{Cause: "its source is an OCI image or a packaged chart that Helm does not render"}
	case s.files == nil, s.Helm != nil:
		return s.renderChart(ctx)
	case s.Directory != nil:
		return s.readFolder(ctx)
	case s.Kustomize != nil, kustomize.Has(s.files, s.dir):
		return s.build(ctx)
	case s.hasFile(chartFile):
		return s.renderChart(ctx)
	}
	return s.readFolder(ctx)
}

// open finds the source's repository and folder.
func (s *sourceRender) open(ctx context.Context) (err error) {
	if s.dir = path.Clean(s.Path); !fs.ValidPath(s.dir) {
		return s.fault(s.field.Child("path"), fmt.Sprintf("the path %q is not inside the repository", s.Path), "write it from the top of the repository, with no slash in front")
	}
	if s.files, err = s.repository(ctx, s.source, s.dir); err != nil {
		return s.explain(s.field.Child("targetRevision"), err, "check repoURL and targetRevision")
	}
	info, err := fs.Stat(s.files, s.dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return s.fault(s.field.Child("path"), fmt.Sprintf("the folder %s does not exist", s.dir), nearestOr(s.files, s.dir, "add the folder, or correct the path"))
	case err != nil:
		return s.explain(s.field.Child("path"), err, "keep the folder inside the repository")
	case !info.IsDir():
		return s.fault(s.field.Child("path"), fmt.Sprintf("%s is a file, and Argo CD needs a folder", s.dir), "name its folder, and the file in directory.include")
	}
	return nil
}

// repository opens that of a source. Where a script or Terraform fills in its
// URL, a folder that is here shows that this one is meant.
func (s *sourceRender) repository(ctx context.Context, of source, dir string) (discover.Files, error) {
	if !placeholder.MatchString(of.RepoURL) || strings.HasPrefix(of.RepoURL, "{{") {
		return s.scope.Source(ctx, of.RepoURL, of.TargetRevision, dir)
	}
	if _, err := fs.Stat(s.scope.Files(), dir); err != nil {
		return nil, &discover.Unrenderable{Cause: "its repoURL is a placeholder"}
	}
	return s.scope.Files(), nil
}

// nearestOr suggests the neighbour whose name is most like one that is missing.
func nearestOr(files fs.FS, missing, otherwise string) string {
	entries, _ := fs.ReadDir(files, path.Dir(missing)) // With no folder there is no suggestion.
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	if nearest := spelling.Nearest(path.Base(missing), names); nearest != "" {
		return fmt.Sprintf("did you mean %s? If not, %s", path.Join(path.Dir(missing), nearest), otherwise)
	}
	return otherwise
}

func (s *sourceRender) hasFile(name string) bool {
	info, err := fs.Stat(s.files, path.Join(s.dir, name))
	return err == nil && !info.IsDir()
}

// dropEmptyOptions does as Argo CD's controller does, so that `helm: {}` or
// `directory: {recurse: false}` leaves the choice of tool to the folder.
func (s *source) dropEmptyOptions() {
	if isEmpty(s.Helm) {
		s.Helm = nil
	}
	if isEmpty(s.Kustomize) {
		s.Kustomize = nil
	}
	if isEmpty(s.Directory) {
		s.Directory = nil
	}
}

func isEmpty[T any](options *T) bool {
	data, err := json.Marshal(options)
	return err == nil && string(data) == "{}"
}

func (s *source) namedTools() (names []string) {
	for i, named := range []bool{s.Directory != nil, s.Helm != nil, s.Kustomize != nil, s.Plugin != nil} {
		if named {
			names = append(names, []string{"directory", "helm", "kustomize", "plugin"}[i])
		}
	}
	return names
}

func readText(files fs.FS, name string) ([]byte, error) {
	data, err := fs.ReadFile(files, name)
	if err != nil {
		return nil, err
	}
	text, err := textfile.Decode(data)
	if err != nil {
		return nil, &manifest.Error{File: name, Cause: err.Error(), Fix: "save the file as UTF-8"}
	}
	return text, nil
}

// leftToPlugin gives the cause for a source that a plugin renders.
func (s *sourceRender) leftToPlugin() error {
	if s.Plugin.Name == "" {
		return &discover.Unrenderable{Cause: "a plugin renders it"}
	}
	return &discover.Unrenderable{Cause: fmt.Sprintf("the plugin %s renders it", s.Plugin.Name)}
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

// expand replaces the variables of Argo CD's build environment. Any other
// variable becomes empty, as it does there, and $$ is a dollar sign.
func (s *sourceRender) expand(text string) string {
	return os.Expand(text, func(name string) string {
		switch name {
		case "$":
			return "$"
		case "ARGOCD_APP_NAME":
			return s.document.Name
		case "ARGOCD_APP_NAMESPACE":
			return s.Spec.Destination.Namespace
		case "ARGOCD_APP_PROJECT_NAME":
			return cmp.Or(s.Spec.Project, "default")
		case "ARGOCD_APP_SOURCE_REPO_URL":
			return s.RepoURL
		case "ARGOCD_APP_SOURCE_PATH":
			return s.Path
		case "ARGOCD_APP_SOURCE_TARGET_REVISION":
			return s.TargetRevision
		case "ARGOCD_APP_REVISION":
			return s.revision(40)
		case "ARGOCD_APP_REVISION_SHORT":
			return s.revision(7)
		case "ARGOCD_APP_REVISION_SHORT_8":
			return s.revision(8)
		}
		return ""
	})
}

// revision is the commit that will be synced. That of a merge is not known yet,
// so a made-up one stands for it, which changes only when targetRevision does.
func (s *sourceRender) revision(length int) string {
	revision := s.TargetRevision
	if s.Chart == "" && !commitHash.MatchString(revision) {
		sum := sha256.Sum256([]byte(revision))
		revision = "f" + hex.EncodeToString(sum[:]) // With a letter, Helm takes it for no number.
		const note = "a made-up commit stands for $ARGOCD_APP_REVISION, which every commit changes"
		if !slices.Contains(s.assumed, note) {
			s.assumed = append(s.assumed, note)
		}
	}
	return revision[:min(length, len(revision))]
}
