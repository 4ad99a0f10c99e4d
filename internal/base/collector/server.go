package collector

import (
	"context"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/preroll-dev/preroll/internal/base/parallel"
)

const (
	// serverPercent is well below Go's default. Nearly all of a server's heap is the
	// cluster's state, which stays, so letting it double between collections wastes the most.
	serverPercent = 30
	// startPercent takes about as much memory as serverPercent, since a collection that
	// work waits for keeps no garbage.
	startPercent = 55
	// serverSpareBytes is the garbage of about a hundred admissions. With a small state,
	// serverPercent alone would have a collection run beside every tenth.
	serverSpareBytes = 32 << 20
	// mostAdvance bounds the room of unread objects, in multiples of the live heap.
	mostAdvance = 4
)

// PaceServer is for a process that holds a cluster. read counts the objects that have
// arrived, and unread those that are announced. Until the first call of started, the work
// under the returned context waits for each collection.
func PaceServer(ctx context.Context, read, unread *atomic.Int64) (_ context.Context, started func()) {
	if os.Getenv("GOGC") != "" {
		return ctx, func() {}
	}
	p := &pacer{
		allowance:        func(live uint64) uint64 { return startAllowance(live, read.Load(), unread.Load()) },
		mostAfterRuntime: math.MaxUint64, due: serverSpareBytes,
	}
	p.keepPace(ctx)
	return parallel.Between(ctx, p.collectIfDue), sync.OnceFunc(func() { p.release(serverAllowance) })
}

// startAllowance lets the room that the unread objects will take serve for garbage until
// then, which saves most of a start's collections. They are taken to be as large as the
// others. They get no startPercent of their own, which leaves a margin for smaller ones.
func startAllowance(live uint64, read, unread int64) uint64 {
	toCome := live / uint64(max(read, 1)) * uint64(max(unread, 0))
	return max(live*startPercent/100+min(toCome, mostAdvance*live), serverSpareBytes)
}

func serverAllowance(live uint64) uint64 { return max(live*serverPercent/100, serverSpareBytes) }
