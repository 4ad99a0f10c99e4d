package pipeline

import (
	"slices"
	"sync"

	"github.com/preroll-dev/preroll/stores"
)

// shared is what the Rollouts of one decision have in common.
type shared struct {
	// touched holds the changed and the affected keys, by namespace.
	touched func() map[string][]stores.Key
	answers sync.Map
}

func newShared(changes []stores.Change, affected []stores.Key) *shared {
	return &shared{touched: sync.OnceValue(func() map[string][]stores.Key {
		keys := slices.Clone(affected)
		for _, change := range changes {
			keys = append(keys, change.Key)
		}
		slices.SortFunc(keys, stores.Key.Compare)
		byNamespace := map[string][]stores.Key{}
		for _, key := range slices.Compact(keys) {
			byNamespace[key.Namespace] = append(byNamespace[key.Namespace], key)
		}
		return byNamespace
	})}
}
