package planner

import (
	"fmt"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/kinds/autoscaler"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// counts is the replica count on both sides of a change, once an autoscaler has had its say.
type counts struct {
	running, replicas int64
	autoscaler        *autoscaler.Autoscaler
}

func countsOf(old, ro *v1alpha1.Rollout, change *pipeline.Change) counts {
	c := counts{replicas: replicasOf(ro), autoscaler: autoscaler.Of(change.After, change.New.Key)}
	if old != nil {
		c.running = replicasOf(old)
		// A plain manifest does not say where its autoscaler has taken it; a live object does.
		if !hasStatus(old) {
			if a := autoscaler.Of(change.Before, change.Old.Key); a != nil {
				c.running = a.Count(old.Spec.Replicas, 0)
			}
		}
	}
	if c.autoscaler != nil {
		c.replicas = c.autoscaler.Count(ro.Spec.Replicas, c.running)
	}
	return c
}

// explainCount notes an autoscaler, and the dip or the rise before it undoes the manifest's count.
func (h *history) explainCount(p *plan.Plan) {
	a := h.autoscaler
	if a == nil {
		return
	}
	p.Notes = append(p.Notes, fmt.Sprintf("Planned at %d replicas; %s moves that between %d and %d.", h.replicas, a.Key, a.Min, a.Max))
	if written := replicasOf(h.ro); h.old != nil && written < replicasOf(h.old) {
		p.LowestPods = min(p.LowestPods, written)
	} else if h.old == nil || written > replicasOf(h.old) {
		p.PeakPods = max(p.PeakPods, written)
	}
}
