package serve

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestTokenFileOverTLS(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	tokens := testbinary.WriteFile(t, dir, "tokens", "hunter2 default\n")
	p := start(t, testserve.WithWebhook(t, "--state", t.TempDir(), "--token-file", tokens, "--api-tls")...)
	testbinary.WriteFile(t, dir, "cart.yaml", rollout(4))
	runner := testbinary.Runner{Dir: dir}
	args := []string{"check", "-f", "cart.yaml", "--server", p.URL, "--server-ca-file", filepath.Join(testserve.TLSDir(t), "tls.crt")}

	result := runner.Run(t, args...)
	assert.Equal(t, 2, result.Exit)
	assert.Contains(t, result.Output(), "401")
	args = append(args, "--server-token-file", testbinary.WriteFile(t, dir, "token", "hunter2\n"))
	result = runner.Run(t, args...)
	assert.Zero(t, result.Exit, result.Output())
	result = runner.Run(t, append(args, "-n", "bank")...)
	assert.Equal(t, 2, result.Exit)
	assert.Contains(t, result.Output(), "the namespace bank")

	testbinary.WriteFile(t, dir, "tokens", "# revoked\n")
	p.As("hunter2").AwaitProposal(t, rollout(4), http.StatusUnauthorized)
	assert.NotContains(t, p.Log(), "hunter2")
}

func TestKubernetesTokens(t *testing.T) {
	cluster := testcluster.Start(t)
	cluster.InstallArgo(t)
	shop, bank := cluster.Namespace(t, nil), cluster.Namespace(t, nil)
	cluster.Apply(t, shop, testmanifest.Service("stable", "cart")+`---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: ci}}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: caller}, rules: [{apiGroups: [preroll.dev], resources: [plans], verbs: [get]}]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: caller}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: caller}
subjects: [{kind: ServiceAccount, name: ci, namespace: `+shop+`}]
`)
	p := start(t, "--kubeconfig", cluster.Kubeconfig, "--config", configFile(t, "api: {authenticateLoopback: true}"))
	token := cluster.Token(t, shop, "ci", "preroll")
	propose := func(token, namespace, manifests string) int {
		status, _ := p.As(token).Post("/proposals?namespace="+namespace, manifests)
		return status
	}

	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, http.StatusOK, propose(token, shop, needing("stable"))) })
	assert.Equal(t, http.StatusUnprocessableEntity, propose(token, shop, needing("missing")))
	assert.Equal(t, http.StatusForbidden, propose(token, bank, rollout(4)))
	assert.Contains(t, p.As(token).Get("/baseline"), "the whole cluster")
	assert.Contains(t, p.As(token).Get("/baseline?namespace="+shop), `"files"`)
	for name, other := range map[string]string{"none": "", "made up": "hunter2", "for the API server": cluster.Token(t, shop, "ci")} {
		assert.Equal(t, http.StatusUnauthorized, propose(other, shop, rollout(4)), name)
	}
	assert.NotContains(t, p.Log(), token)

	cluster.StopAPIServer(t)
	assert.Equal(t, http.StatusServiceUnavailable, propose("never-seen", shop, rollout(4)))
	p.Await(t, "/metrics", "preroll_store_stale 1")
}
