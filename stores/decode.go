package stores

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/base/squeeze"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// DecodeOptions say where a document comes from.
type DecodeOptions struct {
	// Namespace is for a document that names none. The default is "default".
	Namespace string
	// Strict is for a proposed document, which no API server has checked yet.
	Strict bool
	Origin Origin
	// Stored is for a document that an API server holds. If the snapshot has that
	// revision of the object, Decode returns it and reads no further.
	Stored *Snapshot
	// Pool is for one of many documents whose objects are kept together. Optional.
	Pool *Pool
}

// envelope is what all kinds have in common.
type envelope struct {
	APIVersion string            `json:"apiVersion"`
	Kind       string            `json:"kind"`
	Metadata   metav1.ObjectMeta `json:"metadata"`
	Spec       json.RawMessage   `json:"spec"`
	Data       json.RawMessage   `json:"data"`
}

// Decode reads one JSON document. It returns nil for a kind that is not in the
// catalog. A document with wrong fields gives an object with Findings; an error
// means that it is no Kubernetes object at all.
func (c *Catalog) Decode(document []byte, options DecodeOptions) (*Object, error) {
	head, findings := decode.Into[envelope](document, false)
	if head.APIVersion == "" || head.Kind == "" {
		return nil, errors.New("not a Kubernetes object: it needs an apiVersion and a kind")
	}
	kind, exact := c.resolve(schema.FromAPIVersionAndKind(head.APIVersion, head.Kind))
	if kind == nil {
		return nil, nil
	}
	meta := &head.Metadata
	key := kind.Key(cmp.Or(meta.Namespace, options.Namespace, metav1.NamespaceDefault), cmp.Or(meta.Name, meta.GenerateName))
	if stored := options.Stored.revision(key, head); stored != nil {
		return stored, nil
	}
	o := newObject(kind, key, head, document)
	if installs := c.recognise(o, head, document); installs != nil || options.Origin != nil {
		o.noted = &notes{origin: options.Origin, installs: installs}
	}
	if !exact {
		o.APIVersion = kind.apiVersion(kind.Versions[0])
		findings = append(findings, wrongKind(head, o))
	}
	if options.Strict {
		findings = append(findings, metadataFindings(kind, key, *meta)...)
	}
	if kind.Decode != nil {
		var found []validation.Finding
		o.Value, found = kind.Decode(Raw{Key: key, APIVersion: o.APIVersion, JSON: document, Strict: options.Strict, Controllers: c.controllers, Kinds: c.kinds})
		findings = append(findings, found...)
	}
	o.Findings = withObjectRef(o, findings)
	o.hideUnknownFields()
	if kind.Digest == nil {
		o.Digest = contentDigest(o, head)
	}
	options.Pool.shrink(o)
	o.derive()
	return o, nil
}

// decodeProtobuf is Decode for a listed object of a kind that has a DecodeProtobuf.
func (c *Catalog) decodeProtobuf(kind *Kind, version string, message []byte, options DecodeOptions) (*Object, error) {
	meta, value, err := kind.DecodeProtobuf(message, c.controllers)
	if err != nil {
		return nil, err
	}
	key, head := kind.Key(meta.Namespace, meta.Name), &envelope{APIVersion: kind.apiVersion(version), Metadata: meta}
	if o := options.Stored.revision(key, head); o != nil {
		return o, nil
	}
	o := newObject(kind, key, head, message)
	o.Value, o.Digest = value, o.Revision // No file depends on the kind, so any write may count as an edit.
	options.Pool.shrink(o)
	o.derive()
	return o, nil
}

// revision returns the object that head describes, if s has it. s may be nil.
func (s *Snapshot) revision(key Key, head *envelope) *Object {
	if s == nil || head.Metadata.ResourceVersion == "" {
		return nil
	}
	o, _ := s.Get(key)
	if o == nil || o.UID != string(head.Metadata.UID) || o.Revision != head.Metadata.ResourceVersion || o.APIVersion != head.APIVersion {
		return nil
	}
	return o
}

func newObject(kind *Kind, key Key, head *envelope, document []byte) *Object {
	meta := &head.Metadata
	o := &Object{
		Key: key, Kind: kind, APIVersion: head.APIVersion,
		UID: string(meta.UID), Revision: meta.ResourceVersion,
		Created: meta.CreationTimestamp.Time, Terminating: meta.DeletionTimestamp != nil,
		Labels: meta.Labels, Annotations: meta.Annotations, Finalizers: meta.Finalizers,
		Owner: metav1.GetControllerOf(meta),
	}
	if o.Revision == "" {
		o.Revision = digest.Bytes(document)
	}
	if kind.Merge != nil {
		o.ForeignReplicas = foreignReplicas(meta)
	}
	if kind.Planned() {
		o.spec = new(squeeze.Plain(head.Spec))
	}
	if _, found := o.Annotations[corev1.LastAppliedConfigAnnotation]; found {
		o.Annotations = maps.Clone(o.Annotations)
		delete(o.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	return o
}

// derive fills in what follows from the object's value.
func (o *Object) derive() {
	o.Uses, o.Affects = nil, nil
	if o.Kind.Links != nil {
		o.Uses, o.Affects = o.Kind.Links(o)
	}
	if o.Kind.Planned() {
		o.Uses = slices.Concat(o.Uses, o.Managed(), []Key{NamespaceKey(o.Key.Namespace), EveryRollout()})
	}
	o.Uses, o.Affects = distinct(o.Uses), distinct(o.Affects)
	if o.Kind.Digest != nil {
		o.Digest = o.Kind.Digest(o)
	}
}

func distinct(keys []Key) []Key {
	keys = slices.Clone(keys)
	slices.SortFunc(keys, Key.Compare)
	return slices.Compact(keys)
}

func contentDigest(o *Object, head *envelope) string {
	d := digest.New().Add(string(head.Spec)).Map(o.Labels).Map(o.Annotations)
	if !o.Kind.MetadataOnly {
		d.Add(string(head.Data))
	}
	if o.Owner != nil {
		d.Add(o.Owner.Kind, o.Owner.Name)
	}
	return d.String()
}

func wrongKind(head *envelope, o *Object) validation.Finding {
	at := plan.FieldPath("apiVersion")
	if head.Kind != o.Key.Kind {
		at = "kind"
	}
	return decode.Finding(decode.KindUnknown, at,
		"the cluster has no kind "+head.Kind+" in "+head.APIVersion,
		"write apiVersion: "+o.APIVersion+" and kind: "+o.Key.Kind)
}

func metadataFindings(kind *Kind, key Key, meta metav1.ObjectMeta) []validation.Finding {
	validName := kind.ValidName
	if validName == nil {
		validName = apivalidation.NameIsDNSSubdomain
	}
	meta.Namespace, meta.ManagedFields = key.Namespace, nil
	if meta.Name == "" && meta.GenerateName != "" {
		meta.Name = "generated" // the API server picks one before it validates
	}
	var findings []validation.Finding
	for _, err := range apivalidation.ValidateObjectMeta(&meta, !kind.ClusterScoped, validName, field.NewPath("metadata")) {
		if text, ok := err.BadValue.(string); ok && !redact.At(plan.FieldPath(err.Field)).Shows(text) && !redact.At(plan.FieldPath(err.Field)).ShowsKey(text) {
			err.BadValue = redact.Word(text)
		}
		// The detail ends in the pattern that failed, which helps nobody.
		cause, _, _ := strings.Cut(err.ErrorBody(), " (e.g. ")
		findings = append(findings, decode.Finding(decode.MetadataInvalid, plan.FieldPath(err.Field),
			"the API server refuses this: "+cause, "correct "+err.Field))
	}
	return findings
}

// withObjectRef names the object in its problems. Metadata is decoded twice, with
// the envelope and by the kind, so it drops what was found twice.
func withObjectRef(o *Object, findings []validation.Finding) []validation.Finding {
	if len(findings) == 0 {
		return nil
	}
	seen := map[finding.Statement]bool{}
	var kept []validation.Finding
	for _, p := range findings {
		if id := finding.StatementOf(p); !seen[id] {
			seen[id] = true
			p.Object, p.Message = o.Ref(), redact.Message(p.Message)
			kept = append(kept, p)
		}
	}
	return kept
}

// hideUnknownFields keeps what stands under them out of excerpts.
func (o *Object) hideUnknownFields() {
	var unknown []string
	for _, p := range o.Findings {
		if p.Rule == decode.FieldUnknown.ID {
			unknown = append(unknown, p.Field.String())
		}
	}
	if origin, ok := o.notes().origin.(*manifest.Origin); ok && origin != nil && len(unknown) > 0 {
		o.note(func(n *notes) { n.origin = origin.WithUnknown(unknown) })
	}
}
