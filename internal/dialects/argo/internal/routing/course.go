package routing

import (
	"iter"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/pkg/validation"
)

var canaryWithoutPods = &validation.Rule{
	ID: "canary-without-pods", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
	Title: "The canary should have pods while a weight, header route or mirror points at it",
	Why:   "With no canary pod the controller holds the weight at 0 and removes its header and mirror routes, and it does not put them back.",
}

// stepState is the state of routing once a step has been applied.
type stepState struct {
	index int
	step  *v1alpha1.CanaryStep
	// weight is that of the latest setWeight.
	weight  int32
	hasPods bool
	// routes are the header and mirror routes in place. If the canary has no pods,
	// they are about to be removed.
	routes []managedRoute
}

type managedRoute struct {
	name   string
	mirror bool
}

// stepStates goes through the steps of a full update. A moment is valid only until
// the next.
func (r *rollout) stepStates() iter.Seq[*stepState] {
	return func(yield func(*stepState) bool) {
		var m stepState
		var scale *v1alpha1.SetCanaryScale
		for i := range r.canary.Steps {
			m.index, m.step = i, &r.canary.Steps[i]
			if m.step.SetWeight != nil {
				m.weight = *m.step.SetWeight
			}
			if m.step.SetCanaryScale != nil {
				scale = m.step.SetCanaryScale
			}
			if route := m.step.SetHeaderRoute; route != nil {
				m.set(managedRoute{name: route.Name}, len(route.Match) > 0)
			}
			if route := m.step.SetMirrorRoute; route != nil {
				m.set(managedRoute{name: route.Name, mirror: true}, len(route.Match) > 0)
			}
			m.hasPods = hasPods(scale, m.weight)
			if !yield(&m) {
				return
			}
			if !m.hasPods {
				m.routes = nil
			}
		}
	}
}

func (m *stepState) set(route managedRoute, present bool) {
	m.routes = slices.DeleteFunc(m.routes, func(other managedRoute) bool { return other.name == route.name })
	if present {
		m.routes = append(m.routes, route)
	}
}

// hasPods needs no arithmetic: any weight above 0 rounds up to a pod.
func hasPods(scale *v1alpha1.SetCanaryScale, weight int32) bool {
	switch {
	case scale == nil || scale.MatchTrafficWeight:
	case scale.Replicas != nil:
		return *scale.Replicas != 0
	case scale.Weight != nil:
		return *scale.Weight != 0
	}
	return weight != 0
}

// checkCanaryHasPods finds the steps that point traffic at a canary of no pods.
func (c *checker) checkCanaryHasPods() {
	for m := range c.stepStates() {
		if m.hasPods {
			continue
		}
		if len(m.routes) > 0 {
			cause, fix := m.whyNoPods()
			c.report.Add(canaryWithoutPods, stepsField.Index(m.index), "%s, so the controller removes the route %q and does not put it back", cause, m.routes[0].name).
				Fix("%s", fix)
		}
		if m.weight > 0 && (m.step.SetWeight != nil || m.step.SetCanaryScale != nil) {
			c.report.Add(canaryWithoutPods, stepsField.Index(m.index).Child(m.scalingField()), "setCanaryScale holds the canary at no pods, so it gets none of the weight %d and the steps pass untested", m.weight).
				Fix("scale the canary up first, such as with setCanaryScale: {matchTrafficWeight: true}")
		}
	}
}

func (m *stepState) scalingField() string {
	if m.step.SetWeight != nil {
		return "setWeight"
	}
	return "setCanaryScale"
}

func (m *stepState) whyNoPods() (cause, fix string) {
	switch scale := m.step.SetCanaryScale; {
	case scale != nil && scale.MatchTrafficWeight:
		return "matchTrafficWeight at weight 0 scales the canary to no pods", "put a setWeight above 0 before this step"
	case scale != nil || m.step.SetWeight != nil:
		return "this step scales the canary to no pods", "keep a pod with setCanaryScale: {replicas: 1}, or clear the route before this step"
	}
	return "the canary has no pods at this step", "put setCanaryScale: {replicas: 1} before this step"
}
