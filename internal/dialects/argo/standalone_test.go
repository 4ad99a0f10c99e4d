package argo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

func TestExperimentsAndRunsOnTheirOwn(t *testing.T) {
	const metrics = "metrics: [{name: up, successCondition: 'result[0] > {{args.least}}', provider: {prometheus: {query: up}}}]"
	trial := ruletest.Object("argoproj.io/v1alpha1", "Experiment", "trial", `spec: {duration: 10m,
  analyses: [{name: check, templateName: health, args: [{name: least, value: '0.9'}]}],
  templates: [{name: new, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: app, image: 'a:1'}]}}}]}`)
	run := ruletest.Object("argoproj.io/v1alpha1", "AnalysisRun", "run", "spec: {args: [{name: least, value: '0.9'}], "+metrics+"}")
	health := ruletest.Object("argoproj.io/v1alpha1", "AnalysisTemplate", "health", "spec: {args: [{name: least}], "+metrics+"}")
	var cases []ruletest.Case
	for _, c := range [][5]string{
		{"field-type", "spec.templates[0].template.spec.containers[0].resources.limits.memory", trial, "image:", "resources: {limits: {memory: 2GB}}, image:"},
		{"pod-template-invalid", "spec.templates[0].template.spec.containers[0].name", trial, "name: app", "name: App"},
		{"selector-mismatch", "spec.templates[0].template.metadata.labels", trial, "app: a", "app: b"},
		{"experiment-never-ends", "spec.duration", trial, "10m", "1d"},
		{"analysis-template-missing", "spec.analyses[0].templateName", trial, "health", "helth"},
		{"analysis-argument-missing", "spec.analyses[0].templateName", trial, "least", "most"},
		{"analysis-argument-missing", "spec.args[0]", run, ", value: '0.9'", ""},
		{"analysis-condition-invalid", "spec.metrics[0].successCondition", run, "result[0]", "result"},
		{"analysis-metric-invalid", "spec.metrics[0].count", run, "name: up", "name: up, count: 3"},
	} {
		broken := edit(c[2], c[3], c[4])
		cases = append(cases, ruletest.Case{Rule: c[0], Field: c[1], Fails: onto(health, broken), Passes: onto(health, c[2])})

		generated := edit(broken, "metadata: {", "metadata: {ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, uid: u, controller: true}], ")
		assert.Empty(t, ruletest.Judge(t, onto(health, generated)).Findings, "the controller's own")
	}
	ruletest.Run(t, nil, cases)

	offline := ruletest.Judge(t, ruletest.Scenario{Apply: trial, Offline: true})
	assert.True(t, offline.Allowed)
	assert.Contains(t, fmt.Sprint(offline.NotChecked), "AnalysisTemplate shop/health")
}

func TestAWorkloadPastALimitIsNotChecked(t *testing.T) {
	stored := ruletest.Object("apps/v1", "Deployment", "pods", "spec: {template: {spec: {containers: "+list("{}", 251)+"}}}")
	verdict := ruletest.Judge(t, onto(stored, ruletest.Object("argoproj.io/v1alpha1", "Rollout", "web",
		"spec: {workloadRef: {apiVersion: apps/v1, kind: Deployment, name: pods}, strategy: {canary: {}}}")))
	assert.NotContains(t, ruletest.Broken(verdict), "pod-template-invalid")
	assert.Contains(t, fmt.Sprint(verdict.NotChecked), "Deployment shop/pods: it is past a limit")
}

func TestFindingsStopAtALimit(t *testing.T) {
	routes := ruletest.Object("networking.istio.io/v1", "VirtualService", "web",
		"spec: {http: [{name: "+strings.Repeat("r", 100_000)+", route: [{destination: {host: other}}]}]}")
	change := onto(routes, canary("stableService: a, canaryService: b, trafficRouting: {istio: {virtualServices: "+list("{name: web}", 400)+"}}"))
	testbudget.Require(t, 512<<20, func() { assert.Contains(t, ruletest.Broken(ruletest.Judge(t, change)), "limit-exceeded") })
}
