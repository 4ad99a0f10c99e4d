package pipeline

import (
	"slices"

	"github.com/preroll-dev/preroll/stores"
)

// Affected returns, in order, the keys whose file or verdict the changes can
// alter: the Rollouts and workloads that they reach through the reference index,
// and changed objects that have or had problems of their own. after is the state
// with the changes in it.
func (p *Pipeline) Affected(after *stores.Snapshot, changes []stores.ObjectChange) []stores.Key {
	var affected, queue []stores.Key
	// Most objects affect one key beside their own.
	seen := make(map[stores.Key]bool, 2*len(changes))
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
			if p.dialects[o.Kind] != nil || len(o.Findings) > 0 || p.standalone[o.Kind] != nil {
				affected = append(affected, o.Key)
			}
		}
		affected = append(affected, p.handedOver(after, change)...)
		for len(queue) > 0 {
			key := queue[len(queue)-1]
			queue = queue[:len(queue)-1]
			// An object passes a change on to what it affects, as a ReplicaSet passes a
			// pruned ConfigMap on to its owner. A Rollout does not, or one change would
			// ripple through all its neighbours.
			if o, _ := after.Get(key); o != nil {
				if p.dialectOf(after, o) != nil {
					affected = append(affected, key)
				}
				if !o.Kind.Rollout {
					visit(o.Affects...)
				}
			}
			for user := range after.EachUser(key) {
				visit(user.Key)
			}
		}
	}
	slices.SortFunc(affected, stores.Key.Compare)
	return slices.Compact(affected)
}

// handedOver returns the workloads that a changed Rollout takes up or lets go, and
// that so lose or gain a plan of their own.
func (p *Pipeline) handedOver(after *stores.Snapshot, change stores.ObjectChange) (keys []stores.Key) {
	managed := func(o *stores.Object) []stores.Key {
		if o == nil || o.Terminating {
			return nil
		}
		return o.Managed()
	}
	was, is := managed(change.Old), managed(change.New)
	for _, key := range slices.Concat(was, is) {
		if o, _ := after.Get(key); o != nil && p.dialects[o.Kind] != nil && slices.Contains(was, key) != slices.Contains(is, key) {
			keys = append(keys, key)
		}
	}
	return keys
}
