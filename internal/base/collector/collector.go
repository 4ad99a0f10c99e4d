// Package collector sets the pace of the garbage collector, unless the user has set GOGC.
package collector

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"sync/atomic"
)

const (
	// A collection starts once the garbage is this share of the live heap. A command keeps
	// most of what is live until it exits, and nearly all of a server's heap is the cluster's
	// state. Letting either double between collections, as Go does, wastes the most.
	commandPercent, serverPercent = 75, 35
	// spareBytes of garbage are allowed however small the heap is. A small check then has
	// no collection, and a small server one for every hundred admissions.
	spareBytes = 32 << 20
	// leastHeap is what the runtime takes a smaller heap for.
	leastHeap = 4 << 20
	// objectBytes is about what the smallest stored object adds to a server's heap.
	objectBytes = 800
	// mostAdvance bounds the percentage that unread objects add.
	mostAdvance = 400
)

//nolint:gochecknoinits // Before main, the libraries' init would set off three collections: a fifth of a small check.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100 * spareBytes / leastHeap)
	}
}

// Pace is for a command that runs once.
func Pace() { keepPace(func(uint64) uint64 { return commandPercent }) }

// PaceServer is for a process that holds a cluster, of which it has still to read so many
// objects. The room that those will take serves for garbage until then, which saves most
// of a start's collections and leaves the peak as it is.
func PaceServer(unread *atomic.Int64) {
	keepPace(func(heap uint64) uint64 { return serverPace(heap, unread.Load()) })
}

func serverPace(heap uint64, unread int64) uint64 {
	return serverPercent + min(100*objectBytes*uint64(max(unread, 0))/heap, mostAdvance)
}

// keepPace runs again after each collection, which frees the object that it leaves.
func keepPace(percentFor func(heap uint64) uint64) {
	if os.Getenv("GOGC") != "" {
		return
	}
	live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(live)
	heap := max(live[0].Value.Uint64(), leastHeap)
	percent := max(percentFor(heap), 100*spareBytes/heap)
	debug.SetGCPercent(int(percent))
	if os.Getenv("GOMEMLIMIT") == "" {
		// A cleanup may run late, and the percentage for a small heap is far too much for
		// one that has grown since, as by a large file.
		debug.SetMemoryLimit(int64(2*heap*(100+percent)/100 + spareBytes))
	}
	runtime.AddCleanup(new(*byte), keepPace, percentFor)
}
