package preroll_test

import (
	"context"
	"fmt"
	"log"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/preroll"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// ownerCheck is a check of the embedder's own.
type ownerCheck struct{ rule *validation.Rule }

func (ownerCheck) Kinds() []*stores.Kind       { return nil }
func (c ownerCheck) Rules() []*validation.Rule { return []*validation.Rule{c.rule} }

func (c ownerCheck) Inspect(change *pipeline.Change, report *pipeline.Report) {
	if change.New != nil && change.New.Labels["team"] == "" {
		report.Add(c.rule, "metadata.labels", "no team owns it").Fix("add the label team")
	}
}

func ExampleNewPipeline() {
	unowned := &validation.Rule{ID: "acme-unowned", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true}
	rules, err := preroll.NewPipeline(pipeline.Config{Checks: []pipeline.Check{ownerCheck{unowned}}})
	if err != nil {
		log.Fatal(err)
	}
	rollout, err := rules.Catalog().Decode([]byte(`{"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout", "metadata": {"name": "cart"},
		"spec": {"selector": {"matchLabels": {"app": "cart"}}, "strategy": {"canary": {}},
			"template": {"metadata": {"labels": {"app": "cart"}}, "spec": {"containers": [{"name": "web", "image": "cart:1"}]}}}}`),
		stores.DecodeOptions{Namespace: "shop", Strict: true})
	if err != nil {
		log.Fatal(err)
	}

	service := proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: rules, BaseStoreProvider: stores.NewSnapshot()})
	_, result := service.ValidateSync(context.Background(), map[string]*stores.StoreOverlay{
		stores.Alias(rollout.APIVersion, "Rollout"): {Additions: []*stores.Object{rollout}},
	})
	for _, finding := range result.Findings {
		fmt.Println(finding.Severity, finding.Rule, "on", finding.Object)
	}
	// Output: error acme-unowned on Rollout shop/cart
}
