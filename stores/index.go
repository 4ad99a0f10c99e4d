package stores

import (
	"cmp"
	"hash/maphash"
	"slices"

	"github.com/tidwall/btree"
)

// relation is one of the ways in which an object is looked for.
type relation int

const (
	named relation = iota
	using
	affecting
	// within takes a key without a name, and with or without a namespace.
	within
)

// query asks for the objects that stand in a relation to a key.
type query struct {
	relation relation
	key      Key
}

// seed differs between processes, so that nobody can choose names that collide.
var seed = maphash.MakeSeed()

// hash takes its upper half from the namespace, or from a Namespace's own name.
// One decision's queries then go down the same branch of the tree, which in a
// large cluster saves most of their cache misses.
func (q query) hash() uint64 {
	return maphash.String(seed, cmp.Or(q.key.Namespace, q.key.Name))<<32 | maphash.Comparable(seed, q)>>32
}

// answeredBy tells an answer from an object whose hash only happens to be the same.
func (q query) answeredBy(o *Object) bool {
	switch q.relation {
	case using:
		return slices.Contains(o.Uses, q.key)
	case affecting:
		return slices.Contains(o.Affects, q.key)
	case within:
		return o.Key.GroupKind() == q.key.GroupKind() && (q.key.Namespace == "" || o.Key.Namespace == q.key.Namespace)
	}
	return o.Key == q.key
}

// entry files an object under one query that it answers. With a hash in place
// of the query it takes 16 bytes, and a search compares no strings.
type entry struct {
	hash   uint64
	object *Object // nil only in a pivot, which sorts before every object
}

func lessEntry(a, b entry) bool {
	switch {
	case a.hash != b.hash:
		return a.hash < b.hash
	case a.object == nil || b.object == nil:
		return b.object != nil
	}
	return a.object.Key.Compare(b.object.Key) < 0
}

func compareHashes(a, b entry) int { return cmp.Compare(a.hash, b.hash) }

// eachEntry visits all that the index holds for o.
func (o *Object) eachEntry(visit func(entry)) {
	under := func(relation relation, keys ...Key) {
		for _, key := range keys {
			visit(entry{query{relation, key}.hash(), o})
		}
	}
	under(named, o.Key)
	under(using, o.Uses...)
	under(affecting, o.Affects...)
	under(within, Key{Group: o.Key.Group, Kind: o.Key.Kind})
	if o.Key.Namespace != "" {
		under(within, Key{Group: o.Key.Group, Kind: o.Key.Kind, Namespace: o.Key.Namespace})
	}
}

// index holds the entries of all stored objects, and shares what it can with
// its copies.
type index struct{ *btree.BTreeG[entry] }

func newIndex() index {
	// Each write copies the nodes on its path, so they are kept small.
	return index{btree.NewBTreeGOptions(lessEntry, btree.Options{NoLocks: true, Degree: 16})}
}

// each visits the answers to q in key order. pivot holds its hash.
func (x index) each(q query, pivot entry, visit func(*Object)) {
	x.Ascend(pivot, func(e entry) bool {
		if e.hash == pivot.hash && q.answeredBy(e.object) {
			visit(e.object)
		}
		return e.hash == pivot.hash
	})
}

func (x index) get(key Key) (found *Object) {
	q := query{named, key}
	x.each(q, entry{hash: q.hash()}, func(o *Object) { found = o })
	return found
}
