package e2e

import (
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// failClosed makes a call that misses preroll an error, and keeps a slow
// machine from causing one.
func (c *cluster) failClosed() {
	for _, webhook := range c.registration.Object["webhooks"].([]any) {
		webhook.(map[string]any)["failurePolicy"], webhook.(map[string]any)["timeoutSeconds"] = "Fail", int64(30)
	}
}

// question is a write, and what the first replica said of it.
type question struct {
	write
	want    outcome
	answer  answer
	verdict validation.Verdict
}

func TestOneOfTwoReplicasGoesUnderLoad(t *testing.T) {
	t.Run("killed", func(t *testing.T) {
		lost, exit := loseReplica(t, syscall.SIGKILL)
		require.ErrorContains(t, exit, "killed")
		t.Logf("%d calls were on their way to it, and left to failurePolicy", lost)
	})
	t.Run("drained", func(t *testing.T) {
		lost, exit := loseReplica(t, syscall.SIGTERM)
		require.NoError(t, exit)
		assert.Zero(t, lost, "calls that got no answer")
	})
}

// loseReplica returns how many calls to the webhook failed, and how the replica
// ended. Every other answer must be the one that this replica gave.
func loseReplica(t *testing.T, signal syscall.Signal) (lost int64, exit error) {
	c := install(t)
	ns, tls := c.namespaceIn(t, "enforce"), testserve.TLSDir(t)
	c.Apply(t, ns, Service("cart", "cart")+Template("errors", "1m")+Rollout{Name: "cart", Service: "cart", Template: "errors"}.YAML())
	victim, survivor := c.start(t, "--tls-dir", tls, "--drain-delay", "3s"), c.start(t, "--tls-dir", tls)
	service := newRelay(t, victim.Webhook(t).URL)
	c.failClosed()
	c.register(t, service.url, testserve.Authority(t))

	questions := []question{
		{write: write{apply: Rollout{Name: "cart", Service: "cart", Template: "errors", Image: "web:2"}.YAML()}, want: admitted},
		{write: write{apply: Rollout{Name: "cart", Service: "cart", Weight: 200}.YAML()}, want: denied},
		{write: write{apply: Rollout{Name: "pay", Service: "gone"}.YAML()}, want: warned},
		{write: write{apply: Template("errors", "soon")}, want: denied},
	}
	for i := range questions {
		q := &questions[i]
		q.answer, q.verdict = c.send(ns, q.write, true), victim.Verdict(t, ns, q.apply)
		require.Equal(t, q.want, q.answer.outcome, q.answer.text)
	}
	var asked, failed atomic.Int64
	clients := newCrowd(t, 8, func() {
		q := questions[int(asked.Add(1))%len(questions)]
		if got := c.send(ns, q.write, true); strings.Contains(got.text, "failed calling webhook") {
			failed.Add(1)
		} else {
			assert.Equal(t, q.answer, got)
		}
		assert.Equal(t, q.verdict, survivor.Verdict(t, ns, q.apply))
	})
	clients.await(t, 50)
	require.Zero(t, failed.Load())

	// As in a cluster, the Service changes only where new connections go.
	require.NoError(t, victim.Signal(signal))
	service.point(t, survivor.Webhook(t).URL)
	exit = victim.Wait()
	clients.await(t, 50)
	clients.stop()
	for _, q := range questions {
		assert.Equal(t, q.answer, c.send(ns, q.write, true))
	}
	testcluster.Eventually(t, func(t *assert.CollectT) {
		assert.Positive(t, survivor.Metric(t, `preroll_decision_duration_seconds_count{path="admission"}`))
	})
	t.Logf("%d admissions, and as many proposals", asked.Load())
	return failed.Load(), exit
}
