package apply

import (
	"bytes"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/preroll-dev/preroll/internal/base/decode"
)

// Record is what a live object says of the writes that made it.
type Record struct {
	// LastApplied is kubectl's copy of the last manifest, or nil.
	LastApplied []byte
	Owners      []Owner
	// excerpt is what a snapshot keeps of that copy.
	excerpt []byte
}

// Owner is one entry of an object's managed fields.
type Owner struct {
	Manager, Subresource string
	// Applies is true of a server-side apply, and false of any other write.
	Applies bool
	Time    time.Time

	fields []byte
	// set parses them once. Nobody edits the result.
	set func() *fieldpath.Set
}

// Metadata is what a document's metadata says about applying it.
type Metadata struct {
	Marks
	Record
	APIVersion string
	// Stored is true if an API server wrote the document.
	Stored bool
}

// MetadataOf reads a document, which may be nil.
func MetadataOf(document []byte) Metadata {
	if document == nil {
		return Metadata{}
	}
	head, _ := decode.Into[metav1.PartialObjectMetadata](document, false) // What has the wrong type says nothing.
	return Metadata{
		Marks: Marks{Labels: head.Labels, Annotations: head.Annotations}, Record: recordOf(&head.ObjectMeta),
		APIVersion: head.APIVersion, Stored: head.UID != "" || head.ResourceVersion != "",
	}
}

func recordOf(metadata *metav1.ObjectMeta) (r Record) {
	// Snapshots keep only a few fields of the annotation, and no kind. A merge
	// against that would remove nothing.
	var applied metav1.TypeMeta
	if text := metadata.Annotations[corev1.LastAppliedConfigAnnotation]; text != "" {
		if decode.Unmarshal([]byte(text), &applied) == nil && applied.Kind != "" {
			r.LastApplied = []byte(text)
		} else {
			r.excerpt = []byte(text)
		}
	}
	for _, entry := range metadata.ManagedFields {
		if entry.FieldsV1 == nil {
			continue
		}
		owner := Owner{Manager: entry.Manager, Subresource: entry.Subresource, Applies: entry.Operation == metav1.ManagedFieldsOperationApply, fields: entry.FieldsV1.GetRawBytes()}
		owner.set = sync.OnceValue(func() *fieldpath.Set { return parseSet(owner.fields) })
		if entry.Time != nil {
			owner.Time = entry.Time.Time
		}
		r.Owners = append(r.Owners, owner)
	}
	return r
}

// owns reports whether the owner has a label or an annotation of that name.
func (o Owner) owns(key string) bool { return bytes.Contains(o.fields, []byte(`"f:`+key+`"`)) }

// parseSet gives an empty set if the entry cannot be read, which the API server takes in the same way.
func parseSet(fields []byte) *fieldpath.Set {
	set := fieldpath.NewSet()
	if set.FromJSON(bytes.NewReader(fields)) != nil {
		return fieldpath.NewSet()
	}
	return set
}

// ownedBy returns the fields of the owners that match. Nobody edits the result.
func (r Record) ownedBy(matches func(Owner) bool) *fieldpath.Set {
	owned := fieldpath.NewSet()
	for _, owner := range r.Owners {
		switch {
		case !matches(owner):
		case owned.Empty():
			owned = owner.set()
		default:
			owned = owned.Union(owner.set())
		}
	}
	return owned
}
