package stores

import (
	"maps"
	"slices"
)

// usualEntries is how many an object has, on average, in a fleet of Rollouts.
const usualEntries = 6

// layer holds the objects that stand in for those of an index. A nil object
// hides the index's. The zero value is empty.
type layer struct {
	// An admission's layer has one object, which is compared sooner than a key is
	// hashed. It then has neither a map nor entries.
	single bool
	key    Key
	object *Object

	objects map[Key]*Object
	entries []entry // in the order of their hashes
}

// With returns a view in which objects stand in for the snapshot's own; a nil
// object is absent. It costs nothing that grows with the cluster.
func (s *Snapshot) With(objects map[Key]*Object) *Snapshot {
	if len(objects) == 0 {
		return s
	}
	return &Snapshot{index: s.index, coverage: s.coverage, layer: s.layer.with(objects)}
}

func (l *layer) with(objects map[Key]*Object) layer {
	if len(objects) == 1 && !l.single && len(l.objects) == 0 {
		for key, o := range objects {
			return layer{single: true, key: key, object: o}
		}
	}
	joined := layer{objects: make(map[Key]*Object, len(l.objects)+len(objects)+1)}
	if l.single {
		joined.objects[l.key] = l.object
	}
	maps.Copy(joined.objects, l.objects)
	maps.Copy(joined.objects, objects)
	joined.entries = make([]entry, 0, usualEntries*len(joined.objects))
	for _, o := range joined.objects {
		if o != nil {
			o.eachEntry(func(e entry) { joined.entries = append(joined.entries, e) })
		}
	}
	slices.SortFunc(joined.entries, compareHashes)
	return joined
}

func (l *layer) get(key Key) (o *Object, found bool) {
	if l.single && l.key == key {
		return l.object, true
	}
	o, found = l.objects[key]
	return o, found
}

// appendAnswers appends the answers to q, in no order and perhaps with repeats.
// pivot holds its hash.
func (l *layer) appendAnswers(found []*Object, q query, pivot entry) []*Object {
	if l.object != nil && q.answeredBy(l.object) {
		return append(found, l.object)
	}
	first, _ := slices.BinarySearchFunc(l.entries, pivot, compareHashes)
	for _, e := range l.entries[first:] {
		if e.hash != pivot.hash {
			break
		}
		if q.answeredBy(e.object) {
			found = append(found, e.object)
		}
	}
	return found
}
