package kubevela_test

import (
	"fmt"
	"strings"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

const (
	deployment  = "apiVersion: apps/v1, kind: Deployment"
	statefulSet = "apiVersion: apps/v1, kind: StatefulSet"
	cloneSet    = "apiVersion: apps.kruise.io/v1alpha1, kind: CloneSet"
	job         = "apiVersion: batch/v1, kind: Job"

	template = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}"

	v1ToV2 = "sourceAppRevisionName: store-v1, targetAppRevisionName: store-v2"
	onlyV2 = "targetAppRevisionName: store-v2"
	ten    = "rolloutBatches: [{replicas: 2}, {replicas: 3}, {replicas: 5}]"

	running  = "rollingState: rollingInBatches, currentBatch: 1, upgradedReplicas: 5, rolloutTargetSize: 10"
	finished = "rollingState: rolloutSucceed, currentBatch: 2, upgradedReplicas: 10, rolloutTargetSize: 10"
)

func edit(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

func batches(sizes ...string) string {
	return "rolloutBatches: [{replicas: " + strings.Join(sizes, "}, {replicas: ") + "}]"
}

func component(name, kind string) string {
	return fmt.Sprintf("{kind: Component, metadata: {name: %s}, spec: {workload: {%s, spec: {%s}}}}", name, kind, template)
}

// appRevision has the older, rendered form.
func appRevision(n int, kind string, names ...string) string {
	var rendered, revisions []string
	for _, name := range names {
		rendered = append(rendered, "{raw: "+component(name, kind)+"}")
		revisions = append(revisions, fmt.Sprintf("{revisionName: %s-v%d}", name, n))
	}
	return fmt.Sprintf("{apiVersion: core.oam.dev/v1beta1, kind: ApplicationRevision, metadata: {name: store-v%d}, spec: {components: [%s], applicationConfiguration: {spec: {components: [%s]}}}}",
		n, strings.Join(rendered, ", "), strings.Join(revisions, ", "))
}

// newerRevision names its component's type and nothing rendered.
func newerRevision(n int) string {
	return fmt.Sprintf("{apiVersion: core.oam.dev/v1beta1, kind: ApplicationRevision, metadata: {name: store-v%d}, spec: {application: {spec: {components: [{name: web, type: service}]}}, componentDefinitions: {service: {spec: {workload: {definition: {%s}}}}}}}", n, deployment)
}

func controllerRevision(n int, kind string) string {
	return fmt.Sprintf("{apiVersion: apps/v1, kind: ControllerRevision, metadata: {name: web-v%d}, revision: %d, data: %s}", n, n, component("web", kind))
}

func live(kind, name string, replicas int) string {
	return fmt.Sprintf("{%s, metadata: {name: %s, labels: {app.oam.dev/component: web, app.oam.dev/appRevision: store-v1}}, spec: {replicas: %d, %s}}", kind, name, replicas, template)
}

// cluster has two revisions in both forms, and the first one running.
func cluster(kind string, replicas int) string {
	name := "web"
	if kind == deployment {
		name = "web-v1"
	}
	return ruletest.Join(appRevision(1, kind, "web"), appRevision(2, kind, "web"),
		controllerRevision(1, kind), controllerRevision(2, kind), live(kind, name, replicas))
}

func appRollout(revisions string, plan ...string) string {
	return testmanifest.AppRollout("store", revisions, "rolloutPlan: {"+strings.Join(plan, ", ")+"}")
}

func standard(target string, plan ...string) string {
	return testmanifest.VelaRollout("componentName: web", "targetRevisionName: "+target, "rolloutPlan: {"+strings.Join(plan, ", ")+"}")
}

func on(state string, manifests ...string) ruletest.Scenario {
	return ruletest.Scenario{State: state, Apply: ruletest.Join(manifests...)}
}

func apply(manifests ...string) ruletest.Scenario { return on(cluster(deployment, 10), manifests...) }

func update(stored, status string, manifests ...string) ruletest.Scenario {
	return on(ruletest.Join(cluster(deployment, 10), stored+"status: {"+status+"}"), manifests...)
}

// afterV1 is a change to a standard Rollout that has brought up web-v1.
func afterV1(manifests ...string) ruletest.Scenario {
	return update(standard("web-v1", "targetSize: 10"), finished+", lastTargetRevision: web-v1", manifests...)
}
