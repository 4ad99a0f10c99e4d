// Package kulta models the KULTA controller and its kulta.io Rollout.
package kulta

import (
	"github.com/preroll-dev/preroll/internal/base/crdschema"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Dialect is the pipeline.Dialect of KULTA.
type Dialect struct{}

// Kinds lists the Rollout and what it refers to.
func (Dialect) Kinds() []*stores.Kind {
	return []*stores.Kind{rollouts, core.Services, route.HTTPRoutes, workload.ReplicaSets}
}

// Rules lists every rule that the dialect reports.
func (Dialect) Rules() []*validation.Rule {
	return []*validation.Rule{
		crdschema.ValueUnsupported,
		countNegative, nameEmpty, stepsEmpty, weightInvalid, pauseInvalid, surgeInvalid, templateInvalid, metricUnknown,
		core.ServiceMissing, routeMissing, portNotExposed, serviceReachesWrongPods, routeRulesErased,
		strategyAmbiguous, servicesSame, valueOutOfRange, durationIgnored, matchEmpty,
		weightsOutOfOrder, surgeIgnored, deadlineTooShort, selectorMismatch, fieldInert,
		templateEditIgnored, promoteLeftOn, replicaSetTaken, stuck,
	}
}

// Render judges the spec and its references, and plans a run of every step.
func (Dialect) Render(o *stores.Object, view *stores.Snapshot, report *pipeline.Report) pipeline.Rendering {
	s := &stores.ValueOf[rollout](o).spec
	l := s.layout()
	checkSpec(s, report)
	runs := !report.HasErrors()
	checkTemplate(s, report)
	checkStrategy(s, &l, report)
	checkReferences(o.Key.Namespace, &l, view, report)

	rendering := pipeline.Rendering{Workload: workloadOf(o.Key, s, &l)}
	if runs {
		checkRisks(s, &l, report)
		rendering.Plan = fullPlan(o.Key, s, &l)
	}
	return rendering
}

func workloadOf(key stores.Key, s *spec, l *layout) *pipeline.Workload {
	w := &pipeline.Workload{
		Template: &s.Template, TemplateIn: key, TemplateField: "spec.template",
		Replicas: s.Replicas, ReplicasField: "spec.replicas",
	}
	if l.strategy == plan.StrategyCanary {
		// Stable shrinks first and nothing waits for readiness, whatever maxUnavailable says.
		w.StepsField, w.MaxUnavailable = "spec.strategy.canary.steps", s.replicas()
	}
	for i, side := range l.sides {
		if side.service != "" {
			w.Services = append(w.Services, pipeline.ServiceUse{Name: side.service, Field: side.field, Stable: i == 0})
		}
	}
	return w
}
