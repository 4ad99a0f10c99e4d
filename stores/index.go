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
	// beginning takes the first labels of a SelectorKey.
	beginning
)

// query asks for the objects that stand in a relation to a key.
type query struct {
	relation relation
	key      Key
}

// seed differs between processes, so that nobody can choose names that collide.
var seed = maphash.MakeSeed()

// lastBits are the last 24 of a hash.
const lastBits = 1<<24 - 1

// hash takes 20 bits from the namespace, or from a Namespace's own name, then 20 from the
// name, and 24 from the whole query. One decision's queries then go down the same few
// branches of the tree, which in a large cluster saves most of their cache misses.
//
// A within query is the exception: its hash takes 40 bits from the kind, then 24 from the
// namespace. So one entry serves to list an object both in its namespace and in all.
func (q query) hash() uint64 {
	// The shifts keep two equal strings from cancelling out.
	kind := maphash.String(seed, q.key.Kind) ^ maphash.String(seed, q.key.Group)<<1
	if q.relation == within {
		return kind&^lastBits | maphash.String(seed, q.key.Namespace)&lastBits
	}
	home, name := maphash.String(seed, cmp.Or(q.key.Namespace, q.key.Name)), maphash.String(seed, q.key.Name)
	whole := kind ^ home<<2 ^ name<<3 ^ uint64(q.relation)
	return home<<44 | name>>44<<24 | whole&lastBits
}

// span is a range of hashes, with both its ends.
type span struct{ first, last uint64 }

func (q query) span() span {
	hash := q.hash()
	if q.relation == within && q.key.Namespace == "" {
		return span{hash &^ lastBits, hash | lastBits}
	}
	return span{hash, hash}
}

// answeredBy tells an answer from an object whose hash only happens to be the same.
func (q query) answeredBy(o *Object) bool {
	if q.relation == within {
		return o.Key.GroupKind() == q.key.GroupKind() && (q.key.Namespace == "" || o.Key.Namespace == q.key.Namespace)
	}
	return holdsKey(o.links(q.relation), q.key)
}

// holdsKey finds a key quickly among many, such as the backends of a shared Ingress,
// if they are in order, as a Catalog leaves them.
func holdsKey(keys []Key, key Key) bool {
	_, found := slices.BinarySearchFunc(keys, key, Key.Compare)
	return found || slices.Contains(keys, key)
}

// links returns the object's Uses or Affects.
func (o *Object) links(r relation) []Key {
	if r == using {
		return o.Uses
	}
	return o.Affects
}

// entry files an object under one query that it answers. With a hash in place
// of the query it takes 16 bytes, and a search compares no strings.
type entry struct {
	hash   uint64
	object *Object // nil only in a pivot, which sorts before every object
}

func compareEntries(a, b entry) int {
	switch {
	case a.hash != b.hash:
		return cmp.Compare(a.hash, b.hash)
	case a.object == b.object:
		return 0
	case a.object == nil:
		return -1
	case b.object == nil:
		return 1
	}
	return a.object.Key.Compare(b.object.Key)
}

func lessEntry(a, b entry) bool {
	return a.hash < b.hash || a.hash == b.hash && compareEntries(a, b) < 0
}

// eachEntry visits all that the index holds for o.
func (o *Object) eachEntry(visit func(entry)) {
	under := func(relation relation, key Key) bool {
		visit(entry{query{relation, key}.hash(), o})
		return true
	}
	under(named, o.Key)
	for _, relation := range [...]relation{using, affecting} {
		for _, key := range o.links(relation) {
			switch key.Kind {
			case labelsKind:
				under(relation, key.as(labelsKind, "")) // for the selector that asks for nothing
				key.eachLabel(func(label string, _ int) bool { return under(relation, key.as(labelsKind, label)) })
			case selectorKind:
				under(relation, key)
				key.eachLabel(func(_ string, end int) bool { return under(beginning, key.as(selectorKind, key.Name[:end])) })
			default:
				under(relation, key)
			}
		}
	}
	under(within, o.Key.as(o.Key.Kind, ""))
}

// index holds the entries of all stored objects, and shares what it can with
// its copies.
type index struct{ *btree.BTreeG[entry] }

func newIndex() index {
	// Each write copies the nodes on its path, so they are kept small. With this degree a
	// half that doubles just holds a full node. With 16 it doubles twice, and entries take
	// 36 bytes instead of 26.
	return index{btree.NewBTreeGOptions(lessEntry, btree.Options{NoLocks: true, Degree: 18})}
}

// each visits the entries of a span in order, until visit says no.
func (x index) each(hashes span, visit func(entry) bool) {
	x.Ascend(entry{hash: hashes.first}, func(e entry) bool { return e.hash <= hashes.last && visit(e) })
}

func (x index) get(key Key) (found *Object) {
	x.each(query{named, key}.span(), func(e entry) bool {
		if e.object.Key == key {
			found = e.object
		}
		return found == nil
	})
	return found
}
