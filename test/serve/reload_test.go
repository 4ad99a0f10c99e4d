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

func TestConfigReloadsAndKeepsTheLastGoodValue(t *testing.T) {
	t.Parallel()
	path := configFile(t, "")
	stored := testmanifest.Rollout{Name: "vault", Service: "absent"}.YAML()
	p := start(t, testserve.WithWebhook(t, "--state", state(t, stored), "--config", path)...)
	webhook, invalid := p.Webhook(t), testmanifest.Rollout{Name: "cart", Weight: 150}.YAML()
	assert.False(t, webhook.Admit(t, invalid).Allowed)
	p.Await(t, "/metrics", "preroll_baseline_invalid 1")

	testbinary.WriteFile(t, filepath.Dir(path), "config.yaml", configHeader+`mode: warn
rules: {service-missing: warning}
sources: [{name: team, url: "`+newOrigin(t, rollout(4)).url+`"}]`)
	awaitContent(t, p, "team", rollout(4))
	p.Await(t, "/metrics", "preroll_baseline_invalid 0")

	testbinary.WriteFile(t, filepath.Dir(path), "config.yaml", configHeader+"mode: strikt")
	p.Await(t, "/metrics", `preroll_reload_failed{input="config"} 1`)
	assert.True(t, webhook.Admit(t, invalid).Allowed)
	assert.Equal(t, http.StatusOK, p.Propose(needing("missing")))
	p.Await(t, "/metrics", `preroll_decisions_total{allowed="true",path="admission",result="invalid"} 1`)
	testcluster.Eventually(t, func(t *assert.CollectT) {
		assert.Contains(t, p.Log(), "config.yaml:3: unknown mode")
		assert.Contains(t, p.Log(), "msg=verdict request="+testserve.ReviewID+" path=admission result=invalid allowed=true")
	})
}

func TestPolicyFilesReloadAndKeepTheLastGoodSet(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	testbinary.WriteFile(t, dir, "policy.yaml", capPolicy(100, true))
	p := start(t, "--state", t.TempDir(), "--policy", dir)
	assert.Equal(t, http.StatusOK, p.Propose(rollout(40)))

	testbinary.WriteFile(t, dir, "policy.yaml", capPolicy(20, true))
	p.AwaitProposal(t, rollout(40), http.StatusUnprocessableEntity)

	testbinary.WriteFile(t, dir, "policy.yaml", brokenPolicy)
	p.Await(t, "/metrics", `preroll_reload_failed{input="policy"} 1`)
	assert.Equal(t, http.StatusUnprocessableEntity, p.Propose(rollout(40)))
	assert.Equal(t, http.StatusOK, p.Propose(rollout(4)))
}

func TestUnreadableStateIsStale(t *testing.T) {
	t.Parallel()
	dir := state(t, testmanifest.Service("stable", "cart"))
	p := start(t, "--state", dir)
	testbinary.WriteFile(t, dir, "state.yaml", "kind: Service\napiVersion: [")
	p.Await(t, "/metrics", "preroll_store_stale 1")
	assert.Equal(t, http.StatusOK, p.Propose(needing("stable")))
	testbinary.WriteFile(t, dir, "state.yaml", "{apiVersion: v1, kind: List, items: []}")
	p.AwaitProposal(t, needing("stable"), http.StatusUnprocessableEntity)
}

func TestBadFlagsExitWithACause(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	for want, args := range map[string][]string{
		"there is no cluster to follow":   nil,
		`unknown mode "deny"`:             {"--state", dir, "--mode", "deny"},
		"write NAME=URL":                  {"--state", dir, "--source", "team"},
		"the webhook needs a certificate": {"--state", dir, "--webhook-listen", "127.0.0.1:0"},
		"peekPods":                        {"--state", dir, "--policy", testbinary.WriteFile(t, t.TempDir(), "policy.yaml", brokenPolicy)},
	} {
		result := testbinary.Runner{}.Run(t, testserve.Args(args...)...)
		assert.Equal(t, 2, result.Exit, args)
		assert.Contains(t, result.Stderr, want)
	}
}
