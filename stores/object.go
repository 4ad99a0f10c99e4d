// Package stores holds cluster state as immutable snapshots, lays proposed
// changes over them, and indexes which object refers to which.
package stores

import (
	"cmp"
	"encoding/json"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/base/squeeze"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Key identifies an object in whichever API version it is written. A key that
// no object has can serve as a meeting point for links.
type Key struct {
	Group, Kind, Namespace, Name string
}

// KeyOf returns the key of the object that ref names.
func KeyOf(ref plan.ObjectRef) Key {
	group := schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Group
	return Key{Group: group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

// NamespaceKey is the key of a Namespace. Every Rollout uses its own, so an
// object that affects it, such as a quota, affects them all.
func NamespaceKey(name string) Key { return Key{Kind: "Namespace", Name: name} }

// EveryRollout is a key that every Rollout uses.
func EveryRollout() Key { return Key{Kind: "*"} }

// Home returns the namespace that the key is in, or is. It is empty for any other
// cluster-scoped object.
func (k Key) Home() string {
	if k == NamespaceKey(k.Name) {
		return k.Name
	}
	return k.Namespace
}

// GroupKind returns the key's kind.
func (k Key) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// String gives the form used in messages, such as "Service shop/cart".
func (k Key) String() string {
	return plan.ObjectRef{Kind: k.Kind, Namespace: k.Namespace, Name: k.Name}.String()
}

// Compare orders keys by kind, group, namespace and name.
func (k Key) Compare(other Key) int {
	switch {
	case k.Kind != other.Kind:
		return cmp.Compare(k.Kind, other.Kind)
	case k.Group != other.Group:
		return cmp.Compare(k.Group, other.Group)
	case k.Namespace != other.Namespace:
		return cmp.Compare(k.Namespace, other.Namespace)
	}
	return cmp.Compare(k.Name, other.Name)
}

// Origin finds a field of an object in the file that it came from.
type Origin interface {
	Location(field plan.FieldPath) validation.Location
}

// Object is a decoded Kubernetes object. It is shared between snapshots, so
// nothing in it may be changed once a Catalog has returned it.
type Object struct {
	Key        Key
	Kind       *Kind
	APIVersion string

	UID string
	// Revision is the resourceVersion, or a digest for an object from a file.
	Revision string
	Created  time.Time
	Labels   map[string]string
	// Annotations leaves out kubectl's last-applied configuration.
	Annotations map[string]string
	Finalizers  []string
	// Owner is the controlling owner reference, if there is one.
	Owner       *metav1.OwnerReference
	Terminating bool
	// ForeignReplicas is true where last-applied or managed fields show that a
	// writer other than the manifest's owns spec.replicas.
	ForeignReplicas bool
	// Whole is true of a proposed object that is stored just as it is, as in an admission
	// request or a replace. Otherwise labels that a controller wrote stay, listed here or not.
	Whole bool

	// Value is what Kind.Decode made of the object; read it with ValueOf or Unpacked,
	// since that of a kind with a Pack may be encoded.
	Value any
	// spec is nil unless the kind is Planned.
	spec *squeeze.Text
	// Digest changes whenever something that rendering can read changes. For a
	// Rollout it is the digest of the spec.
	Digest string
	// Findings are the errors found while decoding. Value holds the rest.
	Findings []validation.Finding

	// Uses are the keys whose change concerns this object, existing or not.
	Uses []Key
	// Affects are the keys that a change of this object concerns.
	Affects []Key
	// noted is nil for nearly all of a cluster's objects. Read it with notes.
	noted *notes
}

// notes are apart from the Object, which makes that a tenth smaller.
type notes struct {
	// origin is nil for an object read from a cluster.
	origin Origin
	// landing is nil unless the object comes from a manifest of a change.
	landing *Landing
	// installs is nil unless the object is a part of a controller's installation.
	installs *installPart
}

// notes returns a copy. o may be nil.
func (o *Object) notes() notes {
	if o == nil || o.noted == nil {
		return notes{}
	}
	return *o.noted
}

// note edits the notes of o, and not those of the object that o is a copy of.
func (o *Object) note(edit func(*notes)) {
	n := o.notes()
	edit(&n)
	o.noted = &n
}

// ValueOf returns the object's value, or nil if there is no object or it holds
// no *T.
func ValueOf[T any](o *Object) *T {
	if o == nil {
		return nil
	}
	switch value := o.Value.(type) {
	case *T:
		return value
	case *packed[T]:
		return value.value()
	}
	return nil
}

// Unpacked returns the object's value, for a type switch.
func (o *Object) Unpacked() any {
	if value, isPacked := o.Value.(interface{ unpacked() any }); isPacked {
		return value.unpacked()
	}
	return o.Value
}

// Spec returns the spec as written, which the caller must not change. Only Planned kinds
// keep it, for policies. An Informer keeps it compressed, so each call has a cost.
func (o *Object) Spec() json.RawMessage {
	if o.spec == nil {
		return nil
	}
	return o.spec.Bytes()
}

// Ref names the object in the API version in which it was written.
func (o *Object) Ref() plan.ObjectRef {
	return plan.ObjectRef{APIVersion: o.APIVersion, Kind: o.Key.Kind, Namespace: o.Key.Namespace, Name: o.Key.Name}
}

// Locate finds a field in the object's file, if it has one.
func (o *Object) Locate(field plan.FieldPath) validation.Location {
	if origin := o.notes().origin; origin != nil {
		return origin.Location(field)
	}
	return validation.Location{}
}
