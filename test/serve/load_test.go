package serve

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"regexp"
	"strconv"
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
)

func (c client) goroutines(t require.TestingT) int {
	found := regexp.MustCompile(`\ngo_goroutines (\d+)\n`).FindStringSubmatch(c.get("/metrics"))
	require.NotNil(t, found)
	n, err := strconv.Atoi(found[1])
	require.NoError(t, err)
	return n
}

func TestFloodGets429AndTheWebhookGoesOn(t *testing.T) {
	var large strings.Builder
	for i := range 1000 {
		large.WriteString(testmanifest.Rollout{Name: fmt.Sprint("app-", i)}.YAML())
	}
	p := start(t, withWebhook(t, "--state", t.TempDir(), "--config", configFile(t, "api: {maxConcurrent: 2, timeout: 2m, clientTimeout: 2m}"))...)
	webhook, idle := newClient(t, p.URL(t, "webhook")), p.goroutines(t)

	ctx, stop := context.WithTimeout(t.Context(), testcluster.Patience)
	var flood sync.WaitGroup
	defer flood.Wait()
	defer stop()
	var judged, refused atomic.Int64
	for range 8 {
		flood.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
				if status := p.propose(large.String()); status == http.StatusOK {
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
		require.Equal(t, valid, webhook.admit(testmanifest.Rollout{Name: "cart", Weight: map[bool]int{true: 50, false: 150}[valid]}.YAML()).Allowed)
		slowest = max(slowest, time.Since(started))
	}
	require.NoError(t, ctx.Err())
	stop()
	flood.Wait()
	t.Logf("%d proposals judged, %d refused; the slowest of %d admissions took %s", judged.Load(), refused.Load(), admissions, slowest)

	p.await("/metrics", fmt.Sprintf(`preroll_decision_duration_seconds_count{path="admission"} %d`, admissions))
	p.await("/metrics", fmt.Sprintf(`preroll_decisions_total{allowed="true",path="proposal",result="valid"} %d`, judged.Load()))
	// The scrape's own goroutines come and go.
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.LessOrEqual(t, p.goroutines(t), idle+5) })
}

func TestSlowClientsAreCutOff(t *testing.T) {
	t.Parallel()
	p := start(t, withWebhook(t, "--state", t.TempDir(), "--config", configFile(t, "api: {maxConcurrent: 1, clientTimeout: 1s}"))...)
	var clients sync.WaitGroup
	// Only a body for the webhook may be left to the listeners' last resort, of 30 s.
	const sooner, halfABody = 25 * time.Second, " HTTP/1.1\r\nHost: preroll\r\nContent-Length: 1000\r\n\r\nkind:"
	for _, c := range []struct {
		url, sends, gets string
		within           time.Duration
	}{
		{p.url, "POST /proposals HTTP/1.1\r\nHost: preroll\r\n", "", sooner},
		{p.url, "POST /proposals" + halfABody, "408 Request Timeout", sooner},
		{p.URL(t, "webhook"), "", "", sooner},
		{p.URL(t, "webhook"), "POST /validate" + halfABody, "", testcluster.Patience},
	} {
		scheme, address, _ := strings.Cut(c.url, "://")
		connection, err := net.Dial("tcp", address)
		require.NoError(t, err)
		if scheme == "https" && c.sends != "" {
			config := trusting(t)
			config.ServerName = "127.0.0.1"
			connection = tls.Client(connection, config)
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
	p.awaitProposal(rollout(4), http.StatusOK)
}

func TestDrainingServesButIsNotReady(t *testing.T) {
	t.Parallel()
	p := start(t, withWebhook(t, "--state", t.TempDir(), "--drain-delay", "1h")...)
	require.NoError(t, p.Signal(syscall.SIGTERM))
	p.await("/metrics", "preroll_ready 0")
	assert.Contains(t, p.get("/readyz"), "shutting down")
	assert.Equal(t, http.StatusOK, p.propose(rollout(4)))
	assert.True(t, newClient(t, p.URL(t, "webhook")).admit(rollout(4)).Allowed)
}

func TestRequestInFlightOutlivesSIGTERM(t *testing.T) {
	t.Parallel()
	p := start(t, "--state", t.TempDir(), "--config", configFile(t, "api: {clientTimeout: 1m}"))
	body, upload := io.Pipe()
	answered := make(chan int, 1)
	go func() {
		status, _ := p.send(http.MethodPost, "/proposals", body)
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
