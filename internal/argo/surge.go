package argo

import (
	"math"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/internal/argo/planner"
	"github.com/preroll-dev/preroll/pipeline"
)

// allowance is maxSurge or maxUnavailable. Left out, either is 25%.
type allowance struct {
	name  string
	value intstr.IntOrString
	round func(float64) float64
}

func allowancesOf(canary *v1alpha1.CanaryStrategy) (surge, unavailable allowance) {
	quarter := intstr.FromString("25%")
	return allowance{"maxSurge", *intstr.ValueOrDefault(canary.MaxSurge, quarter), math.Ceil},
		allowance{"maxUnavailable", *intstr.ValueOrDefault(canary.MaxUnavailable, quarter), math.Floor}
}

// validatesAsZero reads the value as the controller's validation does, for
// which whatever is neither a number nor a plain percentage is 0.
func (a allowance) validatesAsZero() bool {
	if digits, percent := strings.CutSuffix(a.value.StrVal, "%"); percent {
		n, err := strconv.ParseUint(digits, 10, 63)
		return err != nil || n == 0
	}
	return a.value.IntValue() == 0
}

func checkSurge(ro *v1alpha1.Rollout, report *pipeline.Report) {
	const fix = "write a whole number such as 1, or a whole percentage such as 25%"
	canary := ro.Spec.Strategy.Canary
	surge, unavailable := allowancesOf(canary)
	if surge.validatesAsZero() && unavailable.validatesAsZero() {
		report.Add(surgeInvalid, canaryField+".maxSurge", "maxSurge (%s) and maxUnavailable (%s) both count as 0, %s", &surge.value, &unavailable.value, refuses).
			Fix("for one of them, %s", fix)
		return
	}
	// With a router the pods are counted from the weights alone.
	if canary.TrafficRouting != nil {
		return
	}
	for _, a := range [...]allowance{surge, unavailable} {
		var entry *pipeline.Entry
		switch pods, parsed := planner.PodsOrPercent(&a.value, int64(replicasOf(ro)), a.round); {
		case !parsed:
			entry = report.Add(surgeInvalid, canaryField+"."+a.name, "%s %q does not parse, so the controller takes both limits as 0 and an update stalls without an error", a.name, a.value.StrVal)
		case pods < 0:
			entry = report.Add(surgeInvalid, canaryField+"."+a.name, "%s is negative (%s), so an update stalls before all pods are replaced", a.name, &a.value)
		default:
			continue
		}
		if entry.Fix("%s", fix); replicasOf(ro) == 0 {
			entry.Warning()
		}
	}
}
