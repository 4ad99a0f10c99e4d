package kustomize

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// writtenID names an object as its file does. The namespace is never empty.
type writtenID struct{ Kind, Namespace, Name string }

// isFormerID recognises the annotations in which kustomize notes the kinds, names
// and namespaces that an object has had.
func isFormerID(annotation string) bool {
	return strings.HasPrefix(annotation, "internal.config.kubernetes.io/previous")
}

// keepFormerIDs stops kustomize from clearing those at the end of a build. It sets
// a global of kustomize's, so only a worker calls it.
func keepFormerIDs() {
	resource.BuildAnnotations = slices.DeleteFunc(resource.BuildAnnotations, isFormerID)
}

// takeFirstID returns what a built object was called in its file, and clears the notes.
func takeFirstID(object *resource.Resource) (writtenID, error) {
	id, annotations := object.OrgId(), object.GetAnnotations()
	first := writtenID{id.Kind, id.EffectiveNamespace(), id.Name}
	if len(annotations) == 0 {
		return first, nil
	}
	maps.DeleteFunc(annotations, func(key, _ string) bool { return isFormerID(key) })
	return first, object.SetAnnotations(annotations)
}

// findWritten returns the document of a file that has that id, or nil.
func findWritten(docs []manifest.Document, id writtenID) *manifest.Document {
	for i, doc := range docs {
		if doc.Name == id.Name && doc.Kind == id.Kind && (cmp.Or(doc.Namespace, resid.DefaultNamespace) == id.Namespace || id.Namespace == resid.TotallyNotANamespace) {
			return &docs[i]
		}
	}
	return nil
}

// sources lists the base of a built object, if it has one, and then its patches.
func sources(built manifest.Document, base *manifest.Document, patches []manifest.Document) []*manifest.Origin {
	if base == nil {
		return nil
	}
	origins := []*manifest.Origin{base.Origin}
	for _, patch := range patches {
		if patch.Kind == built.Kind && (patch.Name == base.Name || patch.Name == built.Name) {
			origins = append(origins, patch.Origin)
		}
	}
	return origins
}
