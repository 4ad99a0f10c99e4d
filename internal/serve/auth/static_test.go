package auth

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func load(t *testing.T, text string) (Tokens, error) {
	path := filepath.Join(t.TempDir(), "tokens")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return LoadTokens(path)
}

func TestTokensSeeTheirNamespaces(t *testing.T) {
	tokens, err := load(t, "# CI\nadmin\r\n\ntenant shop cart\n")
	require.NoError(t, err)
	authenticator := Chain{Static(func() Tokens { return nil }), Static(func() Tokens { return tokens })}

	for _, c := range []struct {
		token, namespace string
		want             bool
	}{
		{"admin", AllNamespaces, true}, {"admin", "bank", true},
		{"tenant", "cart", true}, {"tenant", "bank", false}, {"tenant", AllNamespaces, false},
	} {
		caller, err := authenticator.Authenticate(t.Context(), c.token)
		require.NoError(t, err)
		got, err := caller.MaySee(t.Context(), c.namespace)
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c)
	}
	for _, token := range []string{"", "#", "shop", "admi"} {
		_, err := authenticator.Authenticate(t.Context(), token)
		assert.ErrorIs(t, err, ErrUnknownToken, token)
	}
}

func TestErrorsNameTheLineAndNeverQuoteIt(t *testing.T) {
	for _, text := range []string{"hunter2\nhunter2 shop", "a\nb Hunter2_hunter2"} {
		_, err := load(t, text)
		require.ErrorContains(t, err, "tokens:2: ")
		assert.NotContains(t, err.Error(), "hunter2")
	}
}
