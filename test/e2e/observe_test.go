package e2e

import (
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const staleReason = "the cluster state may be out of date"

func saysStale(verdict validation.Verdict) bool {
	return slices.ContainsFunc(verdict.NotChecked, func(gap validation.Gap) bool { return strings.HasPrefix(gap.Reason, staleReason) })
}

func (r *replica) awaitStale(t *testing.T, stale bool) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, stale, r.Metric(t, "preroll_store_stale") == 1) })
}

// awaitGoroutines allows for those of a few open connections.
func (r *replica) awaitGoroutines(t *testing.T, before float64) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.LessOrEqual(t, r.Metric(t, "go_goroutines"), before+10) })
}

// crowd is clients that repeat a step until they are stopped, or the test fails or ends.
type crowd struct {
	steps   atomic.Int64
	stopped atomic.Bool
	running sync.WaitGroup
}

func newCrowd(t *testing.T, clients int, step func()) *crowd {
	c := &crowd{}
	for range clients {
		c.running.Go(func() {
			for ; !c.stopped.Load() && !t.Failed(); c.steps.Add(1) {
				step()
				time.Sleep(10 * time.Millisecond) // leaves the machine to other tests too
			}
		})
	}
	t.Cleanup(c.stop)
	return c
}

func (c *crowd) stop() {
	c.stopped.Store(true)
	c.running.Wait()
}

// await waits for more steps.
func (c *crowd) await(t *testing.T, more int64) {
	t.Helper()
	enough := c.steps.Load() + more
	testcluster.Eventually(t, func(collect *assert.CollectT) { assert.True(collect, t.Failed() || c.steps.Load() >= enough) })
	require.False(t, t.Failed())
}
