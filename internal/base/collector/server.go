package collector

import (
	"os"
	"sync/atomic"
)

const (
	// serverPercent is well below Go's default. Nearly all of a server's heap is the
	// cluster's state, which stays, so letting it double between collections wastes the most.
	serverPercent = 30
	// serverSpareBytes is the garbage of about a hundred admissions. With a small state,
	// serverPercent alone would have a collection run beside every tenth.
	serverSpareBytes = 32 << 20
	// objectBytes is about what the smallest stored object adds to the heap at that pace.
	objectBytes = 780
	// mostAdvance bounds the room of unread objects, in multiples of the live heap.
	mostAdvance = 4
)

// PaceServer is for a process that holds a cluster, of which it has still to read so many
// objects. The room that those will take serves for garbage until then, which saves most
// of a start's collections and leaves the peak as it is.
func PaceServer(unread *atomic.Int64) {
	if os.Getenv("GOGC") == "" {
		keepPace(func(live uint64) uint64 { return serverAllowance(live, unread.Load()) })
	}
}

func serverAllowance(live uint64, unread int64) uint64 {
	advance := min(objectBytes*uint64(max(unread, 0)), mostAdvance*live)
	return max(live*serverPercent/100+advance, serverSpareBytes)
}
