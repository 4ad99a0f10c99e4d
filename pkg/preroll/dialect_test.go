package preroll_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/preroll"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// swap is the rollout of a made-up controller, which starts all the new pods and
// then points a Service at them.
type swap struct {
	Spec struct {
		Replicas int64
		Service  string
	}
}

func (s *swap) service(namespace string) stores.Key {
	return stores.Key{Kind: "Service", Namespace: namespace, Name: s.Spec.Service}
}

var swaps = &stores.Kind{
	Group: "example.com", Kind: "Swap", Resource: "swaps", Versions: []string{"v1"}, Rollout: true,
	Decode: func(raw stores.Raw) (any, []validation.Finding) {
		value := new(swap)
		if err := json.Unmarshal(raw.JSON, value); err != nil {
			return value, []validation.Finding{{Rule: "field-type", Severity: validation.SeverityError, Class: validation.ClassSpec, Message: err.Error()}}
		}
		return value, nil
	},
	Links: func(o *stores.Object) (uses, affects []stores.Key) {
		return []stores.Key{stores.ValueOf[swap](o).service(o.Key.Namespace)}, nil
	},
}

var swapServiceMissing = &validation.Rule{
	ID: "swap-service-missing", Severity: validation.SeverityError, Class: validation.ClassMissing,
	Title: "The Service must exist", Why: "The controller has nothing to point at the new pods.",
}

type swapDialect struct{}

func (swapDialect) Kinds() []*stores.Kind     { return []*stores.Kind{swaps} }
func (swapDialect) Rules() []*validation.Rule { return []*validation.Rule{swapServiceMissing} }

func (swapDialect) Render(o *stores.Object, view *stores.Snapshot, report *pipeline.Report) pipeline.Rendering {
	s := stores.ValueOf[swap](o)
	service, pods := s.service(o.Key.Namespace), s.Spec.Replicas
	if _, presence := report.Lookup(view, service, "spec.service"); presence == stores.Absent {
		report.Add(swapServiceMissing, "spec.service", "%s does not exist", service).Related(service, "").Fix("create it")
	}
	return pipeline.Rendering{Plan: &plan.Plan{
		Strategy: plan.StrategyBlueGreen, Trigger: plan.TriggerUpdate,
		StartPods: pods, PeakPods: 2 * pods, LowestPods: pods, FinalReplicas: pods,
	}}
}

func (swapDialect) Predict(change *pipeline.Change, _ *pipeline.Report) pipeline.Prediction {
	if !change.SpecEdited() {
		return pipeline.Prediction{}
	}
	predicted := *change.Rendering.Plan
	return pipeline.Prediction{Plan: &predicted}
}

func ExampleNewPipeline_dialect() {
	rules, err := preroll.NewPipeline(pipeline.Config{Dialects: []pipeline.Dialect{swapDialect{}}})
	if err != nil {
		log.Fatal(err)
	}
	manifest := `{"apiVersion": "example.com/v1", "kind": "Swap", "metadata": {"name": "cart"}, "spec": {"replicas": 3, "service": "cart"}}`
	object, err := rules.Catalog().Decode([]byte(manifest), stores.DecodeOptions{Namespace: "shop", Strict: true})
	if err != nil {
		log.Fatal(err)
	}

	service := proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: rules, BaseStoreProvider: stores.NewSnapshot()})
	output, result := service.ValidateSync(context.Background(), map[string]*stores.StoreOverlay{
		swaps.Aliases()[0]: {Additions: []*stores.Object{object}},
	})
	fmt.Println(result.Error)
	fmt.Println("peak:", output.Plans[0].PeakPods)
	// Output:
	// Swap shop/cart: spec.service: Service shop/cart does not exist [swap-service-missing]
	// peak: 6
}
