package stores

import (
	"maps"
	"slices"
	"sort"
)

// usualEntries is how many an object has, on average, in a fleet of Rollouts.
const usualEntries = 7

// layer holds the objects that stand in for those of an index. A nil object
// hides the index's. The zero value is empty.
type layer struct {
	objects map[Key]*Object
	entries []entry // in the order of the index
}

// With returns a view in which objects stand in for the snapshot's own; a nil
// object is absent. It costs nothing that grows with the cluster.
func (s *Snapshot) With(objects map[Key]*Object) *Snapshot { return s.taking(maps.Clone(objects)) }

// taking is With for a map that the view may keep and edit.
func (s *Snapshot) taking(objects map[Key]*Object) *Snapshot {
	if len(objects) == 0 {
		return s
	}
	view := *s
	view.installation = s.installation.under(objects)
	view.layer = s.layer.taking(objects)
	return &view
}

func (l *layer) taking(objects map[Key]*Object) layer {
	for key, o := range l.objects {
		if _, replaced := objects[key]; !replaced {
			objects[key] = o
		}
	}
	joined := layer{objects: objects, entries: make([]entry, 0, usualEntries*len(objects))}
	for _, o := range joined.objects {
		if o != nil {
			o.eachEntry(func(e entry) { joined.entries = append(joined.entries, e) })
		}
	}
	slices.SortFunc(joined.entries, compareEntries)
	joined.entries = slices.Compact(joined.entries)
	return joined
}

func (l *layer) get(key Key) (o *Object, found bool) {
	o, found = l.objects[key]
	return o, found
}

// under returns the entries of a span. The second search follows the first one's path,
// which the processor has cached.
func (l *layer) under(hashes span) []entry {
	first := sort.Search(len(l.entries), func(i int) bool { return l.entries[i].hash >= hashes.first })
	return l.entries[first:sort.Search(len(l.entries), func(i int) bool { return l.entries[i].hash > hashes.last })]
}
