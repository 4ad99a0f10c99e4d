package routing_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func TestTheNameOfTheCanaryMappingIsNotTakenToBeFree(t *testing.T) {
	rollout := testmanifest.Rollout{Canary: "stableService: stable, canaryService: canary, trafficRouting: {ambassador: {mappings: [web]}}"}
	mapping := ruletest.Object("getambassador.io/v3alpha1", "Mapping", "web", "spec: {prefix: /, service: stable}")
	verdict := ruletest.Judge(t, ruletest.Scenario{Offline: true, Apply: ruletest.Join(rollout.YAML(), mapping)})
	assert.Contains(t, fmt.Sprint(verdict.NotChecked), "Mapping shop/web-canary")
}
