package server

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/app/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func options(t *testing.T) Options {
	return Options{
		State: []string{t.TempDir()}, Listen: "127.0.0.1:0", WebhookListen: "127.0.0.1:0",
		Refresh: time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	}
}

func TestRunLeavesNothingRunning(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	hanging := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.WriteString(w, "#")
		cancel()
		<-r.Context().Done()
	}))
	defer hanging.Close()

	dir := t.TempDir()
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	for name, content := range map[string]string{
		"tls.crt": string(certificate), "tls.key": string(key), "tokens": "secret",
		"config.yaml": "{apiVersion: preroll.dev/v1, kind: Config, sources: [{name: a, url: '" + hanging.URL + "'}]}",
	} {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
	}
	o := options(t)
	o.TLS.Dir, o.TokenFile, o.ConfigFile = dir, filepath.Join(dir, "tokens"), filepath.Join(dir, "config.yaml")
	o.Policies, o.DataDir = []string{t.TempDir()}, t.TempDir()
	assert.NoError(t, Run(ctx, o))
}

func TestTheCallerHearsOfTheFirstBaseline(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	o := options(t)
	o.OnPublish = cancel
	require.NoError(t, Run(ctx, o))
	assert.ErrorIs(t, ctx.Err(), context.Canceled)
}

func TestRefusesToStart(t *testing.T) {
	for want, adjust := range map[string]func(*Options){
		"callers must authenticate":     func(o *Options) { o.Listen = ":0" },
		"--listen takes HOST:PORT":      func(o *Options) { o.Listen = "8080" },
		"--api-tls needs a certificate": func(o *Options) { o.APITLS = true },
		"needs all of --tls-secret":     func(o *Options) { o.TLS.Secret = "a/b" },
		"--tls-secret needs a cluster":  func(o *Options) { o.TLS = TLS{Secret: "a/b", Service: "c", WebhookConfiguration: "d"} },
		"leave out --tls-secret":        func(o *Options) { o.TLS = TLS{Dir: "a", Secret: "a/b"} },
		"read the configuration":        func(o *Options) { o.ConfigFile = filepath.Join(t.TempDir(), "none") },
		"read the token file":           func(o *Options) { o.TokenFile = filepath.Join(t.TempDir(), "none") },
		`two sources are named "a"`:     func(o *Options) { o.Sources = []config.Source{{Name: "a"}, {Name: "a"}} },
	} {
		o := options(t)
		adjust(&o)
		// A server that starts after all returns nil at the deadline.
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		assert.ErrorContains(t, Run(ctx, o), want)
		cancel()
	}
}
