package serve

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// awaitSource waits for a source to be in a state, with cause in its error.
func awaitSource(t *testing.T, server *testserve.Server, name string, state source.State, cause string) (status source.Status) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) {
		var list struct{ Sources []source.Status }
		require.NoError(t, json.Unmarshal([]byte(server.Get("/sources?name="+name)), &list))
		require.Len(t, list.Sources, 1)
		status = list.Sources[0]
		assert.Equal(t, state, status.State, status.Error)
		assert.Contains(t, status.Error, cause)
	})
	return status
}

func awaitContent(t *testing.T, server *testserve.Server, name, want string) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, want, server.Get("/sources/"+name+"/content")) })
}

// origin is the server behind a source.
type origin struct {
	url     string
	handler atomic.Pointer[http.HandlerFunc]
}

func newOrigin(t *testing.T, content string) *origin {
	o := &origin{}
	o.serve(content)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*o.handler.Load())(w, r) }))
	t.Cleanup(server.Close)
	o.url = server.URL
	return o
}

func (o *origin) handle(handler http.HandlerFunc) { o.handler.Store(&handler) }

func (o *origin) serve(content string) {
	o.handle(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
}
