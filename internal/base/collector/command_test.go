package collector

import (
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestACommandCollectsOnceItsAllowanceIsUsed(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	var c command
	collectionsAfter := func(garbageBytes int) uint32 {
		runtime.KeepAlive(make([]byte, garbageBytes))
		c.looked = time.Time{}
		c.collectIfDue()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return stats.NumGC
	}
	runtime.GC()
	before := collectionsAfter(0)

	assert.Equal(t, before, collectionsAfter(commandSpareBytes/2))
	assert.Equal(t, before+1, collectionsAfter(commandSpareBytes))
	assert.Equal(t, before+1, collectionsAfter(0))
	assert.Equal(t, before+1, collectionsAfter(commandSpareBytes/2))
}
