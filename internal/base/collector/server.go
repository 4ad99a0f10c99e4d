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
	// mostAdvance bounds the room of unread objects, in multiples of the live heap.
	mostAdvance = 4
)

// PaceServer is for a process that holds a cluster, and has read some of its objects.
// The room that the unread ones will take serves for garbage until then, which saves most
// of a start's collections. They are taken to be as large as the others.
func PaceServer(read, unread *atomic.Int64) {
	if os.Getenv("GOGC") == "" {
		keepPace(func(live uint64) uint64 { return serverAllowance(live, read.Load(), unread.Load()) })
	}
}

func serverAllowance(live uint64, read, unread int64) uint64 {
	toCome := live / uint64(max(read, 1)) * uint64(max(unread, 0))
	advance := min(toCome*(100+serverPercent)/100, mostAdvance*live)
	return max(live*serverPercent/100+advance, serverSpareBytes)
}
