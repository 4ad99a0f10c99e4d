package proposal

import (
	"fmt"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Readable leaves out the documents that SOPS has encrypted. The gap, if there
// is one, tells of those that may have a part in a rollout.
func Readable(catalog *stores.Catalog, documents []manifest.Document) ([]manifest.Document, []validation.Gap) {
	readable := make([]manifest.Document, 0, len(documents))
	var missed []manifest.Document
	for _, doc := range documents {
		switch {
		case !doc.Encrypted:
			readable = append(readable, doc)
		case doc.APIVersion == "", doc.Kind == "", catalog.Kind(schema.FromAPIVersionAndKind(doc.APIVersion, doc.Kind).GroupKind()) != nil:
			missed = append(missed, doc)
		}
	}
	if len(missed) == 0 {
		return readable, nil
	}
	reason := "what SOPS has encrypted at " + place(missed[0])
	if len(missed) > 1 {
		reason += fmt.Sprintf(", and in %d more documents", len(missed)-1)
	}
	return readable, []validation.Gap{{Reason: reason}}
}
