package conformance

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// pins say in preroll's own terms why a case has its answer, so that it cannot
// pass for another reason.
type pins struct {
	Errors   []pin `json:"errors"`
	Warnings []pin `json:"warnings"`
	// Plan names the object whose figures were recorded. The verdict may plan its neighbours too.
	Plan string `json:"plan"`
}

// noPlan is the Plan of a change that reaches no Rollout.
const noPlan = "none"

// pin is a rule that an object breaks. Objects are named as in "Rollout shop/web".
type pin struct {
	Rule   string `json:"rule"`
	Object string `json:"object"`
}

// raised returns a pin for each rule and object among the findings of a severity.
func raised(verdict *validation.Verdict, severity validation.Severity) (found []pin) {
	for _, f := range withSeverity(verdict, severity) {
		if p := (pin{f.Rule, f.Object.String()}); !slices.Contains(found, p) {
			found = append(found, p)
		}
	}
	return found
}

func (p *pins) checkErrors(t *testing.T, verdict *validation.Verdict) {
	assert.Equal(t, len(p.Errors) == 0, verdict.Allowed, "a case is denied exactly if it pins an error")
	assert.ElementsMatch(t, p.Errors, raised(verdict, validation.SeverityError), "findings: %v", verdict.Findings)
}

func (p *pins) plan(t *testing.T, verdict *validation.Verdict) *plan.Plan {
	require.NotEmpty(t, p.Plan, "pins.json names no plan")
	i := slices.IndexFunc(verdict.Plans, func(candidate plan.Plan) bool { return candidate.Object.String() == p.Plan })
	require.NotEqual(t, -1, i, "there is no plan for %s", p.Plan)
	return &verdict.Plans[i]
}
