package proposal

import (
	"cmp"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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

// noteEncrypted keeps what SOPS has encrypted from counting as absent: it may be the
// very object that a Rollout refers to. namespace is for documents that name none.
func (p *Decoded) noteEncrypted(catalog *stores.Catalog, documents []manifest.Document, namespace string) {
	for _, doc := range documents {
		kind := catalog.Kind(schema.FromAPIVersionAndKind(doc.APIVersion, doc.Kind).GroupKind())
		if !doc.Encrypted || kind == nil {
			continue
		}
		overlay := p.overlay(kind)
		if overlay.Unreadable == nil {
			overlay.Unreadable = map[string]string{}
		}
		key := kind.Key(cmp.Or(doc.Namespace, namespace, metav1.NamespaceDefault), doc.Name)
		overlay.Unreadable[key.Namespace] = "SOPS has encrypted a " + doc.Kind + " in " + doc.Origin.File()
	}
}
