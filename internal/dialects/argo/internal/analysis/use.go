package analysis

import (
	"math"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// role is the part that an analysis plays. The controller checks each differently.
type role int

const (
	// gate is a step, or an analysis before or after a blue-green promotion.
	gate role = iota
	background
	// trial is an analysis of an experiment. Nothing checks it before it starts.
	trial
)

// unlimited is the lifetime of a run that nothing cuts short.
const unlimited = time.Duration(math.MaxInt64)

// use is one place where a Rollout asks for an analysis run.
type use struct {
	*v1alpha1.RolloutAnalysis
	role  role
	field plan.FieldPath
	// holder is the path of the object with dryRun and analysisRunMetadata.
	holder plan.FieldPath
	// awaited is true if the Rollout goes on only once the run has ended.
	awaited bool
	// lifetime is the least time for which the run is left to measure.
	lifetime time.Duration
	// dormant is true if the run never starts.
	dormant    bool
	experiment *v1alpha1.RolloutExperimentStep
}

// refField is the path of the i-th template's name.
func (u *use) refField(i int) plan.FieldPath {
	if u.role == trial {
		return u.field.Child("templateName")
	}
	return u.field.Child("templates").Index(i).Child("templateName")
}

// usesOf lists the Rollout's analyses. With both strategies set, the controller
// reads blue-green.
func usesOf(ro *v1alpha1.Rollout) (uses []use) {
	addGate := func(analysis *v1alpha1.RolloutAnalysis, field plan.FieldPath) {
		if analysis != nil {
			uses = append(uses, use{RolloutAnalysis: analysis, field: field, holder: field, awaited: true, lifetime: unlimited})
		}
	}
	if blueGreen := ro.Spec.Strategy.BlueGreen; blueGreen != nil {
		addGate(blueGreen.PrePromotionAnalysis, "spec.strategy.blueGreen.prePromotionAnalysis")
		addGate(blueGreen.PostPromotionAnalysis, "spec.strategy.blueGreen.postPromotionAnalysis")
		return uses
	}
	canary := ro.Spec.Strategy.Canary
	if canary == nil {
		return nil
	}
	for i := range canary.Steps {
		if step := &canary.Steps[i]; step.Analysis != nil {
			addGate(step.Analysis, plan.FieldPath("spec.strategy.canary.steps").Index(i).Child("analysis"))
		} else if step.Experiment != nil {
			uses = append(uses, experimentUses(step.Experiment, plan.FieldPath("spec.strategy.canary.steps").Index(i).Child("experiment"))...)
		}
	}
	if canary.Analysis != nil {
		uses = append(uses, backgroundUse(canary))
	}
	return uses
}

func experimentUses(experiment *v1alpha1.RolloutExperimentStep, field plan.FieldPath) (uses []use) {
	lifetime, err := experiment.Duration.Duration()
	if err != nil {
		lifetime = unlimited
	}
	for i, analysis := range experiment.Analyses {
		u := use{
			RolloutAnalysis: &v1alpha1.RolloutAnalysis{
				Templates: []v1alpha1.AnalysisTemplateRef{{TemplateName: analysis.TemplateName, ClusterScope: analysis.ClusterScope}},
				Args:      analysis.Args, DryRun: experiment.DryRun, AnalysisRunMetadata: &experiment.AnalysisRunMetadata,
			},
			role: trial, field: field.Child("analyses").Index(i), holder: field,
			awaited: analysis.RequiredForCompletion, lifetime: lifetime, experiment: experiment,
		}
		if u.awaited {
			u.lifetime = unlimited
		}
		uses = append(uses, u)
	}
	return uses
}

func backgroundUse(canary *v1alpha1.CanaryStrategy) use {
	const field plan.FieldPath = "spec.strategy.canary.analysis"
	u := use{RolloutAnalysis: &canary.Analysis.RolloutAnalysis, role: background, field: field, holder: field}
	// The index one past the last step is reached too, just before promotion.
	start := canary.Analysis.StartingStep
	u.dormant = start != nil && len(canary.Steps) > 0 && int(*start) > len(canary.Steps)
	steps := watchedSteps(canary)
	if u.lifetime = steps.paused; steps.manual || steps.measured {
		u.lifetime = unlimited
	}
	return u
}

// backgroundSteps describes the steps beside which the background analysis runs.
type backgroundSteps struct {
	// paused is the sum of the timed pauses.
	paused time.Duration
	// manual is true if a step waits for a person, and measured if one waits for an
	// analysis or an experiment.
	manual, measured bool
}

func watchedSteps(canary *v1alpha1.CanaryStrategy) (w backgroundSteps) {
	var seconds int64
	for i, step := range canary.Steps {
		switch start := canary.Analysis.StartingStep; {
		case start != nil && i < int(*start):
		case step.Pause != nil && step.Pause.Duration != nil:
			seconds += int64(max(step.Pause.DurationSeconds(), 0))
		case step.Pause != nil:
			w.manual = true
		case step.Analysis != nil, step.Experiment != nil:
			w.measured = true
		}
	}
	w.paused = time.Duration(min(seconds, math.MaxInt32)) * time.Second
	return w
}
