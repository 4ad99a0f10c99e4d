package report

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// repositoryVerdict gives each application a new image on every destination.
func repositoryVerdict(applications int, destinations ...string) *validation.Verdict {
	verdict := &validation.Verdict{Allowed: true, Base: &validation.Base{Revision: "origin/main", Reason: "the default branch"}}
	for _, destination := range destinations {
		verdict.Applications = append(verdict.Applications, validation.Application{Name: "untouched", Destination: destination})
		for i := range applications {
			name := fmt.Sprint("cart", i)
			p := canaryPlan(name, 10)
			p.Application, p.Destination = name, destination
			verdict.Plans = append(verdict.Plans, p)
			verdict.Applications = append(verdict.Applications, validation.Application{
				Name: name, Destination: destination, Changed: true,
				Diffs: []validation.Diff{{
					Object: p.Object, Action: validation.ActionUpdate, Text: "@@ -1 +1 @@\n-image: " + name + ":1\n+image: " + name + ":2\n",
					Images: []plan.Edit{{Field: "image app", Old: name + ":1", New: name + ":2"}},
				}},
			})
		}
	}
	return verdict
}

func TestARepositorysReportLeadsWithImagesAndReleases(t *testing.T) {
	verdict := repositoryVerdict(1, "prod", "staging")
	text := draw(t, Text, verdict, Options{})
	assert.True(t, strings.HasPrefix(text, `✓ Allowed: no findings. 2 Rollouts will update.

New images
  cart0:1 → 2  in cart0 on prod, cart0 on staging

Destination prod
  cart0  Rollout shop/cart0 will update  1 object changed

Destination staging
`), text)
	assert.Contains(t, text, "Rollout shop/cart0 on staging will update")
	assert.NotContains(t, text, "+image")
	for _, format := range []Format{Text, Markdown, HTML} {
		whole := draw(t, format, verdict, Options{Verbose: true})
		assert.Equal(t, 1, strings.Count(whole, "@@ -1"), "%s shows a shared difference once", format)
		assert.NotContains(t, whole, "untouched", format)
	}
}

func TestAnErrorOnOneDestinationLeavesTheOthersPlan(t *testing.T) {
	verdict := repositoryVerdict(1, "prod", "staging")
	f := missingService("cart0")
	f.Application, f.Destination = "cart0", "prod"
	verdict.Allowed, verdict.Findings = false, []validation.Finding{f}
	assert.Contains(t, draw(t, Text, verdict, Options{}), "1 Rollout cannot proceed, 1 would update.")
}

func TestADeletionIsNotCalledNoEffect(t *testing.T) {
	verdict := &validation.Verdict{Allowed: true, Deleted: []validation.Occurrence{{ObjectRef: rollout("cart")}}}
	assert.Contains(t, draw(t, Text, verdict, Options{}), "1 object will be deleted.")
}

func TestAHundredApplicationsStayReadable(t *testing.T) {
	verdict := repositoryVerdict(100, "a", "b", "c", "d", "e")
	assert.Less(t, strings.Count(draw(t, Text, verdict, Options{}), "\n"), 90)
	markdown := draw(t, Markdown, verdict, Options{})
	assert.Less(t, len(markdown), markdownLimit)
	assert.NotContains(t, markdown, "<details open>")
	assert.Contains(t, markdown, "### Plans")
}
