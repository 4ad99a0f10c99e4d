package argo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func TestEverySpellingOfASurgeIsReadAlike(t *testing.T) {
	judge := func(canary string) ([]string, int64) {
		web := testmanifest.Rollout{Replicas: 8, Service: "a", Canary: "canaryService: b, " + canary}
		verdict := ruletest.Judge(t, ruletest.Scenario{State: web.YAML() + testmanifest.Service("a", "web") + testmanifest.Service("b", "web"), Apply: web.Next().YAML()})
		return ruletest.Broken(verdict), verdict.Plans[0].PeakPods
	}
	for _, quarter := range []string{"2", "'25%'", "'25%%'", "'25'", "'%25'"} {
		rules, peak := judge("maxUnavailable: 1, maxSurge: " + quarter)
		assert.Empty(t, rules, quarter)
		assert.EqualValues(t, 10, peak, quarter)

		rules, _ = judge("trafficRouting: {smi: {}}, maxSurge: " + quarter)
		assert.Equal(t, []string{"max-surge-ignored"}, rules, quarter)
	}
	// The controller's validation is stricter than its scaling, and takes this one for 0.
	rules, _ := judge("maxUnavailable: 0, maxSurge: '25%%'")
	assert.Equal(t, []string{"surge-invalid"}, rules)
}
