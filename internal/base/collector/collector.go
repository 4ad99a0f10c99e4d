// Package collector sets the pace of the garbage collector, unless the user has set GOGC.
package collector

import (
	"os"
	"runtime/debug"
	"runtime/metrics"
)

const (
	// leastHeap is what the runtime takes a smaller heap for.
	leastHeap = 4 << 20
	// startBytes is four times what the libraries allocate before main.
	startBytes = 32 << 20
)

// The runtime's metrics.
const (
	liveBytes       = "/gc/heap/live:bytes"
	allocatedBytes  = "/gc/heap/allocs:bytes"
	collectionCount = "/gc/cycles/total:gc-cycles"
)

func readMetric(metric string) uint64 {
	sample := []metrics.Sample{{Name: metric}}
	metrics.Read(sample)
	return sample[0].Value.Uint64()
}

//nolint:gochecknoinits // Before main, the libraries' init would set off three collections: a fifth of a small check.
func init() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(100 * startBytes / leastHeap)
	}
}
