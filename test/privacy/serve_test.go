package privacy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestTheServerShowsNoPrivateValue(t *testing.T) {
	// The state has each broken document that parses, in a namespace of its own.
	state := []string{sound(t)}
	for document := range spoilt(t, *rounds/3) {
		if _, err := manifest.Parse("state.yaml", []byte(document)); err == nil {
			state = append(state, strings.ReplaceAll(document, "shop", fmt.Sprint("shop-", len(state))))
		}
	}
	server := testserve.Start(t, testserve.WithWebhook(t, "--state", write(t, strings.Join(state, "\n---\n")), "--log-level", "debug")...)
	webhook := server.Webhook(t)

	var proposals, admissions strings.Builder
	for document := range spoilt(t, *rounds/3) {
		status, answer := server.Post("/proposals", document)
		require.NotZero(t, status, answer)
		assertPrivate(t, "/proposals", answer, document)
		proposals.WriteString(answer)
		if documents, err := manifest.Parse("object.yaml", []byte(document)); err == nil && len(documents) == 1 {
			status, answer = webhook.Post(testserve.ValidatePath, testserve.Review{Object: document, Namespace: "shop"}.JSON(t))
			require.NotZero(t, status, answer)
			assertPrivate(t, "the webhook", answer, document)
			admissions.WriteString(answer)
		}
	}
	baseline := server.MustGet(t, "/baseline")
	assertPrivate(t, "/baseline", baseline, "")
	assertPrivate(t, "the log", server.Log(), "")
	for what, output := range map[string]string{"/proposals": proposals.String(), "the webhook": admissions.String(), "/baseline": baseline} {
		assert.True(t, strings.Contains(output, "field-type"), "%s told of no slip", what)
	}
}
