package apiclient

import (
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func clientOf(t *testing.T, url, token string) *Client {
	client, err := NewClient(ClientConfig{URL: url, Token: token})
	require.NoError(t, err)
	client.firstWait = time.Millisecond
	return client
}

func TestClientWaitsForABusyServer(t *testing.T) {
	for refusals, succeeds := range map[int32]bool{maxAttempts - 1: true, maxAttempts: false} {
		var asked atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if asked.Add(1) <= refusals {
				w.WriteHeader(http.StatusServiceUnavailable)
				return
			}
			_, _ = io.WriteString(w, `{"apiVersion": "preroll.dev/v1", "allowed": true}`)
		}))
		_, err := clientOf(t, server.URL, "").Propose(t.Context(), Request{})
		server.Close()
		assert.Equal(t, succeeds, err == nil, err)
		assert.EqualValues(t, maxAttempts, asked.Load())
	}
}

func TestClientTakesNothingElseForAVerdict(t *testing.T) {
	for _, c := range []struct {
		status int
		body   string
	}{
		{200, "<html>Sign in</html>"},
		{200, `{"allowed": true}`},
		{422, `{"apiVersion": "preroll.dev/v1", "allowed": true}`},
		{307, ""},
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/login")
			w.WriteHeader(c.status)
			_, _ = io.WriteString(w, c.body)
		}))
		_, err := clientOf(t, server.URL, "").Propose(t.Context(), Request{})
		assert.ErrorContains(t, err, "not as preroll does", c)
		server.Close()
	}
}
