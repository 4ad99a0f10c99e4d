package capacity_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Four stable pods of 1 CPU run beside two of an experiment, and the new template asks for 3.
func TestAnExperimentsPodsCostWhatTheirOwnTemplateAsks(t *testing.T) {
	for specRef, needed := range map[string]int{"stable": 4 + 2*1, "canary": 4 + 2*3} {
		steps := "steps: [{experiment: {duration: 1m, templates: [{name: a, replicas: 2, specRef: " + specRef + "}]}}]"
		stallsAtTheExperiment := func(hard int) bool {
			verdict := ruletest.Judge(t, ruletest.Scenario{
				State: ruletest.Join(rollout{Container: oneCPU, Canary: steps}.YAML(), quota(fmt.Sprint(hard), "4")),
				Apply: rollout{Container: "resources: {requests: {cpu: 3}}", Canary: steps}.YAML(),
			})
			return slices.ContainsFunc(ruletest.Findings(verdict, "quota-exceeded"), func(f validation.Finding) bool {
				return f.Field == "spec.strategy.canary.steps[0]"
			})
		}
		assert.True(t, stallsAtTheExperiment(needed-1), specRef)
		assert.False(t, stallsAtTheExperiment(needed), specRef)
	}
}
