package serve

import (
	"net/http"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func TestConfigReloadsAndKeepsTheLastGoodValue(t *testing.T) {
	t.Parallel()
	path := configFile(t, "")
	stored := testmanifest.Rollout{Name: "vault", Service: "absent"}.YAML()
	p := start(t, withWebhook(t, "--state", state(t, stored), "--config", path)...)
	webhook, invalid := newClient(t, p.URL(t, "webhook")), testmanifest.Rollout{Name: "cart", Weight: 150}.YAML()
	assert.False(t, webhook.admit(invalid).Allowed)
	p.await("/metrics", "preroll_baseline_invalid 1")

	write(t, filepath.Dir(path), "config.yaml", configHeader+`mode: warn
rules: {service-missing: warning}
sources: [{name: team, url: "`+newOrigin(t, rollout(4)).url+`"}]`)
	p.awaitContent("team", rollout(4))
	p.await("/metrics", "preroll_baseline_invalid 0")

	write(t, filepath.Dir(path), "config.yaml", configHeader+"mode: strikt")
	p.await("/metrics", `preroll_reload_failed{input="config"} 1`)
	assert.True(t, webhook.admit(invalid).Allowed)
	assert.Equal(t, http.StatusOK, p.propose(needing("missing")))
	p.await("/metrics", `preroll_decisions_total{allowed="true",path="admission",result="invalid"} 1`)
	testcluster.Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, p.Log(), "config.yaml:3: unknown mode")
		assert.Contains(t, p.Log(), "msg=verdict request=review-1 path=admission result=invalid allowed=true")
	})
}

func TestPolicyFilesReloadAndKeepTheLastGoodSet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "policy.yaml", capPolicy(100, true))
	p := start(t, "--state", t.TempDir(), "--policy", dir)
	assert.Equal(t, http.StatusOK, p.propose(rollout(40)))

	write(t, dir, "policy.yaml", capPolicy(20, true))
	p.awaitProposal(rollout(40), http.StatusUnprocessableEntity)

	write(t, dir, "policy.yaml", brokenPolicy)
	p.await("/metrics", `preroll_reload_failed{input="policy"} 1`)
	assert.Equal(t, http.StatusUnprocessableEntity, p.propose(rollout(40)))
	assert.Equal(t, http.StatusOK, p.propose(rollout(4)))
}

func TestUnreadableStateIsStale(t *testing.T) {
	t.Parallel()
	dir := state(t, testmanifest.Service("stable", "cart"))
	p := start(t, "--state", dir)
	write(t, dir, "state.yaml", "kind: Service\napiVersion: [")
	p.await("/metrics", "preroll_store_stale 1")
	assert.Equal(t, http.StatusOK, p.propose(needing("stable")))
	write(t, dir, "state.yaml", "")
	p.awaitProposal(needing("stable"), http.StatusUnprocessableEntity)
}

func TestBadFlagsExitWithACause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"there is no cluster to follow":   nil,
		`unknown mode "deny"`:             {"--state", dir, "--mode", "deny"},
		"write NAME=URL":                  {"--state", dir, "--source", "team"},
		"the webhook needs a certificate": {"--state", dir, "--webhook-listen", "127.0.0.1:0"},
		"peekPods":                        {"--state", dir, "--policy", write(t, t.TempDir(), "policy.yaml", brokenPolicy)},
	} {
		c := command(t, testbinary.Path(t), serveArgs(args...)...)
		output, _ := c.CombinedOutput() // The exit code is checked.
		assert.Equal(t, 2, c.ProcessState.ExitCode(), args)
		assert.Contains(t, string(output), want)
	}
}
