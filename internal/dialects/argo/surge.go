package argo

import (
	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/planner"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var surgeInvalid = &validation.Rule{
	ID: "surge-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
	Title: "maxSurge and maxUnavailable must be whole numbers or percentages that let a pod be replaced",
	Why:   "The controller refuses two zeros. With a value that is negative or does not parse, the update stalls without an error.",
}

func checkSurge(ro *v1alpha1.Rollout, report *pipeline.Report) {
	const fix = "write a whole number such as 1, or a whole percentage such as 25%"
	canary := ro.Spec.Strategy.Canary
	surge, unavailable := planner.MaxSurgeOf(canary), planner.MaxUnavailableOf(canary)
	if surge.ValidatesAsZero() && unavailable.ValidatesAsZero() {
		report.Add(surgeInvalid, canaryField.Child("maxSurge"), "maxSurge (%s) and maxUnavailable (%s) both count as 0, %s", surge, unavailable, refuses).
			Fix("for one of them, %s", fix)
		return
	}
	// With a router the pods are counted from the weights alone.
	if canary.TrafficRouting != nil {
		return
	}
	for _, a := range [...]planner.Allowance{surge, unavailable} {
		var finding *pipeline.FindingBuilder
		switch pods, parsed := a.Pods(int64(replicasOf(ro))); {
		case !parsed:
			finding = report.Add(surgeInvalid, canaryField.Child(a.Name), "%s %q does not parse, so the controller takes both limits as 0 and an update stalls without an error", a.Name, a)
		case pods < 0:
			finding = report.Add(surgeInvalid, canaryField.Child(a.Name), "%s is negative (%s), so an update stalls before all pods are replaced", a.Name, a)
		default:
			continue
		}
		if finding.Fix("%s", fix); replicasOf(ro) == 0 {
			finding.Warning()
		}
	}
}
