//go:build soak

package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

const (
	soakMinutes = 5
	// standingApps stay for the whole soak, so that a cut has something to keep.
	standingApps = 100
)

// TestSoak churns through names that never recur, so that whatever is kept of a
// deleted object adds up. It cuts the watches once a minute.
func TestSoak(t *testing.T) {
	c := install(t)
	ns := c.namespaceIn(t, "enforce")
	for i := range standingApps {
		c.Apply(t, ns, soakApp(fmt.Sprint("standing-", i)))
	}
	c.failClosed()
	r, network := c.serveBehindRelay(t, "--source", "apps="+changingSource(t), "--refresh", "500ms", "--data-dir", t.TempDir())
	goroutines, files := r.Metric(t, "go_goroutines"), r.Metric(t, "preroll_baseline_files")

	var lives atomic.Int64
	clients := newCrowd(t, 4, func() { c.live(t, r, ns, fmt.Sprint("app-", lives.Add(1))) })
	var minutes []usage
	for minute := 1; minute <= soakMinutes && !t.Failed(); minute++ {
		end := time.Now().Add(time.Minute)
		network.cut()
		r.awaitStale(t, true)
		network.point(t, c.Config.Host)
		u := r.medianUsage(t, end)
		minutes = append(minutes, u)
		t.Logf("minute %d: %d apps so far, heap goal %.1f MiB, resident %.1f MiB, %.0f goroutines", minute, lives.Load(), u.heap, u.resident, u.goroutines)
	}
	clients.stop()
	require.False(t, t.Failed())

	r.awaitStale(t, false)
	testcluster.Eventually(t, func(t *assert.CollectT) {
		assert.Equal(t, files, r.Metric(t, "preroll_baseline_files"))
		assert.NotContains(t, r.MustGet(t, "/baseline?namespace="+ns), "app-")
	})
	r.awaitGoroutines(t, goroutines)
	t.Logf("goroutines at rest: %.0f before, %.0f after", goroutines, r.Metric(t, "go_goroutines"))
	for _, path := range []string{"admission", "proposal", "background"} {
		t.Logf("%s: %.0f decisions", path, r.Metric(t, `preroll_decision_duration_seconds_count{path="`+path+`"}`))
	}
	// The first minute fills caches and pools.
	warm, last := minutes[1], minutes[soakMinutes-1]
	assert.Less(t, last.heap, 1.1*warm.heap)
	assert.Less(t, last.resident, 1.1*warm.resident)
}

func soakApp(name string) string {
	return Service(name, name) + Template(name, "1m") + Rollout{Name: name, Service: name, Template: name}.YAML()
}

// live takes an app from its install to its teardown. While the cache is stale
// much may be warned of, so only what follows from a spec alone is expected.
func (c *cluster) live(t *testing.T, r *replica, ns, name string) {
	try := func(w write, want ...outcome) {
		got := c.send(ns, w, false)
		assert.Contains(t, want, got.outcome, got.text)
	}
	good := Rollout{Name: name, Service: name, Template: name, Image: "web:2"}
	bad := good
	bad.Weight = 200

	try(write{apply: soakApp(name)}, admitted, warned)
	assert.NotEmpty(t, r.Verdict(t, ns, good.YAML()+Service(name, name)+Template(name, "2m")).Plans)
	assert.False(t, r.Verdict(t, ns, bad.YAML()).Allowed)
	try(write{apply: good.YAML(), manager: flux}, admitted, warned)
	try(write{apply: bad.YAML()}, denied)
	_, err := c.TryApply(testcluster.Write{Namespace: ns, Status: true},
		"{apiVersion: argoproj.io/v1alpha1, kind: Rollout, metadata: {name: "+name+"}, status: {phase: Progressing, replicas: 4}}")
	assert.NoError(t, err)
	// A revision that the baseline rejects.
	_, err = c.TryApply(testcluster.Write{Namespace: ns, User: "system:serviceaccount:argo-rollouts:argo-rollouts"}, Template(name, "soon"))
	assert.NoError(t, err)
	try(write{delete: soakApp(name)}, admitted, warned)
}

// changingSource has other content at each poll, and broken content at every third.
func changingSource(t *testing.T) string {
	var polls atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		n := polls.Add(1)
		content := soakApp(fmt.Sprint("polled-", n))
		if n%3 == 0 {
			content += Rollout{Name: "broken", Weight: 200}.YAML()
		}
		_, _ = io.WriteString(w, content)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// usage has memory in MiB. The heap's goal is a multiple of what survived the
// last collection, so unlike its size it does not swing with the garbage.
type usage struct{ heap, resident, goroutines float64 }

func (r *replica) medianUsage(t *testing.T, until time.Time) usage {
	samples := make([][]float64, 3)
	for ; len(samples[0]) == 0 || time.Now().Before(until); time.Sleep(time.Second) {
		for i, series := range []string{"go_memstats_next_gc_bytes", "process_resident_memory_bytes", "go_goroutines"} {
			samples[i] = append(samples[i], r.Metric(t, series))
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	return usage{median(samples[0]) / (1 << 20), median(samples[1]) / (1 << 20), median(samples[2])}
}
