package native

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

func daemonSetStrategy(d *workload.DaemonSet) plan.Strategy {
	if d.UpdateStrategy.Type == appsv1.OnDeleteDaemonSetStrategyType {
		return plan.StrategyOnDelete
	}
	return plan.StrategyRolling
}

// fullDaemonSet has no counts, since only the status says on how many nodes it runs.
func fullDaemonSet(d *workload.DaemonSet) *plan.Plan {
	return &plan.Plan{Strategy: daemonSetStrategy(d), Trigger: plan.TriggerUpdate, Unsized: true}
}

func (r *release) daemonSet(d *workload.DaemonSet) pipeline.Prediction {
	old, status := stores.ValueOf[workload.DaemonSet](r.Old), r.status()
	nodes := r.from
	c := newCourse(daemonSetStrategy(d), d.MinReadySeconds, nodes, min(int64(max(status.Available, 0)), nodes))
	c.Unsized = !status.Observed
	outdated := nodes
	if r.templates.Same {
		outdated = max(nodes-int64(max(status.Updated, 0)), 0)
	}
	held := c.Strategy == plan.StrategyOnDelete && !r.creates() && (outdated > 0 || !r.templates.Same)
	switch {
	case r.creates():
		c.Trigger = plan.TriggerInitial
	case held, r.templates.Same && (outdated == 0 || daemonSetStrategy(old) != plan.StrategyOnDelete):
		c.Trigger = plan.TriggerNone
	}

	switch pace := d.Pace(nodes); {
	case outdated == 0:
	case held:
		c.holdAt(onDelete, plan.Step{StableReplicas: outdated, CanaryReplicas: nodes - outdated})
	default:
		step := plan.Step{Action: replaceAction(c.Trigger), CanaryReplicas: nodes, PeakPods: nodes + min(pace.Surge, outdated)}
		lowest := nodes - min(pace.Unavailable, outdated)
		step.Bottlenecks = swaps(outdated, 0, nodes-outdated, nodes, lowest)
		c.add(step, lowest)
		c.waitFor(outdated, pace.Surge+pace.Unavailable)
	}
	if held {
		c.note(onDeleteNote)
	}
	if !c.Unsized && !r.templates.Same && !sameNodes(&old.Template.Spec, &d.Template.Spec) {
		c.note("the change may move the DaemonSet to other nodes; the plan is for the %d that it runs on now", nodes)
	}

	var settings []plan.Edit
	var moves pipeline.Operation
	if old != nil && old != d {
		settings = podspec.Edits("spec", old.Settings(), d.Settings())
		if !r.templates.Same && workload.RevisionWith(r.Before, r.New.Key, &d.Template) != nil {
			moves = pipeline.OperationRollback
		}
	}
	return pipeline.Prediction{Plan: c.Plan, Held: held, Operation: r.describe(c.Plan, settings, moves)}
}

// sameNodes reports whether two specs are alike in all that the controller picks nodes by.
func sameNodes(a, b *corev1.PodSpec) bool {
	placement := func(spec *corev1.PodSpec) corev1.PodSpec {
		return corev1.PodSpec{NodeName: spec.NodeName, NodeSelector: spec.NodeSelector, Affinity: spec.Affinity, Tolerations: spec.Tolerations}
	}
	return equality.Semantic.DeepEqual(placement(a), placement(b))
}
