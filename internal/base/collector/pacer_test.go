package collector

import (
	"math"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

const testBytes = 16 << 20

// newTestPacer also returns a function that makes garbage, pauses, and counts the
// collections that the pause has run.
func newTestPacer(t *testing.T, mostAfterRuntime uint64) (p *pacer, pauseAfter func(garbageBytes int) uint64) {
	percent := debug.SetGCPercent(-1)
	t.Cleanup(func() { debug.SetGCPercent(percent) })
	p = &pacer{allowance: func(uint64) uint64 { return testBytes }, mostAfterRuntime: mostAfterRuntime}
	pauseAfter = func(garbageBytes int) uint64 {
		runtime.KeepAlive(make([]byte, garbageBytes))
		before := readMetric(collectionCount)
		p.looked = time.Time{}
		p.collectIfDue()
		return readMetric(collectionCount) - before
	}
	runtime.GC()
	pauseAfter(0)
	return p, pauseAfter
}

func TestWorkCollectsOnceItsAllowanceIsUsed(t *testing.T) {
	_, pauseAfter := newTestPacer(t, math.MaxUint64)
	assert.Zero(t, pauseAfter(testBytes/2))
	assert.EqualValues(t, 1, pauseAfter(testBytes))
	assert.Zero(t, pauseAfter(0))
	assert.Zero(t, pauseAfter(testBytes/2))
}

func TestACollectionByTheRuntimeIsChecked(t *testing.T) {
	_, pauseAfter := newTestPacer(t, testBytes/4)
	assert.EqualValues(t, 1, pauseAfter(testBytes/2))
	assert.Zero(t, pauseAfter(testBytes/2))
}

func TestReleasedWorkNeverWaits(t *testing.T) {
	p, pauseAfter := newTestPacer(t, math.MaxUint64)
	p.release(func(live uint64) uint64 { return 100 * live })
	assert.Equal(t, 100*100, debug.SetGCPercent(-1), "the runtime has the new allowance at once")
	assert.Zero(t, pauseAfter(2*testBytes))
}
