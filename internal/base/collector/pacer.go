package collector

import (
	"context"
	"runtime"
	"runtime/debug"
	"sync"
	"time"
)

const (
	// backstopPercent of the allowance is the runtime's, for work that never pauses. The
	// runtime starts no collection before it has used 70% of that, so the pacer is first.
	backstopPercent = 160
	// lookEvery keeps reading the heap's size cheap beside small pieces of work.
	lookEvery = time.Millisecond
)

// pacer has work wait for each collection, which suits a process with no latency to protect.
// A collection beside the work slows every write of a pointer and keeps all that is made
// meanwhile, which costs a large job a tenth of its CPU and of its memory.
type pacer struct {
	// allowance says how many bytes of garbage may gather beside the live heap.
	allowance func(live uint64) uint64
	// mostAfterRuntime is the largest allowance after a collection that the runtime began.
	mostAfterRuntime uint64

	mu     sync.Mutex
	looked time.Time
	// due is the total of allocated bytes at which it collects next.
	due uint64
	// collections is their count when due was set.
	collections uint64
	// released is true once the runtime collects on its own.
	released bool
}

// collectIfDue is for workers to call between pieces of work.
func (p *pacer) collectIfDue() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.released || time.Since(p.looked) < lookEvery {
		return
	}
	p.looked = time.Now()
	switch allocated, collections := readMetric(allocatedBytes), readMetric(collectionCount); {
	case collections != p.collections:
		p.due, p.collections = allocated+min(p.allowance(readMetric(liveBytes)), p.mostAfterRuntime), collections
	case allocated > p.due:
		runtime.GC()
		p.due, p.collections = allocated+p.allowance(readMetric(liveBytes)), readMetric(collectionCount)
	}
}

// release leaves collecting to the runtime, with another allowance.
func (p *pacer) release(allowance func(live uint64) uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.released, p.allowance = true, allowance
	p.tellRuntimeLocked()
}

// keepPace runs again after each collection, which frees the object that it leaves, until ctx ends.
func (p *pacer) keepPace(ctx context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if ctx.Err() == nil {
		p.tellRuntimeLocked()
		runtime.AddCleanup(new(*byte), p.keepPace, ctx)
	}
}

func (p *pacer) tellRuntimeLocked() {
	live := max(readMetric(liveBytes), leastHeap)
	garbage := p.allowance(live)
	if !p.released {
		garbage = garbage * backstopPercent / 100
	}
	debug.SetGCPercent(int(100 * garbage / live))
}
