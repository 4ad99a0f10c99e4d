package conformance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// expected is what the controller did. A figure that differed between two
// recordings is left out.
type expected struct {
	Valid       bool            `json:"valid"`
	Field       string          `json:"field"`
	DerivedFrom json.RawMessage `json:"derivedFrom"`
	Trigger     plan.Trigger    `json:"trigger"`
	PeakPods    *int64          `json:"peakPods"`
	Final       struct {
		Replicas *int64 `json:"replicas"`
	} `json:"final"`
	Steps []struct {
		Index          int    `json:"index"`
		StableReplicas int64  `json:"stableReplicas"`
		CanaryReplicas int64  `json:"canaryReplicas"`
		CanaryWeight   *int64 `json:"canaryWeight"`
	} `json:"steps"`
}

func (e *expected) check(t *testing.T, verdict *validation.Verdict) {
	require.Equal(t, e.Valid, verdict.Allowed, "findings: %v", verdict.Findings)
	if e.Field != "" && e.DerivedFrom != nil {
		assert.True(t, slices.ContainsFunc(withSeverity(verdict, validation.SeverityError), func(f validation.Finding) bool {
			return strings.HasPrefix(f.Field.String(), e.Field)
		}), "no error at %s among %v", e.Field, verdict.Findings)
	}
	if !e.Valid {
		return
	}
	if len(verdict.Plans) == 0 {
		assert.Contains(t, []plan.Trigger{"", plan.TriggerNone}, e.Trigger, "no plan")
		assert.Empty(t, e.Steps, "no plan")
		return
	}
	// A case follows one Rollout, and the verdict may plan its neighbours too.
	faults := make([][]string, len(verdict.Plans))
	for i := range verdict.Plans {
		faults[i] = e.faults(&verdict.Plans[i])
	}
	assert.Empty(t, slices.MinFunc(faults, func(a, b []string) int { return len(a) - len(b) }))
}

func (e *expected) faults(p *plan.Plan) []string {
	var faults []string
	compare := func(what string, got, want *int64) {
		if !assert.ObjectsAreEqual(want, got) {
			faults = append(faults, fmt.Sprintf("%s is %s, want %s", what, show(got), show(want)))
		}
	}
	if e.Trigger != "" && e.Trigger != p.Trigger {
		faults = append(faults, fmt.Sprintf("trigger is %s, want %s", p.Trigger, e.Trigger))
	}
	if e.PeakPods != nil {
		compare("peakPods", &p.PeakPods, e.PeakPods)
	}
	if e.Final.Replicas != nil {
		compare("finalReplicas", &p.FinalReplicas, e.Final.Replicas)
	}
	for _, want := range e.Steps {
		name := fmt.Sprintf("step %d", want.Index)
		i := slices.IndexFunc(p.Steps, func(s plan.Step) bool { return s.Index != nil && *s.Index == want.Index })
		if i < 0 {
			faults = append(faults, name+" is missing")
			continue
		}
		compare(name+" stableReplicas", &p.Steps[i].StableReplicas, &want.StableReplicas)
		compare(name+" canaryReplicas", &p.Steps[i].CanaryReplicas, &want.CanaryReplicas)
		compare(name+" canaryWeight", p.Steps[i].CanaryWeight, want.CanaryWeight)
	}
	return faults
}

func show(number *int64) string {
	if number == nil {
		return "null"
	}
	return fmt.Sprint(*number)
}
