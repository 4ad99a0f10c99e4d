package stores

import (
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
	// MetadataOnly kinds are read from a cluster without their content.
	MetadataOnly bool
	// PerDecision marks a kind that no rendered file depends on, so that its
	// changes cost the baseline nothing.
	PerDecision bool

	// ValidName returns what is wrong with a name. The default is a DNS subdomain.
	ValidName func(name string, prefix bool) []string
	// Decode returns the value to keep, as much of it as can be read, and what is
	// wrong with the document. It may be nil if only metadata matters.
	Decode func(Raw) (value any, findings []validation.Finding)
	// Merge carries over what an apply leaves alone: status, and what controllers
	// own. merged is a shallow copy of the proposed object, so Merge replaces its
	// fields and edits nothing that they point to. Optional.
	Merge func(live, merged *Object)
	// Links returns Object.Uses and Object.Affects. Optional.
	Links func(*Object) (uses, affects []Key)
	// Digest returns Object.Digest. The default covers everything but status.
	Digest func(*Object) string
}

// Raw is a document on its way to Kind.Decode.
type Raw struct {
	Key        Key
	APIVersion string
	JSON       []byte
	// Strict is true if no API server has seen the document yet. Otherwise unknown
	// fields are no fault: the cluster may be newer than preroll.
	Strict bool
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
