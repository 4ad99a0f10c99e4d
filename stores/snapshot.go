package stores

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
)

// Presence says what a snapshot knows of an object.
type Presence int

// The presences.
const (
	// Unknown objects may exist: their kind is not watched, not permitted, or no
	// state was given. They are neither blamed on the user nor passed in silence.
	Unknown Presence = iota
	Absent
	Present
)

// StoreProvider supplies cluster state.
type StoreProvider interface {
	// Snapshot returns the state as it is now, at no cost.
	Snapshot() *Snapshot
	// Fetch returns one object, or nil if it does not exist. A provider backed by
	// the API server asks it.
	Fetch(ctx context.Context, key Key) (*Object, error)
}

// Snapshot is cluster state at one moment. It never changes.
type Snapshot struct {
	index    index
	coverage *coverage
	// layer lies over the index, which a view shares with its base.
	layer layer
}

// Snapshot returns s, which makes a snapshot a StoreProvider.
func (s *Snapshot) Snapshot() *Snapshot { return s }

// Fetch returns the object at key, or nil if it is absent.
func (s *Snapshot) Fetch(_ context.Context, key Key) (*Object, error) {
	o, presence := s.Get(key)
	if presence == Unknown {
		return nil, &unknownError{key: key, reason: s.WhyUnknown(key.GroupKind(), key.Namespace)}
	}
	return o, nil
}

type unknownError struct {
	key    Key
	reason string
}

func (e *unknownError) Error() string { return e.key.String() + " is unknown: " + e.reason }

// Get returns the object at key, which is nil unless it is Present.
func (s *Snapshot) Get(key Key) (*Object, Presence) {
	if o, found := s.layer.get(key); found {
		if o == nil {
			return nil, Absent
		}
		return o, Present
	}
	if o := s.index.get(key); o != nil {
		return o, Present
	}
	if s.Knows(key.GroupKind(), key.Namespace) {
		return nil, Absent
	}
	return nil, Unknown
}

// List returns the objects of a kind in a namespace, or in all if that is
// empty, in key order. Rules use Users and Affecting, which do not scan.
func (s *Snapshot) List(kind schema.GroupKind, namespace string) []*Object {
	return s.find(query{within, Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}})
}

// Users returns the objects that use key, in key order.
func (s *Snapshot) Users(key Key) []*Object { return s.find(query{using, key}) }

// Affecting returns the objects that affect key, in key order.
func (s *Snapshot) Affecting(key Key) []*Object { return s.find(query{affecting, key}) }

func (s *Snapshot) find(q query) []*Object {
	var found []*Object
	pivot := entry{hash: q.hash()}
	s.index.each(q, pivot, func(o *Object) {
		if _, hidden := s.layer.get(o.Key); hidden {
			return
		}
		if found == nil {
			found = make([]*Object, 0, 4) // most answers then never grow
		}
		found = append(found, o)
	})
	stored := len(found)
	if found = s.layer.appendAnswers(found, q, pivot); len(found) == stored {
		return found
	}
	slices.SortFunc(found, func(a, b *Object) int { return a.Key.Compare(b.Key) })
	return slices.Compact(found)
}
