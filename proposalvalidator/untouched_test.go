package proposalvalidator_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func TestASoundEditToATemplateIsNotDeniedForItsUsersOldFaults(t *testing.T) {
	template := func(interval string) string {
		return testmanifest.Template("shared", interval) + "  args: [{name: optional, value: x}]\n"
	}
	needsArgument := func(text string) string { return strings.Replace(text, ", value: x", "", 1) }
	for name, c := range map[string]struct {
		user   rollout
		shared func(string) string
	}{
		"a missing Service":   {rollout{Template: "shared", Service: "ghost"}, strings.Clone},
		"its own spec":        {rollout{Template: "shared", Weight: 150}, strings.Clone},
		"an argument it owes": {rollout{Template: "shared"}, needsArgument},
	} {
		state := ruletest.Join(c.user.YAML(), c.shared(template("1m")))
		for _, alongside := range []string{"", c.user.YAML()} {
			sound := newRig(t, change{State: state, Apply: c.shared(template("2m")) + alongside}).result()
			assert.True(t, sound.Valid, "%s: %v", name, sound.Findings)
			require.NotEmpty(t, sound.Warnings(), name)
			assert.True(t, sound.Warnings()[0].Preexisting, name)

			broken := newRig(t, change{State: state, Apply: c.shared(template("often")) + alongside}).result()
			require.Len(t, broken.Errors(), 1, name)
			assert.False(t, broken.Errors()[0].Preexisting, name)
		}
	}
}

func TestAnEditThatFailsToMendAnErrorIsStillDenied(t *testing.T) {
	result := newRig(t, change{
		State: ruletest.Join(needsService().YAML(), testmanifest.Service("live", "wbe")),
		Apply: strings.Replace(testmanifest.Service("live", "web"), "app: web", "app: web, tier: front", 1),
	}).result()
	require.False(t, result.Valid)
	assert.True(t, result.Errors()[0].Preexisting)
}

func TestASecondFaultOfTheSameRuleIsNew(t *testing.T) {
	one := testmanifest.Template("shared", "often")
	_, metric, _ := strings.Cut(one, "  metrics:\n")
	result := newRig(t, change{
		State: ruletest.Join(rollout{Template: "shared"}.YAML(), one),
		Apply: one + strings.Replace(metric, "name: errors", "name: latency", 1),
	}).result()
	require.Len(t, result.Errors(), 1, "%v", result.Findings)
	assert.False(t, result.Errors()[0].Preexisting)
	assert.Contains(t, result.Errors()[0].Related[0].Field, "metrics[1]")
}

func TestAnOldErrorDeniesANewImageInABorrowedTemplate(t *testing.T) {
	deployment := func(image string) string {
		return ruletest.Object("apps/v1", "Deployment", "web", "spec: {replicas: 0, selector: {matchLabels: {app: web}}, "+
			"template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "+image+"}]}}}")
	}
	borrower := ruletest.Object("argoproj.io/v1alpha1", "Rollout", "web",
		"spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web}, strategy: {canary: {stableService: ghost}}}")
	result := newRig(t, change{State: ruletest.Join(borrower, deployment("old")), Apply: deployment("new")}).result()
	assert.False(t, result.Valid, "the update would never run")
}
