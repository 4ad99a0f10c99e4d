package e2e

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// replica is a running `preroll serve`.
type replica struct{ *testserve.Server }

// serve runs a replica with a certificate from files, and registers it.
func (c *cluster) serve(t *testing.T, args ...string) *replica {
	t.Helper()
	r := c.start(t, append(args, "--tls-dir", testserve.TLSDir(t))...)
	c.register(t, r.Webhook(t).URL, testserve.Authority(t))
	return r
}

// start runs a replica as the shipped ServiceAccount until the test ends.
func (c *cluster) start(t *testing.T, args ...string) *replica {
	t.Helper()
	r := &replica{testserve.Start(t, append([]string{"--webhook-listen", "127.0.0.1:0", "--kubeconfig", c.KubeconfigFor(t, "preroll", "preroll")}, args...)...)}
	r.DrainAtEnd(t)
	return r
}

// register applies the shipped registration with a URL in place of
// the Service, and waits until the API server acts on it.
func (c *cluster) register(t *testing.T, webhookURL string, caBundle []byte) {
	t.Helper()
	clientConfig := map[string]any{"url": webhookURL + "/validate"}
	if caBundle != nil {
		clientConfig["caBundle"] = base64.StdEncoding.EncodeToString(caBundle)
	}
	for _, webhook := range c.registration.Object["webhooks"].([]any) {
		webhook.(map[string]any)["clientConfig"] = clientConfig
	}
	registration := toJSON(t, c.registration)
	c.Apply(t, "", registration)
	t.Cleanup(func() {
		c.Delete(t, "", registration)
		testcluster.Eventually(t, func(t *assert.CollectT) { assert.NoError(t, c.probe()) })
	})
	testcluster.Eventually(t, func(t *assert.CollectT) {
		err := c.probe()
		assert.True(t, apierrors.IsForbidden(err), "got %v", err)
	})
}

// probe is a dry run that preroll denies. The registration fails open, so it
// succeeds exactly when preroll is not heard.
func (c *cluster) probe() error {
	_, err := c.TryApply(testcluster.Write{DryRun: true}, Rollout{Name: "probe", Weight: 200}.YAML())
	return err
}
