package plan_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

func TestTrafficAtEachStep(t *testing.T) {
	ingress := func(backend string) string {
		return ruletest.Object("networking.k8s.io/v1", "Ingress", "edge", "spec: {defaultBackend: {service: {name: "+backend+", port: {number: 80}}}}")
	}
	stranger := ruletest.Object("gateway.networking.k8s.io/v1", "HTTPRoute", "edge, namespace: other", "spec: {rules: [{backendRefs: [{name: stable, namespace: shop}]}]}")
	unrouted := testmanifest.Rollout{Service: "stable", Weight: 25}.YAML()
	trial := testmanifest.Rollout{Service: "stable", Canary: "canaryService: canary, trafficRouting: {smi: {}}, steps: [{setWeight: 10}, " +
		"{experiment: {duration: 1m, templates: [{name: old, specRef: stable, weight: 5}, {name: new, specRef: canary, weight: 20}]}}]"}.YAML()
	blueGreen := strings.Replace(testmanifest.Rollout{Canary: "steps: []"}.YAML(), "canary: {steps: []}", "blueGreen: {activeService: stable}", 1)
	aborted := "status: {abort: true, stableRS: a, currentPodHash: b, replicas: 8, updatedReplicas: 4, blueGreen: {activeSelector: a}}"
	next := strings.NewReplacer("web:1", "web:2").Replace

	for name, tc := range map[string]struct {
		state, apply string
		percents     string
		starved      bool
	}{
		"requests follow the pods":         {ruletest.Join(unrouted, ingress("all")), next(unrouted), "[25 25 100]", false},
		"they enter by the stable Service": {ruletest.Join(unrouted, ingress("stable")), next(unrouted), "[0 0 100]", true},
		"another namespace has no say":     {ruletest.Join(unrouted, stranger), next(unrouted), "[25 25 100]", false},
		"an experiment takes its weight":   {trial, next(trial), "[10 30 100 100]", false},
		"blue-green is aborted":            {blueGreen + aborted, blueGreen, "[0 0]", false},
	} {
		state := ruletest.Join(tc.state, testmanifest.Service("stable", "web"), testmanifest.Service("canary", "web"))
		verdict := ruletest.Judge(t, ruletest.Scenario{State: state, Apply: tc.apply})
		require.Len(t, verdict.Plans, 1, name)
		p := &verdict.Plans[0]
		var percents []int64
		for i := range p.Steps {
			percents = append(percents, p.TrafficAt(&p.Steps[i]).Percent())
		}
		assert.Equal(t, tc.percents, fmt.Sprint(percents), name)
		assert.Equal(t, tc.starved, len(ruletest.Findings(verdict, "stable-service-starved")) > 0, name)
	}
}
