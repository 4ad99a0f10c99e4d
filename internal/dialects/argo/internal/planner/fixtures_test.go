package planner_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	steps = "steps: [{setWeight: 20}, {pause: {}}, {setWeight: 50}, {pause: {duration: 10m}}]"
	basic = "canary: {" + steps + "}"
	// A plugin stands in for a router, since it refers to no other object.
	router = "stableService: live, canaryService: next, trafficRouting: {plugins: {example/router: {}}}"
	istio  = "stableService: live, canaryService: next, trafficRouting: {istio: {virtualService: {name: web, routes: [main]}}, managedRoutes: [{name: beta}, {name: copy}]}"
	manual = "blueGreen: {activeService: live, autoPromotionEnabled: false}"
	window = "rollbackWindow: {revisions: 1}"

	others = `
{apiVersion: v1, kind: Service, metadata: {name: live}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: v1, kind: Service, metadata: {name: next}, spec: {selector: {app: web}, ports: [{port: 80}]}}
---
{apiVersion: networking.istio.io/v1alpha3, kind: VirtualService, metadata: {name: web}, spec: {hosts: [web], http: [{name: main, route: [{destination: {host: live}, weight: 100}, {destination: {host: next}, weight: 0}]}]}}
---
{apiVersion: argoproj.io/v1alpha1, kind: AnalysisTemplate, metadata: {name: up}, spec: {metrics: [{name: up, successCondition: "result[0] == 1", provider: {prometheus: {address: "http://127.0.0.1:9090", query: up}}}]}}`
)

func template(version int) string {
	return fmt.Sprintf("template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: 'web:%d', resources: {limits: {memory: 1Gi}}}]}}", version)
}

func rollout(version, replicas int, strategy string, more ...string) string {
	return testmanifest.Argo(append(more, fmt.Sprint("replicas: ", replicas), testmanifest.Selector, template(version), "strategy: {"+strategy+"}")...)
}

// replicaSet is the one for web:version, made on that day, of a Rollout with 10 replicas.
func replicaSet(version, size int) string {
	return fmt.Sprintf(`
apiVersion: apps/v1
kind: ReplicaSet
metadata:
  name: web-v%[1]d
  creationTimestamp: 2026-01-0%[1]dT00:00:00Z
  labels: {rollouts-pod-template-hash: v%[1]d}
  annotations: {rollout.argoproj.io/revision: "%[1]d", rollout.argoproj.io/desired-replicas: "10"}
  ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: "", controller: true}]
spec: {replicas: %[2]d, %[3]s}
status: {replicas: %[2]d, availableReplicas: %[2]d}`, version, size, template(version))
}

// healthy runs web:2, after web:1.
func healthy(strategy string, more ...string) string {
	status := "status: {stableRS: v2, currentPodHash: v2, currentStepIndex: 4, blueGreen: {activeSelector: v2}}"
	return ruletest.Join(rollout(2, 10, strategy, more...)+status, replicaSet(1, 0), replicaSet(2, 10))
}

// halfway is on its way from web:1 to web:2, at the second pause.
func halfway(strategy, status string) string {
	status = "status: {stableRS: v1, currentPodHash: v2, currentStepIndex: 3, " + status + "}"
	return ruletest.Join(rollout(2, 10, strategy)+status, replicaSet(1, 5), replicaSet(2, 5))
}

func onto(state, proposal string) ruletest.Scenario {
	return ruletest.Scenario{State: ruletest.Join(others, state), Apply: proposal}
}

func planOf(t *testing.T, change ruletest.Scenario) plan.Plan {
	t.Helper()
	verdict := ruletest.Judge(t, change)
	require.True(t, verdict.Allowed, "%v", verdict.Findings)
	require.Len(t, verdict.Plans, 1)
	return verdict.Plans[0]
}

// table writes each step as "action stable+canary @weight", then its gates and routes.
func table(p plan.Plan) []string {
	var rows []string
	for _, step := range p.Steps {
		row := fmt.Sprintf("%s %d+%d", step.Action, step.StableReplicas, step.CanaryReplicas)
		if step.OtherReplicas > 0 {
			row += fmt.Sprintf("+%d", step.OtherReplicas)
		}
		if step.CanaryWeight != nil {
			row += fmt.Sprintf(" @%d", *step.CanaryWeight)
		}
		for _, gate := range step.Gates {
			row += " " + string(gate.Kind)
			if gate.Background {
				row += "&"
			}
			if gate.Seconds > 0 {
				row += fmt.Sprintf(":%d", gate.Seconds)
			}
		}
		for _, route := range step.Routes {
			row += " [" + route.Name + "]"
		}
		rows = append(rows, row)
	}
	return rows
}
