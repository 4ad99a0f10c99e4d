package api

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/apiclient"
)

func clientOf(t *testing.T, url, token string) *apiclient.Client {
	client, err := apiclient.NewClient(apiclient.ClientConfig{URL: url, Token: token})
	require.NoError(t, err)
	return client
}

func TestClient(t *testing.T) {
	url := guarded(t, "").server.URL
	change := apiclient.Request{Namespace: "shop", Files: []apiclient.File{{Name: "cart.yaml", Content: cart()}}}

	verdict, err := clientOf(t, url+"/", "shop\n").Propose(t.Context(), change)
	require.NoError(t, err)
	assert.False(t, verdict.Allowed)
	assert.Equal(t, "cart.yaml", verdict.Findings[0].File)

	_, err = clientOf(t, url, "bank").Propose(t.Context(), change)
	assert.ErrorContains(t, err, "403 Forbidden")
	assert.ErrorContains(t, err, "the namespace shop")
}
