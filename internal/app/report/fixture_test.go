package report

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func draw(t testing.TB, format Format, verdict *validation.Verdict, options Options) string {
	t.Helper()
	var out bytes.Buffer
	require.NoError(t, Write(&out, format, verdict, options))
	return out.String()
}

func rollout(name string) plan.ObjectRef {
	return plan.ObjectRef{APIVersion: "argoproj.io/v1alpha1", Kind: "Rollout", Namespace: "shop", Name: name}
}

// canaryPlan has a gate of each kind that Argo Rollouts knows.
func canaryPlan(name string, replicas int64) plan.Plan {
	watch := plan.Gate{Kind: plan.GateAnalysis, Name: "error-rate", Background: true}
	step := func(index int, action string, weight int64, gates ...plan.Gate) plan.Step {
		canary := (replicas*weight + 99) / 100
		return plan.Step{
			Index: &index, Action: action, StableReplicas: replicas, CanaryReplicas: canary,
			PeakPods: replicas + canary, CanaryWeight: &weight, Gates: append(gates, watch),
		}
	}
	return plan.Plan{
		Object: rollout(name), Strategy: plan.StrategyCanary, Trigger: plan.TriggerUpdate, Routers: []string{"nginx"}, MaxWeight: 100,
		Changes:   []plan.Edit{{Field: "image web", Old: name + ":1.4", New: name + ":1.5"}},
		StartPods: replicas, PeakPods: 2 * replicas, LowestPods: replicas, FinalReplicas: replicas, MinDurationSeconds: 630,
		Steps: []plan.Step{
			step(0, "set weight 5", 5),
			step(1, "pause", 5, plan.Gate{Kind: plan.GateTimed, Seconds: 600}),
			step(2, "set weight 50", 50),
			step(3, "analysis", 50, plan.Gate{Kind: plan.GateAnalysis, Name: "latency", Seconds: 30}),
			step(4, "pause", 50, plan.Gate{Kind: plan.GateManual}),
			{Action: "promote", CanaryReplicas: replicas, PeakPods: 2 * replicas, CanaryWeight: new(int64(100))},
		},
		Writes: []plan.Write{{Object: plan.ObjectRef{Kind: "Ingress", Namespace: "shop", Name: name + "-canary"}, Creates: true}},
	}
}

func missingService(name string) validation.Finding {
	return validation.Finding{
		Rule: "service-missing", Severity: validation.SeverityError, Object: rollout(name),
		Field:   "spec.strategy.canary.stableService",
		Message: "Service shop/" + name + "-stable does not exist, so the controller will mark the Rollout invalid",
		Fix:     "add the Service to this change, or correct the name",
		Location: validation.Location{
			File: "./apps/" + name + ".yaml", Line: 31, Column: 7, EndLine: 31, EndColumn: 29 + len(name),
			Source: "      stableService: " + name + "-stable # live",
		},
		Related: []validation.Related{{Object: plan.ObjectRef{Kind: "Service", Namespace: "shop", Name: name + "-stable"}}},
	}
}

// deniedVerdict is a small change with something of everything.
func deniedVerdict() *validation.Verdict {
	proposed, published := canaryPlan("cart", 10), canaryPlan("cart", 6)
	proposed.Published = &published
	return &validation.Verdict{
		APIVersion: validation.APIVersion,
		Findings: []validation.Finding{missingService("search"), {
			Rule: "quota-exceeded", Severity: validation.SeverityWarning, Object: rollout("cart"), Preexisting: true,
			Field: "spec.replicas", Message: "the peak of 20 pods needs 10 CPU, and the quota has 8",
			Related: []validation.Related{{Object: plan.ObjectRef{Kind: "ResourceQuota", Namespace: "shop", Name: "team"}, Field: "spec.hard"}},
		}},
		Plans:      []plan.Plan{proposed},
		NotChecked: []validation.Gap{{Object: rollout("cart"), Reason: "VirtualServices may not be listed"}},
		Input:      validation.Input{Objects: 2, SkippedFiles: []string{"values.yaml"}},
	}
}

// fleetVerdict updates n Rollouts that come in the given number of sizes.
func fleetVerdict(n, sizes int) *validation.Verdict {
	verdict := &validation.Verdict{APIVersion: validation.APIVersion, Allowed: true}
	for i := range n {
		verdict.Plans = append(verdict.Plans, canaryPlan(fmt.Sprintf("app-%03d", i), int64(4+i%sizes)))
	}
	return verdict
}

// brokenFleetVerdict has n findings of one rule.
func brokenFleetVerdict(n int) *validation.Verdict {
	verdict := &validation.Verdict{APIVersion: validation.APIVersion}
	for i := range n {
		verdict.Findings = append(verdict.Findings, missingService(fmt.Sprintf("app-%03d", i)))
	}
	return verdict
}
