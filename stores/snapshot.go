package stores

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"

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
	index        index
	coverage     *coverage
	installation *installation
	// layer lies over the index, which a view shares with its base.
	layer layer
	// reads is nil unless the snapshot is Metered.
	reads *atomic.Int64
	// recording is nil unless the snapshot comes from Record.
	recording *Recording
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
	s.countRead()
	s.recording.get(key)
	if o, found := s.layer.get(key); found {
		if o == nil {
			return nil, Absent
		}
		return o, Present
	}
	if o := s.index.get(key); o != nil && s.shows(o) {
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
	return inKeyOrder(slices.Collect(s.Scan(kind, namespace)))
}

// Scan is List without the sorting, which takes seconds in a large cluster. Where two
// hashes collide, it may yield an object twice.
func (s *Snapshot) Scan(kind schema.GroupKind, namespace string) iter.Seq[*Object] {
	return s.linkedTo(query{within, Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace}})
}

// HasAny reports whether List would return an object, and reads no more than one.
func (s *Snapshot) HasAny(kind schema.GroupKind, namespace string) bool {
	for range s.Scan(kind, namespace) {
		return true
	}
	return false
}

// inKeyOrder sorts objects, and keeps each once.
func inKeyOrder(objects []*Object) []*Object {
	slices.SortFunc(objects, func(a, b *Object) int { return a.Key.Compare(b.Key) })
	return slices.Compact(objects)
}

// Users returns the objects that use key, in key order.
func (s *Snapshot) Users(key Key) []*Object { return s.find(query{using, key}) }

// Affecting returns the objects that affect key, in key order.
func (s *Snapshot) Affecting(key Key) []*Object { return s.find(query{affecting, key}) }

// EachUser is Users for a caller that may stop early, as on a key that many share.
func (s *Snapshot) EachUser(key Key) iter.Seq[*Object] {
	return func(yield func(*Object) bool) { s.each(query{using, key}, yield) }
}

// EachAffecting is Affecting for a caller that may stop early.
func (s *Snapshot) EachAffecting(key Key) iter.Seq[*Object] {
	return func(yield func(*Object) bool) { s.each(query{affecting, key}, yield) }
}

func (s *Snapshot) find(q query) (found []*Object) {
	s.each(q, func(o *Object) bool {
		if found == nil {
			found = make([]*Object, 0, 4) // most answers then never grow
		}
		found = append(found, o)
		return true
	})
	return found
}

// each visits the answers to q in key order, until visit says no.
func (s *Snapshot) each(q query, visit func(*Object) bool) {
	switch q.key.Kind {
	case selectorKind:
		s.eachFiled(s.rarestLabel(q), func(o *Object) bool {
			return !slices.ContainsFunc(o.links(q.relation), q.key.takesIn) || visit(o)
		})
	case labelsKind:
		var found []*Object
		for _, selector := range s.Selectors(q.key) {
			found = slices.AppendSeq(found, s.linkedTo(query{q.relation, selector}))
		}
		for _, o := range inKeyOrder(found) {
			if !visit(o) {
				return
			}
		}
	default:
		s.linkedTo(q)(visit)
	}
}

// WithSelector yields, in key order, the objects that affect this very SelectorKey.
func (s *Snapshot) WithSelector(selector Key) iter.Seq[*Object] {
	return s.linkedTo(query{affecting, selector})
}

// UsingSelector yields, in key order, the objects that use this very SelectorKey.
func (s *Snapshot) UsingSelector(selector Key) iter.Seq[*Object] {
	return s.linkedTo(query{using, selector})
}

func (s *Snapshot) linkedTo(q query) iter.Seq[*Object] {
	return func(yield func(*Object) bool) {
		s.eachFiled(q, func(o *Object) bool { return !q.answeredBy(o) || yield(o) })
	}
}

// eachFiled visits what the index and the layer hold in the span of q, in their order.
func (s *Snapshot) eachFiled(q query, visit func(*Object) bool) {
	s.recording.eachFiled(q)
	hashes, goOn := q.span(), true
	layered := s.layer.under(hashes)
	s.index.each(hashes, func(e entry) bool {
		s.countRead()
		for ; goOn && len(layered) > 0 && compareEntries(layered[0], e) <= 0; layered = layered[1:] {
			s.countRead()
			goOn = visit(layered[0].object)
		}
		if _, hidden := s.layer.get(e.object.Key); goOn && !hidden && s.shows(e.object) {
			goOn = visit(e.object)
		}
		return goOn
	})
	for ; goOn && len(layered) > 0; layered = layered[1:] {
		s.countRead()
		goOn = visit(layered[0].object)
	}
}

// holds reports whether so many entries or more are filed under q, hidden ones included.
func (s *Snapshot) holds(q query, entries int) bool {
	s.recording.holds(q, entries)
	hashes := q.span()
	if entries -= len(s.layer.under(hashes)); entries > 0 {
		s.index.each(hashes, func(entry) bool {
			s.countRead()
			entries--
			return entries > 0
		})
	}
	return entries <= 0
}

// Metered returns the same state, which adds to reads each index entry that it or a view
// of it goes through. It shows what a check costs without timing it.
func (s *Snapshot) Metered(reads *atomic.Int64) *Snapshot {
	metered := *s
	metered.reads = reads
	return &metered
}

func (s *Snapshot) countRead() {
	if s.reads != nil {
		s.reads.Add(1)
	}
}
