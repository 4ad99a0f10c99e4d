package testcluster_test

import (
	"testing"

	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

// Other tests prove something about rights and restarts only if this holds.
func TestRBACHoldsAcrossARestart(t *testing.T) {
	c := testcluster.Start(t)
	ns := c.Namespace(t, nil)
	c.Apply(t, ns, "---\n# empty\n---\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: nobody}}")
	nobody := kubernetes.NewForConfigOrDie(c.ConfigFor(t, ns, "nobody"))

	c.StopAPIServer(t)
	c.StartAPIServer(t)

	_, err := nobody.CoreV1().Services(ns).List(t.Context(), metav1.ListOptions{})
	require.True(t, apierrors.IsForbidden(err), "got %v", err)
	out, err := c.Run(t, testcluster.Kubectl, "", "get", "serviceaccounts", "-n", ns)
	require.NoError(t, err, out)
	require.Contains(t, out, "nobody")
}
