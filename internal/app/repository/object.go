package repository

import (
	"cmp"
	"context"
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/objectdiff"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Object is one document of an application, with its namespace filled in.
type Object struct {
	manifest.Document
	Application string

	pair *pair
	// traced gives the document with its origin and its secret values.
	traced     func() manifest.Document
	filePrefix string
}

// Ref names the object.
func (o *Object) Ref() plan.ObjectRef { return refOf(o.Document) }

func refOf(d manifest.Document) plan.ObjectRef {
	return plan.ObjectRef{APIVersion: d.APIVersion, Kind: d.Kind, Namespace: d.Namespace, Name: d.Name}
}

// Location finds a field. For an object from the cache it has to render again.
func (o *Object) Location(field plan.FieldPath) validation.Location {
	at := o.traced().Origin.Location(field)
	if at.File != "" {
		at.File = o.filePrefix + at.File
	}
	return at
}

// objectsOf puts a prefix before the names of the objects' files.
func (r *Repository) objectsOf(ctx context.Context, p *pair, a *discover.Rendered, filePrefix string) []*Object {
	if a == nil {
		return nil
	}
	objects := make([]*Object, len(a.Documents))
	for i, document := range a.Documents {
		if r.isClusterScoped(document) {
			document.Namespace = ""
		} else {
			document.Namespace = cmp.Or(document.Namespace, a.Namespace, r.Namespace, "default")
		}
		traced := func() manifest.Document { return a.TracedDocument(ctx, i) }
		objects[i] = &Object{Document: document, Application: a.Name, pair: p, traced: traced, filePrefix: filePrefix}
	}
	return objects
}

func groupKindOf(document manifest.Document) schema.GroupKind {
	return schema.FromAPIVersionAndKind(document.APIVersion, document.Kind).GroupKind()
}

// isClusterScoped knows Kubernetes' own kinds, and the custom of naming others so.
func (r *Repository) isClusterScoped(document manifest.Document) bool {
	if kind := r.rules.Catalog().Kind(groupKindOf(document)); kind != nil {
		return kind.ClusterScoped
	}
	switch document.Kind {
	case "APIService", "CSIDriver", "CustomResourceDefinition", "FlowSchema", "GatewayClass", "IngressClass",
		"MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration", "PersistentVolume",
		"PriorityClass", "PriorityLevelConfiguration", "RuntimeClass", "StorageClass", "ValidatingAdmissionPolicy",
		"ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeSnapshotClass":
		return true
	}
	return document.Namespace == "" && document.Kind != "Cluster" && strings.HasPrefix(document.Kind, "Cluster") || strings.HasPrefix(document.Kind, "ClusterRole")
}

func generateName(document manifest.Document) string {
	var object struct {
		Metadata struct{ GenerateName string }
	}
	_ = json.Unmarshal(document.JSON, &object) // What has the wrong type is no name.
	return object.Metadata.GenerateName
}

func sameContent(a, b manifest.Document) bool { return objectdiff.Equal(a.JSON, b.JSON) }

// edit is what a change does to one object of an application.
type edit struct {
	before, after *Object
	action        validation.Action
}

func (p *pair) diffs() []validation.Diff {
	diffs := make([]validation.Diff, len(p.edits))
	for i, e := range p.edits {
		var before, after []byte
		if e.before != nil {
			before = e.before.JSON
		}
		if e.after != nil {
			after = e.after.JSON
		}
		diffs[i] = validation.Diff{Object: cmp.Or(e.after, e.before).Ref(), Action: e.action, Text: objectdiff.Text(before, after), Images: objectdiff.Images(before, after)}
	}
	return diffs
}
