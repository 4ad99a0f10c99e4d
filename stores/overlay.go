package stores

import (
	"fmt"
	"maps"
	"slices"
)

// StoreOverlay is a proposed change to the objects under one store alias.
type StoreOverlay struct {
	// Additions and Modifications differ only if Merged is set. Otherwise both
	// land as an apply would, whether or not the object exists.
	Additions     []*Object
	Modifications []*Object
	Deletions     []Key
	// Merged is for an admission request, whose object the API server has merged
	// already. It is taken as it is, and an addition is known not to exist yet.
	Merged bool
	// Previous holds the request's oldObject, which is newer than any cache.
	Previous []*Object
	// Unreadable holds the namespaces in which the change has objects that cannot be
	// read, each with the reason. Any object that is not found there may be one of
	// them, so it is unknown instead of absent.
	Unreadable map[string]string
}

// ObjectChange is one object before and after. Old is nil if it is created or was
// unknown, and New is nil if it is deleted.
type ObjectChange struct {
	Key      Key
	Old, New *Object
}

// Proposal is a set of overlays resolved against a snapshot.
type Proposal struct {
	// Changes has one entry for each object, in key order.
	Changes []ObjectChange
	// resolvedOn is the snapshot in which the old objects were looked up.
	resolvedOn *Snapshot
	// known is what the overlays say of the state before the change.
	known map[Key]*Object
	// unreadable is what the overlays make unknown, with the reasons.
	unreadable map[Scope]string
}

// Resolve lands overlays, keyed by store alias, on base. An object that stands
// under several aliases counts once.
func (c *Catalog) Resolve(base *Snapshot, overlays map[string]*StoreOverlay) (*Proposal, error) {
	p := &Proposal{resolvedOn: base, known: map[Key]*Object{}, unreadable: map[Scope]string{}}
	for _, alias := range slices.Sorted(maps.Keys(overlays)) {
		kind, overlay := c.byAlias[alias], overlays[alias]
		if kind == nil {
			return nil, fmt.Errorf("no store has the alias %q", alias)
		}
		if overlay == nil {
			continue
		}
		if err := p.add(kind, overlay, base); err != nil {
			return nil, fmt.Errorf("overlay %s: %w", alias, err)
		}
	}
	p.settle()
	return p, nil
}

// settle keeps one change of each object: its last write, or else its first deletion. So
// one that moves between files, and is both deleted and written, stays.
func (p *Proposal) settle() {
	slices.SortStableFunc(p.Changes, func(a, b ObjectChange) int { return a.Key.Compare(b.Key) })
	kept := p.Changes[:0]
	for _, change := range p.Changes {
		switch last := len(kept) - 1; {
		case last < 0 || kept[last].Key != change.Key:
			kept = append(kept, change)
		case change.New != nil:
			kept[last] = change
		}
	}
	p.Changes = kept
}

func (p *Proposal) add(kind *Kind, overlay *StoreOverlay, base *Snapshot) error {
	written := slices.Concat(overlay.Additions, overlay.Modifications)
	for _, o := range slices.Concat(written, overlay.Previous) {
		if o == nil || o.Key.GroupKind() != kind.GroupKind() || o.Kind == nil {
			return fmt.Errorf("it holds something other than a decoded %s", kind.Kind)
		}
	}
	for namespace, reason := range overlay.Unreadable {
		p.unreadable[Scope{Kind: kind.GroupKind(), Namespace: namespace}] = reason
	}
	if overlay.Merged {
		for _, o := range overlay.Additions {
			p.known[o.Key] = nil
		}
	}
	for _, o := range overlay.Previous {
		p.known[o.Key] = o
	}
	p.Changes = slices.Grow(p.Changes, len(overlay.Deletions)+len(written))
	for _, key := range overlay.Deletions {
		if key.GroupKind() != kind.GroupKind() {
			return fmt.Errorf("it deletes %s, which is no %s", key, kind.Kind)
		}
		p.Changes = append(p.Changes, ObjectChange{Key: key, Old: p.old(base, key)})
	}
	for _, o := range written {
		old := p.old(base, o.Key)
		if !overlay.Merged {
			o = landed(old, o)
		}
		p.Changes = append(p.Changes, ObjectChange{Key: o.Key, Old: old, New: o})
	}
	return nil
}

func (p *Proposal) old(base *Snapshot, key Key) *Object {
	if o, found := p.known[key]; found {
		return o
	}
	o, _ := base.Get(key)
	return o
}

// landed returns what a manifest becomes; live may be nil. A terminating Rollout
// or workload is not judged, so a manifest never becomes one: it is what will be
// created once the old one is gone.
func landed(live, proposed *Object) *Object {
	if live != nil && proposed.Landing().Merged {
		// Whose replicas stay is settled. The kind still carries over the status.
		settled := *live
		settled.ForeignReplicas, settled.Finalizers = false, nil
		live = &settled
	}
	switch {
	case live != nil && !proposed.Landing().Recreated && (!live.Terminating || !live.Kind.Planned()):
		return applied(live, proposed)
	case proposed.Terminating:
		created := *proposed
		created.Terminating = false
		return &created
	}
	return proposed
}

// applied returns what an apply of proposed makes of live.
func applied(live, proposed *Object) *Object {
	merged := *proposed
	merged.UID, merged.Created, merged.Terminating = live.UID, live.Created, live.Terminating
	if merged.Owner == nil {
		merged.Owner = live.Owner
	}
	if merged.Finalizers == nil {
		merged.Finalizers = live.Finalizers
	}
	if merged.Kind.Merge != nil {
		merged.Kind.Merge(live, &merged)
		merged.derive()
	}
	// Few edits alter the links, which take as much memory as the rest of a small object.
	if slices.Equal(merged.Uses, live.Uses) && slices.Equal(merged.Affects, live.Affects) {
		merged.Uses, merged.Affects = live.Uses, live.Affects
	}
	return &merged
}

// Views returns the state before and after the proposal. base need not be the
// snapshot that it was resolved against: the changed objects stay as they were.
func (p *Proposal) Views(base *Snapshot) (before, after *Snapshot) {
	moved := base != p.resolvedOn
	base = base.withUnknown(p.unreadable)
	olds, news := map[Key]*Object{}, make(map[Key]*Object, len(p.Changes))
	for key, known := range p.known {
		// Where the snapshot already has it so, a view would only cost time.
		if o, presence := base.Get(key); o != known || presence == Unknown {
			olds[key] = known
		}
	}
	for _, change := range p.Changes {
		news[change.Key] = change.New
		if !moved {
			continue
		}
		if o, _ := base.Get(change.Key); o != change.Old {
			olds[change.Key] = change.Old
		}
	}
	return base.taking(olds), base.taking(news)
}
