package native

import (
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const pausedField plan.FieldPath = "spec.paused"

var (
	deploymentPaused = &validation.Rule{
		ID: "deployment-paused", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A Deployment that gets a new pod template should not be paused",
		Why:   "The controller starts no pod of that template until the Deployment is resumed, although the sync succeeds.",
	}
	deploymentDowntime = &validation.Rule{
		ID: "deployment-downtime", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "An update of a Deployment should leave a pod that serves",
		Why: "Every old pod stops before a new one is ready, and a new template that fails leaves nothing running. " +
			"A single pod that was already replaced in this way gets only a note in its plan.",
	}
)

func deploymentCourse(d *workload.Deployment, sets replicaSets) course {
	strategy := plan.StrategyRolling
	if d.Strategy.Type == appsv1.RecreateDeploymentStrategyType {
		strategy = plan.StrategyRecreate
	}
	c := newCourse(strategy, d.MinReadySeconds, sets.pods(), sets.available())
	const defaultDeadline = 600
	if deadline := ptr.Deref(d.ProgressDeadlineSeconds, defaultDeadline); deadline != math.MaxInt32 {
		c.DeadlineSeconds = new(int64(deadline))
	}
	return c
}

func fullDeployment(d *workload.Deployment, replicas int64) *plan.Plan {
	sets := replicaSets{{replicas: replicas, available: replicas, stable: true}}
	c := deploymentCourse(d, sets)
	c.roll(sets, replicas, d.Pace(replicas))
	return c.Plan
}

func (r *release) deployment(d *workload.Deployment) pipeline.Prediction {
	sets, pace := r.replicaSets(), d.Pace(r.to)
	c, wanted := deploymentCourse(d, sets), sets.wanted()
	c.Trigger = r.deploymentTrigger(d, sets)
	// Without pods there is nothing to resize, and the wanted ReplicaSet simply grows.
	if before := slices.Clone(sets); d.Paused || r.from != r.to && sets.pods() > 0 {
		if sets.scale(r.to, pace); !slices.Equal(before, sets) {
			c.add(sets.step(scaleAction(r.to)), sets.available())
		}
	}
	waiting := sets.pods() > sets.wanted().replicas || !wanted.wanted
	switch {
	case d.Paused && waiting:
		c.holdAt(plan.Gate{Kind: plan.GateManual, Name: "paused"}, sets.step(""))
		r.warnPaused(c.Plan, wanted)
	case !d.Paused && (waiting || sets.pods() != r.to):
		c.roll(sets, r.to, pace)
		r.checkDowntime(c, pace, sets)
	case len(c.Steps) > 0:
		c.waitFor(r.to-c.StartPods, r.to)
	}
	return pipeline.Prediction{Plan: c.Plan, Held: d.Paused && waiting, Operation: r.deploymentMoves(c, d, wanted)}
}

func (r *release) deploymentTrigger(d *workload.Deployment, sets replicaSets) plan.Trigger {
	switch wanted := sets.wanted(); {
	case d.Paused && len(sets) == 0:
		return plan.TriggerNone
	case d.Paused:
	case len(sets) == 0:
		return plan.TriggerInitial
	case !wanted.wanted, wanted.replicas == 0 && sets.pods() > 0 && r.to > 0:
		return plan.TriggerUpdate
	case !r.templates.Same && wanted.stable && sets.pods() > wanted.replicas:
		return plan.TriggerRollback
	}
	return r.scaleOrNone()
}

func (r *release) deploymentMoves(c course, d *workload.Deployment, wanted replicaSet) pipeline.Operation {
	old := stores.ValueOf[workload.Deployment](r.Old)
	if old == nil || old == d {
		return r.describe(c.Plan, nil, pipeline.OperationEdit)
	}
	var moves pipeline.Operation
	switch {
	case d.Paused && !old.Paused:
		moves = pipeline.OperationPause
	case old.Paused && !d.Paused:
		moves = pipeline.OperationResume
		if !old.Status.Observed && r.templates.Same {
			c.note("the state has no status; if a template came during the pause, its update starts now")
		}
	}
	if !r.templates.Same && wanted.wanted {
		moves |= pipeline.OperationRollback
	}
	return r.describe(c.Plan, podspec.Edits("spec", old.Settings(), d.Settings()), moves)
}

// step gives the sizes of the ReplicaSets as a step's counts.
func (s replicaSets) step(action string) plan.Step {
	step := plan.Step{Action: action}
	for _, rs := range s {
		switch {
		case rs.stable:
			step.StableReplicas += rs.replicas
		case rs.wanted:
			step.CanaryReplicas += rs.replicas
		default:
			step.OtherReplicas += rs.replicas
		}
	}
	return step
}

// roll adds the step that leaves the wanted ReplicaSet alone, with all the replicas.
//
// The controller grows that one while the sum is below replicas plus surge, and shrinks
// the others while more than replicas less unavailable are available. The others never
// grow, so both extremes are reached in its first round.
func (c course) roll(sets replicaSets, replicas int64, pace workload.Pace) {
	wanted := sets.wanted()
	old := sets.pods() - wanted.replicas
	step := plan.Step{Action: replaceAction(c.Trigger), CanaryReplicas: replicas, PeakPods: min(replicas+pace.Surge, old+replicas)}
	if wanted.stable {
		step.StableReplicas, step.CanaryReplicas = replicas, 0
	}
	if old > 0 {
		step.Bottlenecks = swaps(old, 0, wanted.available, replicas, pace.Lowest(replicas))
	}
	if old == 0 && c.Trigger == plan.TriggerScale {
		step.Action = scaleAction(replicas)
	}
	c.add(step, max(pace.Lowest(replicas), wanted.available))
	if old == 0 {
		c.waitFor(replicas-wanted.available, replicas)
	} else {
		c.waitFor(replicas-wanted.available, pace.Surge+pace.Unavailable)
	}
}

func (r *release) warnPaused(p *plan.Plan, wanted replicaSet) {
	if !r.Subject || wanted.replicas > 0 || r.to == 0 {
		return
	}
	consequence := "its pods keep their old template"
	if p.FinalReplicas == 0 {
		consequence = "it gets no pods"
	}
	finding := r.report.Add(deploymentPaused, pausedField, "the Deployment is paused, so %s", consequence).
		Fix("remove paused, or run kubectl rollout resume when the update should start")
	if !r.templates.Same {
		finding.Urgent()
	}
}

func (r *release) checkDowntime(c course, pace workload.Pace, sets replicaSets) {
	if c.Trigger != plan.TriggerUpdate || r.to == 0 || pace.Lowest(r.to) > 0 || sets.available() == 0 {
		return
	}
	// One pod that must never run twice, as on a volume of its own, is a common design.
	old := stores.ValueOf[workload.Deployment](r.Old)
	switch {
	case r.to == 1 && (old == nil || old.Pace(r.from).Lowest(r.from) == 0):
		c.note("the only pod stops before the new one starts")
	case pace.Recreate:
		r.report.Add(deploymentDowntime, "spec.strategy.type", "Recreate stops every pod before the first new one starts, so nothing serves meanwhile").
			Fix("use RollingUpdate, unless two revisions must never run together")
	default:
		r.report.Add(deploymentDowntime, "spec.strategy.rollingUpdate.maxUnavailable",
			"%d of %d pods may be unavailable, so every old pod stops before a new one is ready", pace.Unavailable, r.to).
			Fix("keep maxUnavailable below %d, with a maxSurge of at least 1", r.to)
	}
}
