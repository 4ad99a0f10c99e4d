// Package e2e runs the built binary against a real API server, under the RBAC
// and the registration in deploy/. The tests share the API server and run one
// after another, since there is one registration.
package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

var shared testcluster.Shared

func TestMain(m *testing.M) {
	code := m.Run()
	shared.Stop()
	os.Exit(code)
}

// cluster is the API server with all of deploy/ applied but the registration.
// There is no kubelet, so the Deployment starts nothing.
type cluster struct {
	*testcluster.Cluster
	registration *unstructured.Unstructured
}

func install(t *testing.T) *cluster {
	t.Helper()
	c := &cluster{Cluster: shared.Get(t)}
	manifests, err := os.ReadFile(filepath.Join(testbinary.Root(t), "deploy", "preroll.yaml"))
	require.NoError(t, err)
	objects, err := testcluster.Parse(string(manifests))
	require.NoError(t, err)
	for _, object := range objects {
		if object.GetKind() == "ValidatingWebhookConfiguration" {
			c.registration = object
		} else {
			c.Apply(t, "", toJSON(t, object))
		}
	}
	require.NotNil(t, c.registration)
	return c
}

func (c *cluster) namespaceIn(t *testing.T, mode string) string {
	t.Helper()
	return c.Namespace(t, map[string]string{"preroll.dev/mode": mode})
}

// store writes as the rollout controller, which the webhook lets do anything.
func (c *cluster) store(t *testing.T, namespace, manifests string) {
	t.Helper()
	_, err := c.TryApply(testcluster.Write{Namespace: namespace, User: "system:serviceaccount:argo-rollouts:argo-rollouts"}, manifests)
	require.NoError(t, err)
}

func (c *cluster) mustRun(t *testing.T, program, stdin string, args ...string) string {
	t.Helper()
	out, err := c.Run(t, program, stdin, args...)
	require.NoError(t, err, out)
	return out
}

func toJSON(t *testing.T, object *unstructured.Unstructured) string {
	t.Helper()
	document, err := object.MarshalJSON()
	require.NoError(t, err)
	return string(document)
}
