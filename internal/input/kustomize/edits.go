package kustomize

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Edits are what a sync tool writes into a folder's kustomization before it builds.
type Edits struct {
	// Origin is the object that asks for the edits, and Field is where it has them.
	// Their errors point there.
	Origin *manifest.Origin
	Field  plan.FieldPath

	Namespace, NamePrefix, NameSuffix string
	Images                            []Image
	Replicas                          []Replicas
	Labels                            Labels
	Annotations                       map[string]string
	// ForceAnnotations lets Annotations replace those of the kustomization.
	ForceAnnotations bool
	Patches          []Patch
	// Components are relative to the folder.
	Components              []string
	IgnoreMissingComponents bool
}

// Keep, as a field of an Image, keeps what the kustomization has there.
const Keep = "*"

// Image replaces the kustomization's entry of its name, as `kustomize edit set image` does.
type Image struct {
	Name    string `json:"name"`
	NewName string `json:"newName"`
	NewTag  string `json:"newTag"`
	Digest  string `json:"digest"`
	// Field is where the Origin of the Edits has it, if that is known.
	Field plan.FieldPath `json:"-"`
}

// Replicas sets the count of the workloads of a name.
type Replicas struct {
	Name  string
	Count int64
	Field plan.FieldPath
}

// Labels are the arguments of `kustomize edit add label`.
type Labels struct {
	Pairs                                    map[string]string
	WithoutSelector, IncludeTemplates, Force bool
}

// Patch is an entry of a kustomization's patches.
type Patch struct {
	Path    string          `json:"path"`
	Patch   string          `json:"patch"`
	Target  *Selector       `json:"target"`
	Options map[string]bool `json:"options"`
	Field   plan.FieldPath  `json:"-"`
}

// Selector picks the objects that a patch applies to.
type Selector struct {
	Group              string `json:"group"`
	Version            string `json:"version"`
	Kind               string `json:"kind"`
	Name               string `json:"name"`
	Namespace          string `json:"namespace"`
	LabelSelector      string `json:"labelSelector"`
	AnnotationSelector string `json:"annotationSelector"`
}

// fault is an error at the object that asks for the edits, or else at file.
func (e Edits) fault(file, cause, fix string) *manifest.Error {
	at, line := e.Origin.Line(e.Field)
	return &manifest.Error{File: cmp.Or(at, file), Line: line, Cause: cause, Fix: fix}
}

func (r *recorder) edit(l *layer) error {
	e, k := r.Edits, &l.settings
	k.FixKustomization()
	k.Namespace, k.NamePrefix, k.NameSuffix = cmp.Or(e.Namespace, k.Namespace), cmp.Or(e.NamePrefix, k.NamePrefix), cmp.Or(e.NameSuffix, k.NameSuffix)
	for _, image := range e.Images {
		setImage(k, image)
	}
	for _, replicas := range e.Replicas {
		k.Replicas = slices.DeleteFunc(k.Replicas, func(old types.Replica) bool { return old.Name == replicas.Name })
		k.Replicas = append(k.Replicas, types.Replica{Name: replicas.Name, Count: replicas.Count})
	}
	for _, patch := range e.Patches {
		k.Patches = append(k.Patches, patch.entry())
	}
	for _, component := range e.Components {
		if _, _, err := r.CleanedAbs(filepath.Join(l.folder, component)); err == nil || !e.IgnoreMissingComponents {
			k.Components = append(k.Components, component)
		}
	}
	if key := cmp.Or(addLabels(k, e.Labels), addPairs(&k.CommonAnnotations, e.Annotations, e.ForceAnnotations)); key != "" {
		return e.fault(l.file.name, fmt.Sprintf("the label or annotation %s is already set in %s", key, l.file.name), "set it in one place, or force it")
	}
	return nil
}

func setImage(k *types.Kustomization, image Image) {
	at := slices.IndexFunc(k.Images, func(old types.Image) bool { return old.Name == image.Name })
	if at < 0 {
		at, k.Images = len(k.Images), append(k.Images, types.Image{Name: image.Name})
	}
	entry := &k.Images[at]
	for field, value := range map[*string]string{&entry.NewName: image.NewName, &entry.NewTag: image.NewTag, &entry.Digest: image.Digest} {
		if value != Keep {
			*field = value
		}
	}
}

// addLabels returns a key that is there already, unless it is forced.
func addLabels(k *types.Kustomization, labels Labels) string {
	if !labels.WithoutSelector || len(labels.Pairs) == 0 {
		return addPairs(&k.CommonLabels, labels.Pairs, labels.Force) //nolint:staticcheck // It is where `kustomize edit` writes.
	}
	at := slices.IndexFunc(k.Labels, func(old types.Label) bool {
		return !old.IncludeSelectors && old.IncludeTemplates == labels.IncludeTemplates
	})
	if at < 0 {
		at, k.Labels = len(k.Labels), append(k.Labels, types.Label{IncludeTemplates: labels.IncludeTemplates})
	}
	return addPairs(&k.Labels[at].Pairs, labels.Pairs, labels.Force)
}

func addPairs(to *map[string]string, pairs map[string]string, force bool) (taken string) {
	for _, key := range slices.Sorted(maps.Keys(pairs)) {
		if _, found := (*to)[key]; found && !force {
			return key
		}
		if *to == nil {
			*to = map[string]string{}
		}
		(*to)[key] = pairs[key]
	}
	return ""
}

func (p Patch) entry() types.Patch {
	entry := types.Patch{Path: p.Path, Patch: p.Patch}
	if len(p.Options) > 0 {
		entry.Options = &types.PatchArgs{AllowNameChange: p.Options["allowNameChange"], AllowKindChange: p.Options["allowKindChange"]}
	}
	if t := p.Target; t != nil {
		entry.Target = &types.Selector{
			ResId:         resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Name: t.Name, Namespace: t.Namespace},
			LabelSelector: t.LabelSelector, AnnotationSelector: t.AnnotationSelector,
		}
	}
	return entry
}
