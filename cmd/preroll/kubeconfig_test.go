package main

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/kubeapi"
)

func TestAKubeconfigWithTheOIDCProvider(t *testing.T) {
	claims := fmt.Appendf(nil, `{"exp": %d}`, time.Now().Add(time.Hour).Unix())
	token := "e30." + base64.RawURLEncoding.EncodeToString(claims) + ".unsigned"
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "Bearer "+token, r.Header.Get("Authorization"))
		_, _ = fmt.Fprint(w, `{"groups": [{"name": "apps"}]}`)
	}))
	defer server.Close()
	flags := addKubeconfigFlags(&cobra.Command{})
	flags.rules.ExplicitPath = filepath.Join(t.TempDir(), "config")
	require.NoError(t, os.WriteFile(flags.rules.ExplicitPath, fmt.Appendf(nil, `
current-context: test
contexts: [{name: test, context: {cluster: test, user: test}}]
clusters: [{name: test, cluster: {server: %[1]q, insecure-skip-tls-verify: true}}]
users: [{name: test, user: {auth-provider: {name: oidc, config: {idp-issuer-url: %[1]q, client-id: test, id-token: %[2]s}}}}]
`, server.URL, token), 0o600))

	config, _, err := flags.load()
	require.NoError(t, err)
	client, err := kubeapi.New(config)
	require.NoError(t, err)
	assert.NoError(t, client.Ping(t.Context()))
}
