package serve

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestAServerWithoutASourcesPoliciesSaysSo(t *testing.T) {
	t.Parallel()
	o := newOrigin(t, "")
	o.handle(http.NotFound)
	p := testserve.StartUnready(t, eager(testserve.WithWebhook(t, "--state", state(t, testmanifest.Service("spare", "other")), "--source", "platform="+o.url, "--config", configFile(t, "rules: {careful/cup: warning}"))...)...)
	webhook := p.Webhook(t)
	awaitSource(t, p, "platform", source.StateUnreachable, "404")
	assert.Contains(t, p.Get("/readyz"), "the policies of the source platform may be missing: it is unreachable")
	assert.Equal(t, http.StatusServiceUnavailable, p.Propose(rollout(40)))
	assert.Contains(t, strings.Join(webhook.Admit(t, rollout(40)).Warnings, "\n"), "not checked: the policies of the source platform")
	assert.False(t, webhook.Admit(t, testmanifest.Rollout{Weight: 150}.YAML()).Allowed, "the other rules hold")

	o.serve(capPolicy(20, true) + rollout(4))
	p.Await(t, "/readyz", "ok")
	assert.Empty(t, awaitSource(t, p, "platform", source.StateAccepted, "").LastVerdict.Verdict.NotChecked)
	assert.False(t, webhook.Admit(t, rollout(40)).Allowed)
	assert.Empty(t, webhook.Admit(t, rollout(4)).Warnings)
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Contains(t, p.Log(), "sets a severity for careful/cup") })

	o.handle(func(w http.ResponseWriter, _ *http.Request) {
		if connection, _, err := http.NewResponseController(w).Hijack(); err == nil {
			_, _ = io.WriteString(connection, "HTTP/1.0 200 OK\r\n\r\n"+strings.TrimSuffix(capPolicy(20, true), "\n"))
			_ = connection.Close()
		}
	})
	awaitSource(t, p, "platform", source.StateUnreachable, "may be cut")
}

func TestASourcesSecretsReachNoTokenAndNoDisk(t *testing.T) {
	t.Parallel()
	token, dataDir := strings.Repeat("a", 64), t.TempDir()
	content := testmanifest.Rollout{Container: "env: [{name: A, value: hunter2}]"}.YAML() +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}\n"
	p := start(t, "--state", t.TempDir(), "--source", "team="+newOrigin(t, content).url+"?sig=hunter2", "--data-dir", dataDir,
		"--token-file", testbinary.WriteFile(t, t.TempDir(), "tokens", token+" default\n"))
	caller := p.As(token)
	code, refusal := caller.Send(http.MethodGet, "/sources/team/content", nil)
	assert.Equal(t, http.StatusForbidden, code)
	masked := caller.Get("/sources/team/content?masked=true")
	assert.Contains(t, masked, `"password":"***"`)
	stored, err := os.ReadFile(filepath.Join(dataDir, "sources", "team.accepted"))
	require.NoError(t, err)
	assert.NotContains(t, refusal+masked+string(stored)+caller.Get("/sources")+p.Log(), "hunter2")
}

func TestANeighbourCannotHoldASourceBack(t *testing.T) {
	t.Parallel()
	inShop := func(route string) string {
		return strings.Replace(testmanifest.VirtualService(route), "{name: edge}", "{name: edge, namespace: shop}", 1)
	}
	o := newOrigin(t, inShop("main"))
	p := start(t, "--state", state(t, inShop("main")+testmanifest.Routed("cart", "edge.shop")), "--source", "shop="+o.url)
	o.serve(inShop("renamed"))
	awaitContent(t, p, "shop", inShop("renamed"))
	assert.Contains(t, p.Get("/sources"), "the source has no manifest in this namespace")
}

func TestAnEmptiedPolicyFileDropsNothingButARemovedOneDoes(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	path := testbinary.WriteFile(t, dir, "policy.yaml", capPolicy(20, true))
	p := start(t, "--state", t.TempDir(), "--policy", dir)
	require.NoError(t, os.Truncate(path, 0))
	p.Await(t, "/metrics", `preroll_reload_failed{input="policy"} 1`)
	assert.Equal(t, http.StatusUnprocessableEntity, p.Propose(rollout(40)))

	require.NoError(t, os.Remove(path))
	p.AwaitProposal(t, rollout(40), http.StatusOK)
}
