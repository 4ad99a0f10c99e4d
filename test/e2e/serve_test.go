package e2e

import (
	"encoding/base64"
	"io"
	"net/http"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// replica is a running `preroll serve`.
type replica struct {
	*testserve.Process
	api, webhook string // URLs
}

// serve runs a replica with a certificate from files, and registers it.
func (c *cluster) serve(t *testing.T, args ...string) *replica {
	t.Helper()
	dir := t.TempDir()
	authority := testserve.WriteCertificate(t, dir)
	r := c.start(t, append(args, "--tls-dir", dir)...)
	c.register(t, r, authority)
	return r
}

// start runs a replica as the shipped ServiceAccount until the test ends.
func (c *cluster) start(t *testing.T, args ...string) *replica {
	t.Helper()
	args = slices.Concat([]string{"serve", "--listen", "127.0.0.1:0", "--webhook-listen", "127.0.0.1:0",
		"--kubeconfig", c.KubeconfigFor(t, "preroll", "preroll")}, args)
	p := testserve.Start(t, exec.Command(testbinary.Path(t), args...))
	p.DrainAtEnd(t)
	r := &replica{Process: p, api: p.URL(t, "api"), webhook: p.URL(t, "webhook")}
	testcluster.Eventually(t, func(t *assert.CollectT) { r.get(t, "/readyz") })
	return r
}

func (r *replica) get(t require.TestingT, path string) string {
	response, err := http.Get(r.api + path)
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, http.StatusOK, response.StatusCode, string(body))
	return string(body)
}

// register applies the shipped registration with the replica's URL in place of
// the Service, and waits until the API server acts on it.
func (c *cluster) register(t *testing.T, r *replica, caBundle []byte) {
	t.Helper()
	clientConfig := map[string]any{"url": r.webhook + "/validate"}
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
