package argo_test

import (
	"strings"
	"testing"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func TestServicesThatNoRolloutNames(t *testing.T) {
	const rule = "service-loses-pods"
	selecting := func(more string) string {
		return ruletest.Object("v1", "Service", "front", "spec: {selector: {app: web, "+more+"}, ports: [{port: 80}]}")
	}
	labelled := func(label string) string {
		return strings.Replace(testmanifest.Rollout{}.YAML(), "{labels: {app: web", "{labels: {app: web, "+label, 1)
	}
	onto := func(applied string, state ...string) ruletest.Scenario {
		return ruletest.Scenario{State: ruletest.Join(state...), Apply: applied}
	}
	plain, next, v1, v2 := testmanifest.Rollout{}.YAML(), testmanifest.Rollout{}.Next().YAML(), labelled("version: v1"), labelled("version: v2")
	ephemeral := testmanifest.Rollout{Canary: "stableMetadata: {labels: {role: stable}}"}
	pinned := selecting("rollouts-pod-template-hash: abc")
	claimed := strings.Replace(pinned, "name: front", "name: front, annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: web}", 1)
	deployment := ruletest.Object("apps/v1", "Deployment", "legacy",
		"spec: {selector: {matchLabels: {version: v1}}, template: {metadata: {labels: {app: web, version: v1}}, spec: {containers: [{name: app, image: web}]}}}")

	ruletest.Run(t, nil, []ruletest.Case{
		{Rule: rule, Name: "a label changes", Mentions: "version=v1, which the new pods lack",
			Fails: onto(v2, v1, selecting("version: v1")), Passes: onto(v2, v1, selecting(""))},
		{Rule: rule, Name: "other pods remain",
			Fails: onto(plain, v1, selecting("version: v1")), Passes: onto(plain, v1, selecting("version: v1"), deployment)},
		{Rule: rule, Name: "the selector moves too", Mentions: "version=v2, which the running pods lack",
			Fails:  onto(ruletest.Join(v2, selecting("version: v2")), v1, selecting("version: v1")),
			Passes: onto(ruletest.Join(v2, selecting("")), v1, selecting("version: v1"))},
		{Rule: rule, Name: "an ephemeral label goes", Mentions: "role=stable",
			Fails:  onto(next, ephemeral.YAML(), selecting("role: stable")),
			Passes: onto(ephemeral.Next().YAML(), ephemeral.YAML(), selecting("role: stable"))},
		{Rule: rule, Name: "pinned", Mentions: "no later revision", Fails: onto(next, plain, pinned), Passes: onto(next, plain, claimed)},
		{Rule: rule, Name: "pinned and deleted", Mentions: "once this Rollout is gone",
			Fails:  ruletest.Scenario{State: ruletest.Join(plain, pinned), Delete: plain},
			Passes: ruletest.Scenario{State: ruletest.Join(plain, claimed), Delete: plain}},
	})
}
