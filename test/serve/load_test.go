package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestFloodGets429AndTheWebhookGoesOn(t *testing.T) {
	var large strings.Builder
	for i := range 1000 {
		large.WriteString(testmanifest.Rollout{Name: fmt.Sprint("app-", i)}.YAML())
	}
	p := start(t, testserve.WithWebhook(t, "--state", t.TempDir(), "--config", configFile(t, "api: {maxConcurrent: 2, timeout: 2m, clientTimeout: 2m}"))...)
	webhook, idle := p.Webhook(t), p.Metric(t, "go_goroutines")

	ctx, stop := context.WithTimeout(t.Context(), testcluster.Patience)
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	var judged, refused atomic.Int64
	for range 8 {
		flood.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				if status := p.Propose(large.String()); status == http.StatusOK {
					judged.Add(1)
				} else if assert.Equal(t, http.StatusTooManyRequests, status) {
					refused.Add(1)
				}
			}
		})
	}
	var admissions int
	var slowest time.Duration
	for ; (admissions < 30 || judged.Load() < 3 || refused.Load() == 0) && ctx.Err() == nil; admissions++ {
		started, valid := time.Now(), admissions%2 == 0
		require.Equal(t, valid, webhook.Admit(t, testmanifest.Rollout{Name: "cart", Weight: map[bool]int{true: 50, false: 150}[valid]}.YAML()).Allowed)
		slowest = max(slowest, time.Since(started))
	}
	require.NoError(t, ctx.Err())
	stop()
	flood.Wait()
	t.Logf("%d proposals judged, %d refused; the slowest of %d admissions took %s", judged.Load(), refused.Load(), admissions, slowest)

	p.Await(t, "/metrics", fmt.Sprintf(`preroll_decision_duration_seconds_count{path="admission"} %d`, admissions))
	p.Await(t, "/metrics", fmt.Sprintf(`preroll_decisions_total{allowed="true",path="proposal",result="valid"} %d`, judged.Load()))
	// The scrape's own goroutines come and go.
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.LessOrEqual(t, p.Metric(t, "go_goroutines"), idle+5) })
}

func TestSlowClientsAreCutOff(t *testing.T) {
	t.Parallel()
	p := start(t, testserve.WithWebhook(t, "--state", t.TempDir(), "--config", configFile(t, "api: {maxConcurrent: 1, clientTimeout: 1s}"))...)
	var clients sync.WaitGroup
	// Only a body for the webhook may be left to the listeners' last resort, of 30 s.
	const sooner, halfABody = 25 * time.Second, " HTTP/1.1\r\nHost: preroll\r\nContent-Length: 1000\r\n\r\nkind:"
	for _, c := range []struct {
		url, sends, gets string
		within           time.Duration
	}{
		{p.URL, "POST /proposals HTTP/1.1\r\nHost: preroll\r\n", "", sooner},
		{p.URL, "POST /proposals" + halfABody, "408 Request Timeout", sooner},
		{p.Webhook(t).URL, "", "", sooner},
		{p.Webhook(t).URL, "POST /validate" + halfABody, "", testcluster.Patience},
	} {
		scheme, address, _ := strings.Cut(c.url, "://")
		connection, err := net.Dial("tcp", address)
		require.NoError(t, err)
		if scheme == "https" && c.sends != "" {
			connection = tls.Client(connection, testserve.TLSConfig(t))
		}
		require.NoError(t, connection.SetDeadline(time.Now().Add(c.within)))
		_, err = io.WriteString(connection, c.sends)
		require.NoError(t, err)
		clients.Go(func() {
			defer connection.Close()
			got, err := io.ReadAll(connection)
			assert.NotErrorIs(t, err, os.ErrDeadlineExceeded, "the server hangs up")
			assert.Contains(t, string(got), c.gets)
		})
	}
	clients.Wait()
	p.AwaitProposal(t, rollout(4), http.StatusOK)
}

func TestDrainingServesButIsNotReady(t *testing.T) {
	t.Parallel()
	p := start(t, testserve.WithWebhook(t, "--state", t.TempDir(), "--drain-delay", "1h")...)
	require.NoError(t, p.Signal(syscall.SIGTERM))
	p.Await(t, "/metrics", "preroll_ready 0")
	assert.Contains(t, p.Get("/readyz"), "shutting down")
	assert.Equal(t, http.StatusOK, p.Propose(rollout(4)))
	assert.True(t, p.Webhook(t).Admit(t, rollout(4)).Allowed)
}

func TestRequestInFlightOutlivesSIGTERM(t *testing.T) {
	t.Parallel()
	p := start(t, "--state", t.TempDir(), "--config", configFile(t, "api: {clientTimeout: 1m}"))
	body, upload := io.Pipe()
	answered := make(chan int, 1)
	go func() {
		status, _ := p.Send(http.MethodPost, "/proposals", body)
		answered <- status
	}()
	// The client takes the body only once the handler has asked for it.
	_, err := io.WriteString(upload, needing("missing"))
	require.NoError(t, err)

	require.NoError(t, p.Signal(syscall.SIGTERM))
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Contains(t, p.Log(), "msg=closing listener=api") })
	require.NoError(t, upload.Close())
	assert.Equal(t, http.StatusUnprocessableEntity, <-answered)
	assert.NoError(t, p.Wait())
}
