package proposal_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

// The state stands for a cluster, which does not show that the key was repeated before.
func TestARepeatedKeyBlocksNoMove(t *testing.T) {
	const repeated = "minReadySeconds: 1, minReadySeconds: 2"
	live := testmanifest.Rollout{Spec: "minReadySeconds: 2"}.YAML()
	with := func(fields string) string { return testmanifest.Rollout{Spec: repeated + fields}.YAML() }
	for name, c := range map[string]struct {
		apply   string
		allowed bool
	}{
		"pause":                {with(", paused: true"), true},
		"restart":              {with(", restartAt: '2020-01-01T00:00:00Z'"), true},
		"scale":                {strings.Replace(with(""), "replicas: 4", "replicas: 6", 1), true},
		"an update":            {testmanifest.Rollout{Spec: repeated}.Next().YAML(), false},
		"a pause and an edit":  {with(", paused: true, revisionHistoryLimit: 3"), false},
		"the move's own field": {strings.Replace(live, "replicas: 4", "replicas: 8, replicas: 0", 1), false},
	} {
		verdict := ruletest.Judge(t, ruletest.Scenario{State: live, Apply: c.apply})
		assert.Len(t, ruletest.Findings(verdict, "key-repeated"), 1, name)
		assert.Equal(t, c.allowed, verdict.Allowed, name)
	}
}

func TestAnEncryptedObjectOfTheChangeIsNotMissing(t *testing.T) {
	encrypted := func(namespace string) string {
		return "{apiVersion: v1, kind: Service, metadata: {name: live, namespace: " + namespace + "}, " +
			"spec: {selector: {app: 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]'}}, " +
			"sops: {mac: 'ENC[AES256_GCM,data:AA==,iv:AA==,tag:AA==,type:str]', version: 3.9.0, lastmodified: '2020-01-01T00:00:00Z'}}"
	}
	rollout := testmanifest.Rollout{Canary: "stableService: live"}.YAML()

	verdict := ruletest.Judge(t, ruletest.Scenario{Apply: ruletest.Join(rollout, encrypted(ruletest.Namespace))})
	assert.True(t, verdict.Allowed, "%v", verdict.Findings)
	assert.Contains(t, fmt.Sprint(verdict.NotChecked), "Service shop/live: SOPS has encrypted a Service")

	verdict = ruletest.Judge(t, ruletest.Scenario{Apply: ruletest.Join(rollout, encrypted("elsewhere"))})
	assert.Contains(t, ruletest.Broken(verdict), "service-missing")
}
