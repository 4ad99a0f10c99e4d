package collector

import (
	"context"
	"os"
	"runtime"
	"runtime/debug"
	"sync"
	"time"

	"github.com/preroll-dev/preroll/internal/base/parallel"
)

const (
	// A command collects once its garbage is commandPercent of the live heap, or
	// commandSpareBytes if that is more. So a small check has no collection.
	commandPercent, commandSpareBytes = 60, 40 << 20
	// largeHeap is more than a processor caches. What lies beyond it is slower to mark, so
	// it counts twice.
	largeHeap = 128 << 20
	// backstopPercent of a command's allowance is the runtime's, for work that never pauses.
	// The runtime starts no collection before it has used 70% of that, so the command is first.
	backstopPercent = 160
	// lookEvery keeps reading the heap's size cheap beside small pieces of work.
	lookEvery = time.Millisecond
)

// Pace is for a command that runs once, and has no latency to protect. The parallel work
// under the returned context waits for each collection. One that runs beside the work slows
// every write of a pointer and keeps all that is made meanwhile, which costs a large check
// a tenth of its CPU and of its memory.
func Pace(ctx context.Context) context.Context {
	if os.Getenv("GOGC") != "" {
		return ctx
	}
	keepPace(backstop)
	return parallel.Between(ctx, (&command{due: commandSpareBytes}).collectIfDue)
}

func backstop(live uint64) uint64 {
	garbage := commandAllowance(live) * backstopPercent / 100
	if os.Getenv("GOMEMLIMIT") == "" {
		// The pace may be set late, and the percentage for a small heap is far too much for
		// one that has grown since, as by a large file.
		debug.SetMemoryLimit(int64(2 * (live + garbage)))
	}
	return garbage
}

func commandAllowance(live uint64) uint64 {
	beyond := max(live, largeHeap) - largeHeap
	return max((live+beyond)*commandPercent/100, commandSpareBytes)
}

// command decides when to collect.
type command struct {
	mu     sync.Mutex
	looked time.Time
	// due is the total of allocated bytes at which it collects next.
	due uint64
	// collections is their count when due was set.
	collections uint64
}

func (c *command) collectIfDue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.looked) < lookEvery {
		return
	}
	c.looked = time.Now()
	switch allocated, collections := read(allocatedBytes), read(collectionCount); {
	case collections != c.collections:
		// What was live amid a piece of work, such as the tree of a large List, may be gone.
		c.due, c.collections = allocated+commandSpareBytes, collections
	case allocated > c.due:
		runtime.GC()
		c.due, c.collections = allocated+commandAllowance(read(liveBytes)), read(collectionCount)
	}
}
