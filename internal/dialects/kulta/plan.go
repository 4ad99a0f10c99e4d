package kulta

import (
	"fmt"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// fullPlan is a run of every step, from one full set of pods. It needs a spec
// that checkSpec has passed.
func fullPlan(key stores.Key, s *spec, l *layout) *plan.Plan {
	replicas := s.replicas()
	p := &plan.Plan{
		Strategy: l.strategy, Trigger: plan.TriggerUpdate,
		StartPods: replicas, PeakPods: l.pods(replicas), FinalReplicas: l.pods(replicas),
		Writes: writes(key, l),
	}
	if l.routed {
		p.Routers, p.MaxWeight = []string{"gatewayAPI"}, fullWeight
	}
	switch l.strategy {
	case plan.StrategyBlueGreen:
		p.DeadlineSeconds = new(s.deadline())
		preview := l.step("preview", replicas, replicas, 0)
		preview.Index, preview.Gates = new(0), []plan.Gate{{Kind: plan.GateManual}}
		p.Steps = []plan.Step{preview, l.step("promote", replicas, replicas, fullWeight)}
	case plan.StrategyABTesting:
		p.Steps = experimentSteps(s.Strategy.ABTesting, l, replicas)
	case plan.StrategyCanary:
		if c := s.Strategy.Canary; c != nil {
			p.DeadlineSeconds, p.Steps = new(s.deadline()), canarySteps(c, l, replicas)
		}
	default:
		p.Steps = []plan.Step{l.step("run all pods", 0, replicas, fullWeight)}
	}
	if l.runsTwoFullSets() {
		p.Notes = []string{"both sets keep their full size for good"}
	}
	p.LowestPods, p.MinDurationSeconds = replicas-deepestDip(l, p.Steps, 0), shortestDuration(p.Steps)
	return p
}

func (l *layout) step(action string, stable, canary, weight int64) plan.Step {
	st := plan.Step{Action: action, StableReplicas: stable, CanaryReplicas: canary, PeakPods: stable + canary}
	if l.routed {
		st.CanaryWeight = &weight
	}
	return st
}

func canarySteps(c *canary, l *layout, replicas int64) []plan.Step {
	var metrics []string
	if c.Analysis != nil {
		for _, metric := range c.Analysis.Metrics {
			metrics = append(metrics, metric.Name)
		}
	}
	analysis := plan.Gate{Kind: plan.GateAnalysis, Name: strings.Join(metrics, ", "), Background: true}

	steps := make([]plan.Step, 0, len(c.Steps)+1)
	var weight int64
	for i, st := range c.Steps {
		weight = int64(*st.SetWeight)
		stable, canary := split(replicas, weight)
		planned := l.step(fmt.Sprintf("set weight %d", weight), stable, canary, weight)
		planned.Index = &i
		if gate := st.gate(); gate.Kind != "" {
			planned.Gates = append(planned.Gates, gate)
		}
		if len(metrics) > 0 {
			planned.Gates = append(planned.Gates, analysis)
		}
		steps = append(steps, planned)
	}
	if weight < fullWeight {
		steps = append(steps, l.step("promote", 0, replicas, fullWeight))
	}
	return steps
}

// gate returns the step's pause, or a gate of no kind.
func (s step) gate() plan.Gate {
	switch {
	case s.Pause == nil:
		return plan.Gate{}
	case s.Pause.Duration == nil:
		return plan.Gate{Kind: plan.GateManual}
	}
	return plan.Gate{Kind: plan.GateTimed, Seconds: seconds(s.Pause.Duration)}
}

func experimentSteps(ab *abTesting, l *layout, replicas int64) []plan.Step {
	experiment := l.step("experiment", replicas, replicas, 0)
	if header := ab.VariantBMatch.Header; header != nil && l.routed {
		experiment.Routes = append(experiment.Routes, plan.Route{Kind: plan.RouteHeader, Name: redact.Name(header.Name)})
	}
	if cookie := ab.VariantBMatch.Cookie; cookie != nil && l.routed {
		experiment.Routes = append(experiment.Routes, plan.Route{Kind: plan.RouteCookie, Name: redact.Name(cookie.Name)})
	}
	// Whatever the result, the routes stay as they are.
	concluded := experiment
	concluded.Action, concluded.Gates = "conclude", []plan.Gate{{Kind: plan.GateManual}}

	gate := plan.Gate{Kind: plan.GateManual}
	if limit := seconds(ab.MaxDuration); ab.Analysis != nil {
		gate = plan.Gate{Kind: plan.GateAnalysis, Name: "error-rate", Seconds: seconds(ab.Analysis.MinDuration)}
		if limit > 0 {
			gate.Seconds = min(gate.Seconds, limit)
		}
	} else if limit > 0 {
		gate = plan.Gate{Kind: plan.GateTimed, Seconds: limit}
	}
	experiment.Gates = []plan.Gate{gate}
	return []plan.Step{experiment, concluded}
}

// seconds is 0 for a duration that the controller ignores.
func seconds(text *string) int64 {
	if text == nil {
		return 0
	}
	span, _ := parseDuration(*text)
	return int64(span.Seconds())
}

// deepestDip is the most pods that stable gives up at once, from a canary of the
// given size. Their replacements are asked for only afterwards.
func deepestDip(l *layout, steps []plan.Step, canary int64) (dip int64) {
	if l.strategy != plan.StrategyCanary {
		return 0
	}
	for _, st := range steps {
		dip, canary = max(dip, st.CanaryReplicas-canary), st.CanaryReplicas
	}
	return dip
}

func shortestDuration(steps []plan.Step) (total int64) {
	for _, st := range steps {
		for _, gate := range st.Gates {
			total += gate.Seconds
		}
	}
	return total
}

func writes(key stores.Key, l *layout) []plan.Write {
	var all []plan.Write
	for _, side := range l.sides {
		set := plan.ObjectRef{APIVersion: "apps/v1", Kind: "ReplicaSet", Namespace: key.Namespace, Name: side.replicaSet(key).Name}
		all = append(all, plan.Write{Object: set, Creates: true})
	}
	if l.route != "" {
		route := plan.ObjectRef{APIVersion: "gateway.networking.k8s.io/v1", Kind: "HTTPRoute", Namespace: key.Namespace, Name: l.route}
		all = append(all, plan.Write{Object: route, Field: "spec.rules[]"})
	}
	return all
}
