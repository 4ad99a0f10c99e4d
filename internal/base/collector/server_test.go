package collector

import (
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/base/parallel"
)

func TestAServerWaitsForCollectionsOnlyUntilItHasStarted(t *testing.T) {
	t.Setenv("GOGC", "")
	percent := debug.SetGCPercent(100)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	ctx, started := PaceServer(t.Context(), new(atomic.Int64), new(atomic.Int64))
	waits := func() uint64 {
		const forced = "/gc/cycles/forced:gc-cycles"
		before := readMetric(forced)
		for range 30 {
			runtime.KeepAlive(make([]byte, serverSpareBytes/10))
			time.Sleep(lookEvery)
			parallel.Pause(ctx)
		}
		return readMetric(forced) - before
	}
	assert.Positive(t, waits())
	started()
	assert.Zero(t, waits())
}

// The room of unread objects is an estimate. It holds while the early ones are less than
// half as large again as the rest.
func TestAStartAimsNoHigherThanTheHeapThatItEndsWith(t *testing.T) {
	const objects, fixedBytes = 1_000_000, 20 << 20
	for name, size := range map[string]struct{ first, rest int64 }{
		"alike": {1000, 1000}, "large ones first": {1400, 1000}, "small ones first": {500, 1500},
	} {
		goal := func(read int64) uint64 {
			first := min(read, objects/3)
			live := uint64(fixedBytes + first*size.first + (read-first)*size.rest)
			return live + startAllowance(live, read, objects-read)
		}
		for read := int64(0); read < objects; read += objects / 20 {
			assert.LessOrEqual(t, goal(read), goal(objects), "%s, after %d", name, read)
		}
	}
}

func TestGarbageMayUseTheRoomOfUnreadObjects(t *testing.T) {
	const live = 500 << 20
	assert.Equal(t, startAllowance(live, 1000, 0)+live, startAllowance(live, 1000, 1000))
	assert.Equal(t, startAllowance(live, 1000, 0)+mostAdvance*live, startAllowance(live, 1000, 1_000_000))
}
