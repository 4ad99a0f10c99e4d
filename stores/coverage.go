package stores

import (
	"maps"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Scope is a part of the cluster. An empty Kind stands for every kind, and an
// empty Namespace for every namespace.
type Scope struct {
	Kind      schema.GroupKind
	Namespace string
}

// coverage records which parts of the cluster a snapshot holds in full.
type coverage struct {
	// unknown maps a scope to the reason why it is unknown, or to "" if it is
	// known. The narrowest scope that has an entry decides.
	unknown map[Scope]string
	stale   string
	// visible is nil, except in a view made by Within.
	visible Visibility
}

const noState = "no cluster state was given"

func (c *coverage) clone() *coverage {
	return &coverage{unknown: maps.Clone(c.unknown), stale: c.stale}
}

// WhyUnknown says why the snapshot may lack objects of a kind in a namespace,
// or returns "" if it has them all.
func (s *Snapshot) WhyUnknown(kind schema.GroupKind, namespace string) string {
	s.recording.whyUnknown(kind, namespace)
	if s.hides(namespace) {
		return WhyHidden
	}
	for _, scope := range [...]Scope{{kind, namespace}, {Kind: kind}, {Namespace: namespace}, {}} {
		if reason, found := s.coverage.unknown[scope]; found {
			return reason
		}
	}
	return noState
}

// Knows reports whether the snapshot has every object of a kind in a namespace.
func (s *Snapshot) Knows(kind schema.GroupKind, namespace string) bool {
	return s.WhyUnknown(kind, namespace) == ""
}

// Stale says why the snapshot may be out of date, or returns "".
func (s *Snapshot) Stale() string { return s.coverage.stale }

// withUnknown returns a view in which these scopes are unknown too, for the reasons given.
func (s *Snapshot) withUnknown(reasons map[Scope]string) *Snapshot {
	if len(reasons) == 0 {
		return s
	}
	view, covered := *s, *s.coverage
	covered.unknown = map[Scope]string{}
	maps.Copy(covered.unknown, s.coverage.unknown)
	maps.Copy(covered.unknown, reasons)
	view.coverage = &covered
	return &view
}
