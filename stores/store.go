package stores

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
)

// Store is cluster state that changes. Readers take snapshots and never wait.
type Store struct {
	current atomic.Pointer[Snapshot]

	mu sync.Mutex
	// Copying a tree writes to it, so the writer keeps one that no reader has.
	index    index
	watchers []*watcher
}

type watcher struct{ notify func(Update) }

// Update is what one transaction did to a Store.
type Update struct {
	Snapshot *Snapshot
	Changes  []ObjectChange
	// CoverageChanged is true if some part of the cluster became known or unknown,
	// or if the installation changed.
	CoverageChanged bool
}

// NewStore returns a store in which everything is unknown.
func NewStore() *Store {
	s := &Store{index: newIndex()}
	s.publish(&coverage{unknown: map[Scope]string{}}, &installation{})
	return s
}

// NewSnapshot returns the snapshot of a cluster that holds just these objects.
func NewSnapshot(objects ...*Object) *Snapshot {
	s := NewStore()
	s.Update(func(tx *Txn) {
		tx.Know(Scope{})
		for _, o := range objects {
			tx.Put(o)
		}
	})
	return s.Snapshot()
}

// Snapshot returns the state as it is now.
func (s *Store) Snapshot() *Snapshot { return s.current.Load() }

// Fetch returns the object at key, or nil if it is absent.
func (s *Store) Fetch(ctx context.Context, key Key) (*Object, error) {
	return s.Snapshot().Fetch(ctx, key)
}

// Watch calls notify after each later transaction, in order, until stop is
// called. It returns the snapshot that the first update builds on. notify holds
// up writers, so it should only take note.
func (s *Store) Watch(notify func(Update)) (from *Snapshot, stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	w := &watcher{notify}
	s.watchers = append(s.watchers, w)
	return s.Snapshot(), func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watchers = slices.DeleteFunc(s.watchers, func(other *watcher) bool { return other == w })
	}
}

// Update runs edit and publishes all that it did at once.
func (s *Store) Update(edit func(*Txn)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	tx := &Txn{store: s, coverage: s.Snapshot().coverage, installation: s.Snapshot().installation}
	edit(tx)
	sameInstallation := tx.installation == s.Snapshot().installation
	update := Update{Snapshot: s.publish(tx.coverage, tx.installation), Changes: tx.changes, CoverageChanged: tx.coverageChanged}
	if len(update.Changes) == 0 && !update.CoverageChanged && sameInstallation {
		return
	}
	for _, w := range s.watchers {
		w.notify(update)
	}
}

func (s *Store) publish(c *coverage, in *installation) *Snapshot {
	snapshot := &Snapshot{index: index{s.index.Copy()}, coverage: c, installation: in}
	s.current.Store(snapshot)
	return snapshot
}

// Txn edits a Store. It is valid only inside Store.Update.
type Txn struct {
	store           *Store
	coverage        *coverage
	installation    *installation
	changes         []ObjectChange
	coverageChanged bool
}

// Put adds or replaces an object.
func (tx *Txn) Put(o *Object) {
	old := tx.store.index.get(o.Key)
	if old == o {
		return
	}
	// With the same links, as after a status update, each entry takes an old one's place.
	if old != nil && (!slices.Equal(old.Uses, o.Uses) || !slices.Equal(old.Affects, o.Affects)) {
		tx.remove(old)
	}
	o.eachEntry(func(e entry) { tx.store.index.Set(e) })
	tx.notePart(o.Key, o.notes().installs)
	tx.note(ObjectChange{Key: o.Key, Old: old, New: o})
}

// Delete removes an object, if it is there.
func (tx *Txn) Delete(key Key) {
	if old := tx.store.index.get(key); old != nil {
		tx.remove(old)
		tx.notePart(key, nil)
		tx.note(ObjectChange{Key: key, Old: old})
	}
}

// note keeps no list while a store is first filled, when nobody would read it.
func (tx *Txn) note(change ObjectChange) {
	if len(tx.store.watchers) > 0 {
		tx.changes = append(tx.changes, change)
	}
}

func (tx *Txn) remove(o *Object) { o.eachEntry(func(e entry) { tx.store.index.Delete(e) }) }

// Know declares that the store has every object in scope, so that what it lacks
// there is absent.
func (tx *Txn) Know(scope Scope) { tx.Cover(scope, "") }

// Cover says why the store may lack objects in scope, in words that are shown to
// users. With "" it is Know.
func (tx *Txn) Cover(scope Scope, whyUnknown string) {
	if old, found := tx.coverage.unknown[scope]; !found || old != whyUnknown {
		tx.coverage = tx.coverage.clone()
		tx.coverage.unknown[scope] = whyUnknown
		tx.coverageChanged = true
	}
}

// setStale says why the store may be out of date; "" says that it is not.
func (tx *Txn) setStale(reason string) {
	if tx.coverage.stale != reason {
		tx.coverage = tx.coverage.clone()
		tx.coverage.stale = reason
	}
}
