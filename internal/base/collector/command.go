package collector

import (
	"context"
	"os"
	"runtime/debug"

	"github.com/preroll-dev/preroll/internal/base/parallel"
)

const (
	// A command collects once its garbage is commandPercent of the live heap, or
	// commandSpareBytes if that is more. So a small check has no collection.
	commandPercent, commandSpareBytes = 60, 40 << 20
	// largeHeap is more than a processor caches. What lies beyond it is slower to mark, so
	// it counts twice.
	largeHeap = 128 << 20
)

// Pace is for a command that runs once. The parallel work under the returned context waits
// for each collection.
func Pace(ctx context.Context) context.Context {
	if os.Getenv("GOGC") != "" {
		return ctx
	}
	// What the runtime found live amid a piece of work, such as the tree of a large List,
	// may be gone soon after.
	p := &pacer{allowance: limitedAllowance, mostAfterRuntime: commandSpareBytes, due: commandSpareBytes}
	p.keepPace(ctx)
	return parallel.Between(ctx, p.collectIfDue)
}

// limitedAllowance also sets a limit on memory. The pace may be set late, and the percentage
// for a small heap is far too much for one that has grown since, as by a large file.
func limitedAllowance(live uint64) uint64 {
	garbage := commandAllowance(live)
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(2 * (live + garbage*backstopPercent/100)))
	}
	return garbage
}

func commandAllowance(live uint64) uint64 {
	beyond := max(live, largeHeap) - largeHeap
	return max((live+beyond)*commandPercent/100, commandSpareBytes)
}
