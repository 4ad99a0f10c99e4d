//go:build unix

package bench

import (
	"flag"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"

	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

var (
	stored = flag.Int("rollouts", 10_000, "how many Rollouts or Deployments a replica holds; a multiple of 50")
	large  = flag.Int("large", 100_000, "the same for BenchmarkLargeCluster")
)

// BenchmarkServe has a replica follow a cluster.
func BenchmarkServe(b *testing.B) {
	c, state := newCluster(b, fleet.PerNamespace), running(fleet.PerNamespace)
	c.load(b, state, false)
	b.Run("without-replicasets", func(b *testing.B) { c.follow(b, *stored) })
	c.load(b, state, true)
	b.Run("with-replicasets", func(b *testing.B) { c.follow(b, *stored) })
}

// BenchmarkLargeCluster is BenchmarkServe with 100,000 Rollouts, and with their ReplicaSets.
// The floor then lists the same cluster.
func BenchmarkLargeCluster(b *testing.B) {
	for _, pods := range []string{"small", "realistic"} {
		b.Run(pods, func(b *testing.B) {
			c, state := newCluster(b, fleet.PerNamespace), running(fleet.PerNamespace)
			state.Realistic = pods == "realistic"
			c.load(b, state, false)
			c.load(b, state, true)
			_, start := c.follow(b, *large)
			least := &program{args: []string{buildFloor(b), "-kubeconfig", c.copied(b, *large)}}
			least.run(b)
			figures{"floor-cpu-s": least.cpu[0], "start-cpu/floor": start / least.cpu[0]}.report(b)
		})
	}
}

// BenchmarkDeployments is BenchmarkServe for a cluster without Rollouts. It fails if
// the replica outgrows what the manual promises.
func BenchmarkDeployments(b *testing.B) {
	const promisedMiB, forDeployments = 300, 10_000
	c, state := newCluster(b, fleet.PerNamespace), running(fleet.PerNamespace)
	c.planned, state.Plain = appsv1.SchemeGroupVersion.WithResource("deployments"), true
	c.load(b, state, false)
	c.load(b, state, true)
	if peak, _ := c.follow(b, *stored); *stored <= forDeployments {
		assert.Less(b, peak, float64(promisedMiB))
	}
}

// follow measures a replica as it starts, and through two status updates of each
// Rollout, which make enough garbage for the heap to reach its full size. It returns the
// highest peak of its runs, and the CPU of the last start.
func (c *cluster) follow(b *testing.B, stored int) (peakMiB, startSeconds float64) {
	const renders, cpu, updates = "preroll_baseline_renders_total", "process_cpu_seconds_total", 2
	kubeconfig, copies := c.copied(b, stored), float64(stored/fleet.PerNamespace)
	binary := installedPreroll(b)
	testserve.Authority(b) // Making the keys is no part of a start.
	for b.Loop() {
		var start samples
		var r *testserve.Server
		start.time(func() { r = serve(b, binary, kubeconfig) })
		require.InDelta(b, stored, r.Metric(b, "preroll_baseline_files"), 0)
		require.Zero(b, r.Metric(b, "preroll_baseline_invalid"))
		f := figures{"start-s": start[0], "start-cpu-s": r.Metric(b, cpu), "ready-MiB": mebibytes(r.Pid, residentNow)}

		mark, expected := strconv.Itoa(r.Pid), r.Metric(b, renders)+copies
		for i := range updates * fleet.PerNamespace {
			require.NoError(b, c.replace(b, i%fleet.PerNamespace, "/status/conditions/0/message", mark+strconv.Itoa(i), "status"))
		}
		// Events come in order, so once this edit is rendered the others have been seen.
		require.NoError(b, c.setImage(b, 0, "app:"+mark))
		await(b, func(t *assert.CollectT) { assert.GreaterOrEqual(t, r.Metric(t, renders), expected) })
		f["status-renders"] = r.Metric(b, renders) - expected
		f["status-event-cpu-µs"] = (r.Metric(b, cpu) - f["start-cpu-s"]) / float64(updates*stored) * micro
		f["peak-MiB"] = mebibytes(r.Pid, residentPeak)
		f.report(b)
		peakMiB, startSeconds = max(peakMiB, f["peak-MiB"]), f["start-cpu-s"]
	}
	return peakMiB, startSeconds
}
