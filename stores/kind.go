package stores

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// Kind says how objects of one Kubernetes kind are read and linked.
type Kind struct {
	Group, Kind string
	// Resource is the plural name in the API. A kind without one is not read from
	// a cluster.
	Resource string
	// Versions lists the API versions that Decode reads, the preferred one first.
	Versions      []string
	ClusterScoped bool
	// Rollout marks the kinds that a dialect renders into plans.
	Rollout bool
	// Workload marks a kind that runs pods by itself. An object of it has a plan of its
	// own unless a Rollout manages it.
	Workload bool
	// MetadataOnly kinds are read from a cluster without their content.
	MetadataOnly bool
	// OnDemand marks a kind that a single check reads from a cluster only if an object
	// that it judges uses a key of that kind, however indirectly.
	OnDemand bool
	// OptIn is the setting without which an OnDemand kind is not watched. For a
	// MetadataOnly kind with a Trim, it is the one with which its content is read.
	OptIn OptIn
	// PerDecision marks a kind that no rendered file depends on, so that its
	// changes cost the baseline nothing.
	PerDecision bool
	// ReferencedAcrossNamespaces is true if a Rollout can name an object of this kind
	// in another namespace than its own.
	ReferencedAcrossNamespaces bool
	// ManagesAcrossNamespaces is true if an object of this kind acts on Rollouts in
	// other namespaces, which hold no link that says where to find it.
	ManagesAcrossNamespaces bool
	// Webhook says which writes the API server must send to the webhook.
	Webhook Writes

	// ValidName returns what is wrong with a name. The default is a DNS subdomain.
	ValidName func(name string, prefix bool) []string
	// Trim cuts a document from a cluster down to what Decode reads, so that no more
	// is kept, or saved in a snapshot. Optional.
	Trim func(document []byte) []byte
	// Decode returns the value to keep, as much of it as can be read, and what is
	// wrong with the document. It may be nil if only metadata matters.
	Decode func(Raw) (value any, findings []validation.Finding)
	// DecodeProtobuf lets an Informer list a built-in, PerDecision kind as protobuf, which
	// costs both sides far less. It gives the same value as Decode. Optional.
	DecodeProtobuf func(message []byte, controllers []*Controller) (metav1.ObjectMeta, any, error)
	// ReadsAlike is true if Raw.Strict only adds findings, and never changes the value. A
	// document that a change repeats from its state is then decoded once.
	ReadsAlike bool
	// Shrink lets an object that has just been decoded give up memory: it may drop metadata
	// that nothing reads, and share equal maps through the Pool, which may be nil. Optional.
	Shrink func(*Object, *Pool)
	// Pack makes the value of an object that an Informer is about to store smaller still,
	// at a cost that only pays off over time. Optional.
	Pack func(*Object, *Pool)
	// Merge carries over what an apply leaves alone: status, and what controllers
	// own. merged is a shallow copy of the proposed object, so Merge replaces its
	// fields and edits nothing that they point to. Optional.
	Merge func(live, merged *Object)
	// Links returns Object.Uses and Object.Affects. Optional.
	Links func(*Object) (uses, affects []Key)
	// Target returns the workload whose edits start a Rollout's release, or the zero
	// Key. An edit to it is a subject of the Rollout. Optional.
	Target func(*Object) Key
	// TargetMark is a CEL expression for the webhook's registration. It is true of an
	// oldObject that the controller has taken up as a target. Optional.
	TargetMark string
	// Manages returns the workloads besides its Target that a Rollout runs or borrows
	// its template from. The Rollout uses them all without Links saying so. Optional.
	Manages func(*Object) []Key
	// Digest returns Object.Digest. The default covers everything but status.
	Digest func(*Object) string
}

// Writes selects among the writes to objects of one kind.
type Writes int

const (
	// AllWrites is the default. Of a MetadataOnly kind it selects only deletes, since
	// all that matters is that the object exists.
	AllWrites Writes = iota
	// OnlyDeletes suits a kind whose objects never change, and break nothing when new.
	OnlyDeletes
	// NoWrites suits a kind that controllers write all the time, or that is needed to
	// repair a cluster.
	NoWrites
	// TargetWrites selects all writes to an object that bears a Rollout kind's
	// TargetMark, and to the others only where the configuration enforces workloads.
	TargetWrites
)

// WebhookOperations returns the admission operations that the webhook is registered for.
func (k *Kind) WebhookOperations() []string {
	switch {
	case k.Webhook == NoWrites || k.Resource == "":
		return nil
	case k.Webhook == OnlyDeletes || k.MetadataOnly:
		return []string{"DELETE"}
	}
	return []string{"CREATE", "UPDATE", "DELETE"}
}

// Raw is a document on its way to Kind.Decode.
type Raw struct {
	Key        Key
	APIVersion string
	JSON       []byte
	// Strict is true if no API server has seen the document yet. Otherwise unknown
	// fields are no fault: the cluster may be newer than preroll.
	Strict bool
	// Controllers say which labels and annotations in the document are not the user's.
	Controllers []*Controller
	// Kinds are all those that the catalog reads. The list is shared, so nobody edits it.
	Kinds []*Kind
}

// GroupKind returns the kind's name.
func (k *Kind) GroupKind() schema.GroupKind { return schema.GroupKind{Group: k.Group, Kind: k.Kind} }

// Key returns the key of an object of this kind.
func (k *Kind) Key(namespace, name string) Key {
	if k.ClusterScoped {
		namespace = ""
	}
	return Key{Group: k.Group, Kind: k.Kind, Namespace: namespace, Name: name}
}

// Aliases returns the store aliases of the kind, one for each API version.
func (k *Kind) Aliases() []string {
	aliases := make([]string, len(k.Versions))
	for i, version := range k.Versions {
		aliases[i] = Alias(k.apiVersion(version), k.Kind)
	}
	return aliases
}

func (k *Kind) apiVersion(version string) string {
	return schema.GroupVersion{Group: k.Group, Version: version}.String()
}

// Alias names the store of one kind in one API version, such as "v1/Service".
// All aliases of a kind lead to the same objects.
func Alias(apiVersion, kind string) string { return apiVersion + "/" + kind }
