package flux

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

type kustomizationSpec struct {
	common
	patching
	SourceRef               reference  `json:"sourceRef"`
	Path                    string     `json:"path"`
	Prune                   bool       `json:"prune"`
	DeletionPolicy          string     `json:"deletionPolicy"`
	NamePrefix              string     `json:"namePrefix"`
	NameSuffix              string     `json:"nameSuffix"`
	Components              []string   `json:"components"`
	IgnoreMissingComponents bool       `json:"ignoreMissingComponents"`
	PostBuild               *postBuild `json:"postBuild"`
}

// patching is what a Kustomization and a post-renderer both have.
type patching struct {
	Patches []struct {
		Patch  string              `json:"patch"`
		Target *kustomize.Selector `json:"target"`
	} `json:"patches"`
	Images []kustomize.Image `json:"images"`
	// These two are in the beta APIs only.
	PatchesStrategicMerge []json.RawMessage `json:"patchesStrategicMerge"`
	PatchesJSON6902       []struct {
		Patch  json.RawMessage     `json:"patch"`
		Target *kustomize.Selector `json:"target"`
	} `json:"patchesJson6902"`
}

// edits takes the place of these fields in their object.
func (p patching) edits(origin *manifest.Origin, at plan.FieldPath) kustomize.Edits {
	edits := kustomize.Edits{Origin: origin, Field: at}
	for _, patch := range p.PatchesStrategicMerge {
		edits.Patches = append(edits.Patches, kustomize.Patch{Patch: string(patch)})
	}
	for i, patch := range p.Patches {
		edits.Patches = append(edits.Patches, kustomize.Patch{Patch: patch.Patch, Target: patch.Target, Field: at.Child("patches").Index(i)})
	}
	for _, patch := range p.PatchesJSON6902 {
		edits.Patches = append(edits.Patches, kustomize.Patch{Patch: string(patch.Patch), Target: patch.Target})
	}
	for i, image := range p.Images {
		image.Field = at.Child("images").Index(i)
		if image.NewName == "" {
			image.NewName = kustomize.Keep
		}
		if image.NewTag == "" && image.Digest == "" {
			image.NewTag, image.Digest = kustomize.Keep, kustomize.Keep
		}
		edits.Images = append(edits.Images, image)
	}
	return edits
}

type kustomization struct {
	definition
	spec kustomizationSpec
}

func defineKustomization(d definition) *discover.Application {
	spec, err := specOf[kustomizationSpec](d.Document)
	k := kustomization{d, spec}
	application := d.application(spec.common, err, k.render)
	application.Prunes, application.Cascades = spec.Prune, spec.cascades()
	application.Needs = k.needs()
	return application
}

func (s kustomizationSpec) cascades() bool {
	switch s.DeletionPolicy {
	case "", "MirrorPrune":
		return s.Prune && !s.Suspend
	case "Delete", "WaitForTermination":
		return !s.Suspend
	}
	return false
}

func (k kustomization) render(ctx context.Context, scope *discover.Scope) (discover.Output, error) {
	if k.spec.SourceRef.Name == "" {
		return discover.Output{}, faultAt(k.Document, "spec.sourceRef", "the Kustomization names no source", "set sourceRef's kind and name")
	}
	source, err := k.open(ctx, scope, k.spec.SourceRef.from(k.Namespace), inside(k.spec.Path))
	if err != nil {
		return discover.Output{}, err
	}
	return k.build(ctx, scope, source, nil)
}

// build leaves out of a plain folder what skip, if not nil, is true of.
func (k kustomization) build(ctx context.Context, scope *discover.Scope, source artifact, skip func(name string) bool) (output discover.Output, err error) {
	dir := inside(k.spec.Path)
	if info, err := fs.Stat(source, dir); err != nil || !info.IsDir() {
		return output, faultAt(k.Document, "spec.path", fmt.Sprintf("its source has no folder %s", dir), "correct the path, or add the folder")
	}
	edits := k.spec.edits(k.Origin, "spec")
	edits.Namespace, edits.NamePrefix, edits.NameSuffix = k.spec.TargetNamespace, k.spec.NamePrefix, k.spec.NameSuffix
	edits.Components, edits.IgnoreMissingComponents = k.spec.Components, k.spec.IgnoreMissingComponents
	output, err = scope.Build(ctx, source, dir, kustomize.Options{
		Edits: edits, AnyFile: true, Lenient: true, AddSchema: true,
		Generate: func() ([]string, error) { return resourcesIn(source, dir, skip) },
	}, false)
	if errors.Is(err, kustomize.ErrHelmDisabled) {
		err = faultAt(k.Document, "spec.path", "a kustomization in "+dir+" has helmCharts, which Flux does not render", "use a HelmRelease")
	}
	if err := source.restoreNames(output.Documents, err); err != nil {
		return discover.Output{}, err
	}
	for i, document := range output.Documents {
		if revealed, ok := withEnvPlaceholders(document); ok {
			output.Documents[i] = revealed
			assume(&output, "a placeholder stands for an encrypted env value")
		}
	}
	if k.spec.PostBuild != nil {
		if err := k.substitute(scope, &output); err != nil {
			return discover.Output{}, err
		}
	}
	return output, k.spec.CommonMetadata.apply(output.Documents)
}

// resourcesIn lists a folder that has no kustomization: every YAML file at any
// depth, and a folder that has a kustomization in place of what is in it.
func resourcesIn(files discover.Files, dir string, skip func(string) bool) (resources []string, err error) {
	isYAML := func(name string) bool { return path.Ext(name) == ".yaml" || path.Ext(name) == ".yml" }
	if dir, err = files.RealName(dir); err != nil {
		return nil, err
	}
	files.Prefetch([]string{dir}, isYAML)
	err = fs.WalkDir(files, dir, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || name == dir:
			return err
		case entry.IsDir() && skip != nil && skip(name):
			return fs.SkipDir
		case entry.IsDir() && kustomize.Has(files, name):
			resources = append(resources, "./"+relative(dir, name))
			return fs.SkipDir
		case entry.Type().IsRegular() && isYAML(name) && (skip == nil || !skip(name)):
			resources = append(resources, "./"+relative(dir, name))
		}
		return nil
	})
	return resources, err
}

func assume(output *discover.Output, what string) {
	if !slices.Contains(output.Assumed, what) {
		output.Assumed = append(output.Assumed, what)
	}
}
