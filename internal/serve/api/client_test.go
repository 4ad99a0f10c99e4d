package api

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

func TestClient(t *testing.T) {
	url := guarded(t, "").server.URL
	change := Proposal{Namespace: "shop", Files: []File{{Name: "cart.yaml", Content: cart()}}}

	verdict, err := clientOf(t, url+"/", "shop\n").Propose(t.Context(), change)
	require.NoError(t, err)
	assert.False(t, verdict.Allowed)
	assert.Equal(t, "cart.yaml", verdict.Findings[0].File)

	_, err = clientOf(t, url, "bank").Propose(t.Context(), change)
	assert.ErrorContains(t, err, "403 Forbidden")
	assert.ErrorContains(t, err, "the namespace shop")
}

func TestClientWaitsForABusyServer(t *testing.T) {
	for refusals, succeeds := range map[int32]bool{maxAttempts - 1: true, maxAttempts: false} {
		var asked atomic.Int32
		f := newFixture(t, "", func(c *Config) {
			c.Ready = func() error { return map[bool]error{true: io.EOF}[asked.Add(1) <= refusals] }
		})
		_, err := clientOf(t, f.server.URL, "").Propose(t.Context(), Proposal{Files: []File{{Name: "a", Content: app()}}})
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
		_, err := clientOf(t, server.URL, "").Propose(t.Context(), Proposal{})
		assert.ErrorContains(t, err, "not as preroll does", c)
		server.Close()
	}
}
