// Package argo is the dialect for Argo Rollouts. It models the controller: what its
// CRDs refuse, what it marks InvalidSpec, and what it accepts and then
// never finishes.
//
// This package judges the spec, its Services and its workloadRef. Subpackages
// judge analyses and traffic routers, and work out the plan. Package release says
// what differs between versions and installations.
package argo

import (
	"slices"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/analysis"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/crd"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/migration"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/planner"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/release"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/routing"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Dialect is the pipeline.Dialect for Argo Rollouts.
type Dialect struct{}

// New returns the dialect.
func New() Dialect { return Dialect{} }

// Kinds lists the Rollout and everything that it can refer to.
func (d Dialect) Kinds() []*stores.Kind {
	return slices.Concat(
		[]*stores.Kind{Rollouts, core.Services, workload.Deployments, workload.ReplicaSets, podTemplates},
		d.StandaloneKinds(),
		routing.Kinds(),
	)
}

// Rules lists the rules of this package and its subpackages.
func (Dialect) Rules() []*validation.Rule {
	return slices.Concat(
		ownRules(),
		[]*validation.Rule{core.ServiceLosesPods},
		crd.Rules(),
		release.Rules(),
		analysis.Rules(),
		routing.Rules(),
		migration.Rules(),
		planner.Rules(),
	)
}

// Render judges a Rollout and what it refers to, and plans a full update.
func (Dialect) Render(rollout *stores.Object, view *stores.Snapshot, report *pipeline.Report) pipeline.Rendering {
	ro := resolve(rollout, view)
	if stores.ValueOf[storedRollout](rollout).proposed {
		ro.controller.CheckFields(rollout, rollout.Spec(), "spec", view, report)
	}
	checkWorkloadRef(rolloutOf(rollout), ro, view, report)
	report.Later(func() {
		checkSpec(ro.Rollout, report)
		checkPods(ro, report)
	})
	rendering := pipeline.Rendering{Workload: describe(ro)}
	unread := ro.Spec.Strategy == v1alpha1.RolloutStrategy{} && len(decode.PastLimit(rollout.Findings)) > 0
	if unread || !checkStrategy(ro, rollout, report) {
		return rendering
	}
	checkServices(ro, view, report)
	checkExperimentServices(ro, view, report)
	rendering.Criteria = analysis.Validate(ro.Rollout, ro.controller, view, report)
	report.Later(func() { routing.Validate(ro.Rollout, ro.controller, view, report) })

	if rendering.Plan = planner.Full(ro.Rollout, ro.controller.Behaviour); rendering.Plan != nil {
		rendering.Plan.Routers = routing.Routers(ro.Rollout)
		rendering.Plan.Writes = slices.Concat(writes(ro), routing.Writes(ro.Rollout, ro.controller, view))
		// A new Ingress leaves the file of a broken Rollout alone, and so is not denied for it.
		rendering.Plan.StableOnly = entersThroughStable(ro.Rollout, rendering.Plan, view) && !report.HasErrors()
	}
	return rendering
}

// Predict judges the move from the old Rollout to the new one.
func (Dialect) Predict(change *pipeline.Change, report *pipeline.Report) pipeline.Prediction {
	old, ro := resolve(change.Old, change.Before), resolve(change.New, change.After)
	if ro.Rollout != nil {
		ro.controller.CheckWatched(change.New, change.After, report)
		checkReplicaSetRef(ro, change.After, report)
		checkClaims(ro, change, report)
		checkPinned(old, ro, change, report)
	}
	if old.Rollout != nil && ro.Rollout != nil {
		checkSelectorKept(rolloutOf(change.Old), rolloutOf(change.New), ro.controller, report)
		checkRunningPods(old, ro, change, report)
	}
	checkLeftPinned(old, ro, change, report)
	migration.Inspect(old.Rollout, ro.Rollout, change, report)
	prediction := planner.Predict(old.Rollout, ro.Rollout, change, report)
	if prediction.Plan != nil && change.Rendering.Plan != nil {
		prediction.Plan.Routers, prediction.Plan.Writes = change.Rendering.Plan.Routers, change.Rendering.Plan.Writes
		prediction.Plan.StableOnly = change.Rendering.Plan.StableOnly
	}
	routing.Predict(old.Rollout, ro.Rollout, change, prediction.Plan, report)
	return prediction
}

// writes lists the user's objects, other than a router's, that the controller edits.
func writes(ro resolved) (all []plan.Write) {
	for _, service := range servicesOf(ro.Rollout) {
		all = append(all, plan.Write{
			Object: plan.ObjectRef{APIVersion: "v1", Kind: "Service", Namespace: ro.Namespace, Name: service.Name},
			Field:  "spec.selector",
		})
	}
	if ref := ro.Spec.WorkloadRef; ref != nil && ref.Kind == kindDeployment && migration.ScalesDown(ro.Rollout) {
		all = append(all, plan.Write{
			Object: plan.ObjectRef{APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: ro.Namespace, Name: ref.Name},
			Field:  "spec.replicas",
		})
	}
	return all
}

func describe(ro resolved) *pipeline.Workload {
	if !ro.known {
		return nil
	}
	workload := &pipeline.Workload{
		Template: &ro.Spec.Template, TemplateIn: ro.templateIn, TemplateField: ro.templateField,
		ReplicasField: "spec.replicas", Replicas: ro.Spec.Replicas,
		Services: servicesOf(ro.Rollout), MaxUnavailable: planner.MaxUnavailable(ro.Rollout),
		DeadlineAborts: ro.Spec.ProgressDeadlineAbort, AvoidsStableField: requiredAntiAffinity(&ro.Spec.Strategy),
	}
	if ro.Spec.Strategy.Canary != nil {
		workload.StepsField, workload.Experiments = stepsField, experimentsOf(ro.Spec.Strategy.Canary)
	}
	for _, added := range ephemeralOf(ro.Rollout) {
		if workload.RoleLabels == nil {
			workload.RoleLabels = map[plan.PodRole]map[string]string{}
		}
		role := plan.RoleCanary
		if added.stable {
			role = plan.RoleStable
		}
		workload.RoleLabels[role] = added.Labels
	}
	if at := ro.Spec.RestartAt; at != nil {
		workload.RestartField, workload.RestartAt = "spec.restartAt", at.UTC().Format(time.RFC3339)
	}
	return workload
}

// requiredAntiAffinity returns the path of that setting, if the strategy has it.
func requiredAntiAffinity(strategy *v1alpha1.RolloutStrategy) plan.FieldPath {
	var anti *v1alpha1.AntiAffinity
	at := canaryField
	if strategy.BlueGreen != nil {
		anti, at = strategy.BlueGreen.AntiAffinity, blueGreenField
	} else if strategy.Canary != nil {
		anti = strategy.Canary.AntiAffinity
	}
	if anti == nil || anti.RequiredDuringSchedulingIgnoredDuringExecution == nil {
		return ""
	}
	return at.Child("antiAffinity.requiredDuringSchedulingIgnoredDuringExecution")
}

// refuses is what the controller does about a fault that its validation finds.
const refuses = "so the controller marks the Rollout InvalidSpec"

func ownRules() []*validation.Rule {
	return []*validation.Rule{
		nameTooLong, countNegative, deadlineTooShort, selectorInvalid, selectorMismatch, selectorChanged, podInvalid, podMetadataInvalid,
		strategyInvalid, antiAffinityInvalid, revisionLimitTooHigh, surgeInvalid, routerRequired, dynamicScaleDelayed,
		stepInvalid, weightOutOfRange, pauseInvalid, thresholdUnreachable,
		experimentInvalid, experimentEndless, experimentServiceTaken,
		core.ServiceMissing, serviceNameInvalid, serviceMismatch, serviceClaimed, serviceDropsPods, servicePinned,
		workloadInvalid, workloadMissing,
	}
}
