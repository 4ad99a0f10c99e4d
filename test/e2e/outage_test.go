package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

// serveBehindRelay returns a replica, and its way to the API server.
func (c *cluster) serveBehindRelay(t *testing.T, args ...string) (*replica, *relay) {
	network := newRelay(t, c.Config.Host)
	return c.serve(t, append(args, "--api-server", network.url)...), network
}

func TestAPIServerRestarts(t *testing.T) {
	c := install(t)
	ns := c.namespaceIn(t, "strict")
	c.Apply(t, ns, Service("cart", "cart")+Template("errors", "1m")+Rollout{Name: "cart", Service: "cart", Template: "errors"}.YAML())
	r := c.serve(t)
	goroutines, renders := r.Metric(t, "go_goroutines"), r.Metric(t, "preroll_baseline_renders_total")

	// The cluster does not change, so neither may a verdict, whatever an API
	// server that is half up or half down answers.
	good, bad := Rollout{Name: "cart", Image: "web:2", Service: "cart", Template: "errors"}.YAML(), Rollout{Name: "cart", Service: "gone"}.YAML()
	allowed, refused := r.Verdict(t, ns, good), r.Verdict(t, ns, bad)
	require.True(t, allowed.Allowed)
	require.False(t, refused.Allowed)
	clients := newCrowd(t, 2, func() {
		got := r.Verdict(t, ns, good)
		assert.True(t, got.Allowed, "%+v", got)
		assert.Equal(t, allowed.Plans, got.Plans, "%+v", got.NotChecked)
		got = r.Verdict(t, ns, bad)
		assert.Equal(t, refused.Findings, got.Findings, "%+v", got.NotChecked)
	})

	c.StopAPIServer(t)
	func() {
		defer c.StartAPIServer(t) // the other tests need it
		r.awaitStale(t, true)
		testcluster.Eventually(t, func(t *assert.CollectT) {
			assert.Positive(t, r.Metric(t, `preroll_store_stale_seconds{kind="Service"}`))
		})
		assert.True(t, saysStale(r.Verdict(t, ns, good)))
		r.MustGet(t, "/readyz")
	}()
	r.awaitStale(t, false)
	clients.await(t, 10)
	clients.stop()
	assert.Equal(t, renders, r.Metric(t, "preroll_baseline_renders_total"), "nothing was forgotten and read again")

	c.store(t, ns, Rollout{Name: "pay", Service: "gone"}.YAML())
	r.awaitListed(t, invalid, "Rollout", ns, "pay")
	c.expect(t, ns, write{delete: Service("cart", "cart")}, denied, "[service-missing]")
	r.awaitGoroutines(t, goroutines)
}

func TestWatchesAreCut(t *testing.T) {
	c := install(t)
	r, network := c.serveBehindRelay(t)
	goroutines := r.Metric(t, "go_goroutines")

	// outage replaces a Service behind preroll's back.
	outage := func(t *testing.T, meanwhile func(ns, version string)) {
		ns := c.namespaceIn(t, "enforce")
		onOld, onNew := Rollout{Name: "cart", Service: "old"}.YAML(), Rollout{Name: "cart", Service: "new"}.YAML()
		c.Apply(t, ns, Service("old", "cart")+onOld)
		r.awaitListed(t, published, "Rollout", ns, "cart")
		update := Rollout{Name: "cart", Service: "old", Image: "web:2"}.YAML()
		testcluster.Eventually(t, func(t *assert.CollectT) {
			assert.NotContains(t, r.MustGet(t, "/baseline?namespace="+ns), "service-missing")
		})
		services, err := c.Client.CoreV1().Services(ns).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)

		network.cut()
		r.awaitStale(t, true)
		c.Apply(t, ns, Service("new", "cart"))
		c.Delete(t, ns, Service("old", "cart"))
		assert.Contains(t, r.MustGet(t, "/baseline?namespace="+ns), `"stale"`)
		got := c.send(ns, write{apply: update}, true)
		assert.Equal(t, warned, got.outcome)
		assert.Contains(t, got.text, staleReason)
		meanwhile(ns, services.ResourceVersion)

		clients := newCrowd(t, 1, func() {
			got := r.Verdict(t, ns, update)
			assert.True(t, !got.Allowed || saysStale(got), "allowed on the old state, without a word")
		})
		clients.await(t, 1)
		network.point(t, c.Config.Host)
		r.awaitStale(t, false)
		r.awaitListed(t, invalid, "Rollout", ns, "cart")
		clients.stop()
		c.expect(t, ns, write{apply: onNew}, admitted, "")
		r.awaitGoroutines(t, goroutines)
	}

	t.Run("and resume", func(t *testing.T) { outage(t, func(_, _ string) {}) })

	t.Run("and their versions expire", func(t *testing.T) {
		outage(t, func(ns, version string) {
			// An API server keeps no history from before its start.
			c.StopAPIServer(t)
			c.StartAPIServer(t)
			watch, err := c.Client.CoreV1().Services(ns).Watch(t.Context(), metav1.ListOptions{ResourceVersion: version})
			require.NoError(t, err)
			defer watch.Stop()
			err = apierrors.FromObject((<-watch.ResultChan()).Object)
			require.True(t, apierrors.IsResourceExpired(err), "got %v", err)
		})
	})
}
