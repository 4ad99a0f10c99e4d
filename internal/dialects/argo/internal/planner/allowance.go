package planner

import (
	"math"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/validation"
)

// Allowance is a canary's maxSurge or maxUnavailable. Left out, either is 25%.
// The plan and every rule read them through it.
type Allowance struct {
	Name  string
	value intstr.IntOrString
	round func(float64) float64
}

// MaxSurgeOf returns maxSurge, which rounds up.
func MaxSurgeOf(canary *v1alpha1.CanaryStrategy) Allowance {
	return newAllowance("maxSurge", canary.MaxSurge, math.Ceil)
}

// MaxUnavailableOf returns maxUnavailable, which rounds down.
func MaxUnavailableOf(canary *v1alpha1.CanaryStrategy) Allowance {
	return newAllowance("maxUnavailable", canary.MaxUnavailable, math.Floor)
}

func newAllowance(name string, written *intstr.IntOrString, round func(float64) float64) Allowance {
	return Allowance{name, *intstr.ValueOrDefault(written, intstr.FromString("25%")), round}
}

func (a Allowance) String() string { return a.value.String() }

// number is the value less its percent signs, of which the controller drops any number.
func (a Allowance) number() (n int, parsed bool) {
	n, err := strconv.Atoi(strings.ReplaceAll(a.String(), "%", ""))
	return n, err == nil
}

// Pods returns the count that the controller scales by, for which every string is a
// percentage. It returns false for one that does not parse.
func (a Allowance) Pods(replicas int64) (pods int64, parsed bool) {
	switch n, parsed := a.number(); {
	case !parsed:
		return 0, false
	case a.value.Type == intstr.Int:
		return int64(n), true
	default:
		return clampToInt32(a.round(float64(n) * float64(replicas) / 100)), true
	}
}

// ValidatesAsZero reports whether the controller's validation takes the value for 0.
// That is stricter than its scaling: of the strings with a percent sign it reads only
// digits followed by one sign.
func (a Allowance) ValidatesAsZero() bool {
	text := a.String()
	n, _ := a.number()
	return n == 0 || strings.Contains(text, "%") && len(validation.IsValidPercent(text)) > 0
}
