package pipeline

import (
	"slices"

	"github.com/preroll-dev/preroll/stores"
)

// Affected returns, in order, the keys whose file or verdict the changes can
// alter: the Rollouts that they reach through the reference index, and changed
// objects that have or had problems of their own. after is the state with the
// changes in it.
func (p *Pipeline) Affected(after *stores.Snapshot, changes []stores.ObjectChange) []stores.Key {
	var affected, queue []stores.Key
	seen := make(map[stores.Key]bool, len(changes))
	visit := func(keys ...stores.Key) {
		for _, key := range keys {
			if !seen[key] {
				seen[key] = true
				queue = append(queue, key)
			}
		}
	}
	for _, change := range changes {
		visit(change.Key)
		for _, o := range [...]*stores.Object{change.Old, change.New} {
			if o == nil {
				continue
			}
			visit(o.Affects...)
			if o.Kind.Rollout || len(o.Findings) > 0 || p.standalone[o.Kind] != nil {
				affected = append(affected, o.Key)
			}
		}
	}
	for len(queue) > 0 {
		key := queue[len(queue)-1]
		queue = queue[:len(queue)-1]
		// An object passes a change on to what it affects, as a ReplicaSet passes a
		// pruned ConfigMap on to its owner. A Rollout does not, or one change would
		// ripple through all its neighbours.
		if o, _ := after.Get(key); o != nil && o.Kind.Rollout {
			affected = append(affected, key)
		} else if o != nil {
			visit(o.Affects...)
		}
		for _, user := range after.Users(key) {
			visit(user.Key)
		}
	}
	slices.SortFunc(affected, stores.Key.Compare)
	return slices.Compact(affected)
}
