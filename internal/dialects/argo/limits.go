package argo

import (
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const (
	// maxSteps leaves room for a weight, a pause and an analysis at every percent,
	// three times over.
	maxSteps = 1000
	// maxTrials counts the templates of all experiments, each of which is compared
	// with the pod template. It is a baseline and a canary at 50 steps.
	maxTrials = 100
	// maxStrategyEntries is ten for each step, and maxStrategyText 250 bytes.
	maxStrategyEntries = 10_000
	maxStrategyText    = 256 << 10
	// Every name under trafficRouting is looked for among the routes of an object.
	// Large Rollouts name a few dozen.
	maxRoutingEntries = 500
	maxRoutingText    = 64 << 10
)

// limitStrategy empties the parts of a strategy that are past a limit.
func limitStrategy(strategy *v1alpha1.RolloutStrategy) (findings []validation.Finding) {
	if canary := strategy.Canary; canary != nil {
		findings = append(decode.LimitList(&canary.Steps, stepsField, maxSteps),
			decode.LimitSize(&canary.TrafficRouting, canaryField.Child("trafficRouting"), decode.Size{Entries: maxRoutingEntries, Text: maxRoutingText})...)
		trials := 0
		for _, step := range canary.Steps {
			if step.Experiment != nil {
				trials += len(step.Experiment.Templates)
			}
		}
		if trials > maxTrials {
			canary.Steps = nil
			findings = append(findings, decode.Exceeded(stepsField,
				fmt.Sprintf("the experiments have %d templates together, more than the limit of %d", trials, maxTrials), "use fewer experiments"))
		}
	}
	findings = append(findings, decode.LimitSize(strategy, "spec.strategy", decode.Size{Entries: maxStrategyEntries, Text: maxStrategyText})...)
	if len(findings) > 0 {
		// The steps and the router explain each other, so neither is judged alone.
		*strategy = v1alpha1.RolloutStrategy{}
	}
	return findings
}
