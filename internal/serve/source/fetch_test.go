package source

import (
	"bytes"
	"compress/gzip"
	"encoding/pem"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/config"
)

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func fetcherOf(url string) *fetcher {
	return &fetcher{spec: config.Source{URL: url, Timeout: time.Minute, MaxSize: 1 << 10}}
}

func write(t *testing.T, content string) string {
	path := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestConditionalRequests(t *testing.T) {
	for name, c := range map[string]struct {
		etag        string
		age         time.Duration
		conditional bool
	}{
		"ETag":                            {`"v1"`, 0, true},
		"Last-Modified":                   {"", time.Hour, true},
		"Last-Modified that may yet move": {"", -time.Hour, false},
	} {
		t.Run(name, func(t *testing.T) {
			modified := time.Now().Add(-c.age)
			f := fetcherOf(serve(t, func(w http.ResponseWriter, r *http.Request) {
				w.Header().Set("ETag", c.etag)
				http.ServeContent(w, r, "a.yaml", modified, strings.NewReader("a: 1"))
			}))
			first := f.fetch(t.Context())
			require.NoError(t, first.err)
			assert.Equal(t, "a: 1", string(first.content.Body))
			second := f.fetch(t.Context())
			require.NoError(t, second.err)
			assert.Equal(t, c.conditional, second.content == nil)
		})
	}
}

func TestTokenStaysWithItsHost(t *testing.T) {
	var home, elsewhere atomic.Value
	other := serve(t, func(_ http.ResponseWriter, r *http.Request) {
		elsewhere.Store(r.Header.Get("Authorization") + r.Header.Get("Referer"))
	})
	f := fetcherOf(serve(t, func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/" {
			http.Redirect(w, r, "/moved", http.StatusFound)
			return
		}
		home.Store(r.Header.Get("Authorization"))
		http.Redirect(w, r, other, http.StatusFound)
	}))
	f.spec.TokenFile = write(t, "hunter2\n")
	err := f.fetch(t.Context()).err
	require.NoError(t, err)
	assert.Equal(t, "Bearer hunter2", home.Load())
	assert.Equal(t, "", elsewhere.Load())
}

func TestTLS(t *testing.T) {
	plain := serve(t, func(http.ResponseWriter, *http.Request) {})
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/down" {
			http.Redirect(w, r, plain, http.StatusFound)
		}
	}))
	defer server.Close()

	f := fetcherOf(server.URL)
	err := f.fetch(t.Context()).err
	assert.ErrorContains(t, err, "certificate")

	f.spec.CAFile = write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	err = f.fetch(t.Context()).err
	require.NoError(t, err)

	f.spec.URL += "/down"
	err = f.fetch(t.Context()).err
	assert.ErrorContains(t, err, "from https to plain http")
}

func TestFaultyServers(t *testing.T) {
	for name, c := range map[string]struct {
		want    string
		handler http.HandlerFunc
	}{
		"hangs": {"within the timeout", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }},
		"drips": {"within the timeout", func(w http.ResponseWriter, r *http.Request) {
			for r.Context().Err() == nil {
				_, _ = io.WriteString(w, "#")
				_ = http.NewResponseController(w).Flush()
				time.Sleep(20 * time.Millisecond)
			}
		}},
		"loops": {"more than 5 redirects", func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, r.RequestURI, http.StatusFound)
		}},
		"redirects to nonsense": {"malformed address", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Location", "/%zz?signature=hunter2")
			w.WriteHeader(http.StatusFound)
		}},
		"is huge": {"larger than maxSize", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, 1<<20)) }},
		"inflates": {"larger than maxSize", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Encoding", "gzip")
			zipped := gzip.NewWriter(w)
			_, _ = zipped.Write(make([]byte, 1<<18))
			_ = zipped.Close()
		}},
		"stops halfway": {"unexpected EOF", func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Length", "100")
			_, _ = io.WriteString(w, "a: 1")
		}},
		"echoes the request": {"not valid HTTP", func(w http.ResponseWriter, r *http.Request) {
			answerRaw(w, "HTTP/1.1 200 OK\r\n"+r.RequestURI+"\r\n\r\n")
		}},
		"says 304 unasked": {"answered 304", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusNotModified) }},
		"fails":            {"answered 502", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }},
	} {
		t.Run(name, func(t *testing.T) {
			f := fetcherOf(serve(t, c.handler) + "/?signature=hunter2")
			if strings.Contains(c.want, "timeout") {
				f.spec.Timeout = 200 * time.Millisecond
			}
			err := f.fetch(t.Context()).err
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

// answerRaw sends these bytes and hangs up.
func answerRaw(w http.ResponseWriter, answer string) {
	if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
		_, _ = io.WriteString(connection, answer)
		_ = connection.Close()
	}
}

func zip(t testing.TB, data []byte) []byte {
	var zipped bytes.Buffer
	w := gzip.NewWriter(&zipped)
	_, err := w.Write(data)
	require.NoError(t, errors.Join(err, w.Close()))
	return zipped.Bytes()
}

func TestContentEncodingIsUndoneButAnArchiveStaysOne(t *testing.T) {
	archive, text := []byte(archiveOf(t, "a.yaml", "a: 1")), []byte(strings.Repeat("#", 257)+"ustar")
	for name, c := range map[string]struct{ sent, want []byte }{
		"text, compressed":             {zip(t, text), text},
		"an archive, only labelled":    {archive, archive},
		"an archive, compressed again": {zip(t, archive), archive},
	} {
		result := fetcherOf(serve(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "gzip", r.Header.Get("Accept-Encoding"))
			w.Header().Set("Content-Encoding", "gzip")
			_, _ = w.Write(c.sent)
		})).fetch(t.Context())
		require.NoError(t, result.err, name)
		assert.Equal(t, c.want, result.content.Body, name)
	}
}

func TestRetryAfter(t *testing.T) {
	now := time.Date(2027, 1, 31, 12, 0, 0, 0, time.UTC)
	in := func(d time.Duration) string { return now.Add(d).Format(http.TimeFormat) }
	for _, c := range []struct {
		value, date string
		want        time.Duration
	}{
		{"120", "", 2 * time.Minute},
		{in(time.Minute), "", time.Minute},
		{in(time.Minute), in(-time.Minute), 2 * time.Minute},
		{in(-time.Minute), "", 0},
		{in(1000 * time.Hour), "", maxRetryAfter},
		{"99999999999999999999999", "", maxRetryAfter},
		{"-5", "", 0}, {"soon", "", 0}, {"", "", 0},
	} {
		assert.Equal(t, c.want, retryAfter(http.Header{"Retry-After": {c.value}, "Date": {c.date}}, now), c.value)
	}
}

func TestDisplayURLHoldsNoToken(t *testing.T) {
	assert.Equal(t, "https://example.com/team-policies/***/p.yaml", displayURL("https://example.com/team-policies/0123456789abcdef0123456789abcdef/p.yaml?token=a#b"))
}
