package kulta

import (
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// The labels and the annotation that the controller works with.
const (
	typeLabel         = "rollouts.kulta.io/type"
	managedLabel      = "rollouts.kulta.io/managed"
	promoteAnnotation = "kulta.io/promote"
)

// layout is what the four strategies have in common: sets of pods, a Service
// for each, and perhaps a route over them.
type layout struct {
	strategy plan.Strategy
	// field is the strategy's path.
	field plan.FieldPath
	// sides has the set that takes the traffic at first, then any other.
	sides []side
	port  int32
	// routed is true even if the route's name is empty.
	routed bool
	route  string
}

// side is one ReplicaSet and the Service that should select it.
type side struct {
	// role is the value of typeLabel, and the suffix of the ReplicaSet's name.
	role    string
	service string
	field   plan.FieldPath
}

// layout describes the strategy that the controller picks. With none at all it
// runs a canary that never leaves weight 0.
func (s *spec) layout() layout {
	switch st := &s.Strategy; {
	case st.Simple != nil:
		return layout{strategy: plan.StrategySimple, field: "spec.strategy.simple", sides: []side{{role: "simple"}}}
	case st.BlueGreen != nil:
		b := st.BlueGreen
		return pair(plan.StrategyBlueGreen, b.Port, b.TrafficRouting,
			side{"active", b.ActiveService, "activeService"}, side{"preview", b.PreviewService, "previewService"})
	case st.ABTesting != nil:
		ab := st.ABTesting
		return pair(plan.StrategyABTesting, ab.Port, ab.TrafficRouting,
			side{"variant-a", ab.VariantAService, "variantAService"}, side{"variant-b", ab.VariantBService, "variantBService"})
	case st.Canary != nil:
		return st.Canary.layout()
	}
	return layout{strategy: plan.StrategyCanary, field: "spec.strategy", sides: []side{{role: "stable"}, {role: "canary"}}}
}

func (c *canary) layout() layout {
	return pair(plan.StrategyCanary, c.Port, c.TrafficRouting,
		side{"stable", c.StableService, "stableService"}, side{"canary", c.CanaryService, "canaryService"})
}

func pair(strategy plan.Strategy, port *int32, routing *trafficRouting, sides ...side) layout {
	l := layout{strategy: strategy, field: plan.FieldPath("spec.strategy").Child(string(strategy)), sides: sides, port: ptr.Deref(port, defaultPort)}
	for i := range sides {
		sides[i].field = l.field.Join(sides[i].field)
	}
	if routing != nil && routing.GatewayAPI != nil {
		l.routed, l.route = true, routing.GatewayAPI.HTTPRoute
	}
	return l
}

func (l *layout) routeField() plan.FieldPath {
	return l.field.Child("trafficRouting.gatewayAPI.httpRoute")
}

// runsTwoFullSets reports whether two full sets run side by side, which they do for good.
func (l *layout) runsTwoFullSets() bool {
	return l.strategy == plan.StrategyBlueGreen || l.strategy == plan.StrategyABTesting
}

func (l *layout) pods(replicas int64) int64 {
	if l.runsTwoFullSets() {
		return 2 * replicas
	}
	return replicas
}

func (s side) replicaSet(rollout stores.Key) stores.Key {
	if s.role == "simple" {
		return workload.ReplicaSets.Key(rollout.Namespace, rollout.Name)
	}
	return workload.ReplicaSets.Key(rollout.Namespace, rollout.Name+"-"+s.role)
}

// runningCanary returns the canary strategy if it is the one that runs.
func (s *spec) runningCanary() *canary {
	if st := &s.Strategy; st.Simple == nil && st.BlueGreen == nil && st.ABTesting == nil {
		return st.Canary
	}
	return nil
}
