package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// build runs Kustomize on the source's folder.
func (s *sourceRender) build(ctx context.Context) ([]manifest.Document, error) {
	if !kustomize.Has(s.files, s.dir) {
		return nil, s.fault(s.field.Child("kustomize"), fmt.Sprintf("the source has options for Kustomize, but %s has no kustomization.yaml", s.dir), "add one, or remove the options")
	}
	options := cmp.Or(s.Kustomize, &kustomizeOptions{})
	edits, err := s.edits(options)
	if err != nil {
		return nil, err
	}
	allowed := s.settings.buildOptions(options.Version)
	output, err := s.scope.Build(ctx, s.files, s.dir, kustomize.Options{Edits: edits, AnyFile: allowed.AnyFile}, allowed.Helm)
	if errors.Is(err, kustomize.ErrHelmDisabled) {
		return nil, s.fault(s.field.Child("path"), "the kustomization has helmCharts, which this Argo CD does not build", "add --enable-helm to kustomize.buildOptions in argocd-cm")
	}
	s.missing = append(s.missing, output.Missing...)
	return output.Documents, err
}

func (s *sourceRender) edits(options *kustomizeOptions) (kustomize.Edits, error) {
	// Edits have one origin. Where files override some options, it is that of the images.
	origin, field := s.place(s.field.Child("kustomize.images")).Origin, s.field.Child("kustomize")
	if origin != s.document.Origin {
		field = "kustomize"
	}
	entry := func(list string, i int) plan.FieldPath {
		if at := s.place(s.field.Child("kustomize").Child(list).Index(i)); at.Origin == origin {
			return at.Field
		}
		return ""
	}
	edits := kustomize.Edits{
		Origin: origin, Field: field,
		Namespace: options.Namespace, NamePrefix: options.NamePrefix, NameSuffix: options.NameSuffix,
		Labels: kustomize.Labels{
			Pairs: s.expandValues(options.CommonLabels), Force: options.ForceCommonLabels,
			WithoutSelector: options.LabelWithoutSelector, IncludeTemplates: options.LabelIncludeTemplates,
		},
		Annotations: options.CommonAnnotations, ForceAnnotations: options.ForceCommonAnnotations,
		Components: options.Components, IgnoreMissingComponents: options.IgnoreMissingComponents,
	}
	if options.CommonAnnotationsEnvsubst {
		edits.Annotations = s.expandValues(options.CommonAnnotations)
	}
	for i, text := range options.Images {
		image, ok := parseImage(s.expand(text))
		if !ok {
			return edits, s.fault(s.field.Child("kustomize.images").Index(i), fmt.Sprintf("the image override %q changes nothing", text), "write NAME:TAG, NAME@DIGEST or NAME=NEW_NAME:TAG")
		}
		image.Field = entry("images", i)
		edits.Images = append(edits.Images, image)
	}
	for i, override := range options.Replicas {
		count, err := strconv.ParseInt(override.Count.String(), 10, 32)
		if err != nil {
			return edits, s.fault(s.field.Child("kustomize.replicas").Index(i).Child("count"), fmt.Sprintf("the replica count %q is not a whole number", override.Count.String()), "write a number")
		}
		edits.Replicas = append(edits.Replicas, kustomize.Replicas{Name: override.Name, Count: count, Field: entry("replicas", i)})
	}
	for i, patch := range options.Patches {
		patch.Field = entry("patches", i)
		edits.Patches = append(edits.Patches, patch)
	}
	return edits, nil
}

func (s *sourceRender) expandValues(pairs map[string]string) map[string]string {
	if len(pairs) == 0 {
		return nil
	}
	expanded := make(map[string]string, len(pairs))
	for key, value := range pairs {
		expanded[key] = s.expand(value)
	}
	return expanded
}

// parseImage reads an argument of `kustomize edit set image`: [NAME=]NAME[:TAG][@DIGEST].
func parseImage(text string) (image kustomize.Image, ok bool) {
	old, reference, renames := strings.Cut(text, "=")
	if !renames {
		reference = text
	}
	name, digest, _ := strings.Cut(reference, "@")
	// A colon before the last slash introduces a registry's port.
	if colon := strings.LastIndex(name, ":"); colon > strings.LastIndex(name, "/") {
		name, image.NewTag = name[:colon], name[colon+1:]
	}
	image.Name, image.Digest = name, digest
	if renames {
		image.Name, image.NewName = old, name
	}
	return image, renames || image.NewTag != "" || image.Digest != ""
}
