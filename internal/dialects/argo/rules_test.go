package argo_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/preroll-dev/preroll/internal/dialects/argo"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/crd"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const (
	selector = testmanifest.Selector
	pods     = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: app, image: web:1, ports: [{containerPort: 80}]}]}}"
	plain    = "strategy: {canary: {}}"
	toPods   = "workloadRef: {apiVersion: apps/v1, kind: Deployment, name: web-pods}"
	// A plugin stands in for a router, since it refers to no other object.
	routed = "trafficRouting: {plugins: {example/router: {}}}"
)

func object(apiVersion, kind, name string, spec ...string) string {
	return "{apiVersion: " + apiVersion + ", kind: " + kind + ", metadata: {name: " + name + "}, spec: {" + strings.Join(spec, ", ") + "}}"
}

var rollout = testmanifest.Argo

func service(name, labels string) string {
	return object("v1", "Service", name, "selector: {"+labels+"}", "ports: [{port: 80}]")
}

func deployment(spec ...string) string { return testmanifest.Deployment("web-pods", spec...) }

func edit(text, from, to string) string { return strings.Replace(text, from, to, 1) }

func canary(fields string) string {
	return rollout("replicas: 4", selector, pods, "strategy: {canary: {"+fields+"}}")
}

func blueGreen(fields string) string {
	return rollout("replicas: 4", selector, pods, "strategy: {blueGreen: {activeService: live, "+fields+"}}")
}

func step(fields string) string { return canary("steps: [{" + fields + "}]") }

func experiment(template string) string {
	return step("experiment: {duration: 1m, templates: [{" + template + "}]}")
}

func container(fields string) string {
	return rollout(selector, edit(pods, "name: app", "name: app, "+fields), plain)
}

// apply lands documents on a cluster that has the Services live and next.
func apply(documents ...string) ruletest.Scenario { return onto("", documents...) }

func onto(state string, documents ...string) ruletest.Scenario {
	return ruletest.Scenario{
		State: ruletest.Join(service("live", "app: web"), service("next", "app: web"), state),
		Apply: ruletest.Join(documents...),
	}
}

func TestRules(t *testing.T) {
	ruletest.Run(t, slices.Concat(argo.OwnRules(), crd.Rules()), slices.Concat(specCases(), strategyCases(), experimentCases(), referenceCases()))
}

func specCases() []ruletest.Case {
	good := apply(canary(""))
	named := func(length int) ruletest.Scenario {
		return apply(edit(canary(""), "name: web", "name: "+strings.Repeat("w", length)))
	}
	volume := func(source string) ruletest.Scenario {
		return apply(edit(canary(""), "containers:", "volumes: [{name: scratch, "+source+"}], containers:"))
	}
	aggregator := func(name string) ruletest.Scenario {
		return apply(object("argoproj.io/v1alpha1", "AnalysisTemplate", "health", "metrics: [{name: m, provider: {datadog: {aggregator: "+name+"}}}]"))
	}
	return []ruletest.Case{
		{Rule: "field-required", Field: "spec.strategy.blueGreen.activeService", Fails: apply(rollout(selector, pods, "strategy: {blueGreen: {}}")), Passes: apply(blueGreen(""))},
		{Rule: "field-unknown", Field: "spec.template.metadata.creationTimestamp", Fails: apply(edit(canary(""), "metadata: {labels", "metadata: {creationTimestamp: null, labels")), Passes: good},
		{Rule: "field-value-unsupported", Mentions: "avg", Fails: aggregator("average"), Passes: aggregator("avg")},
		{Rule: "list-entry-repeated", Field: "spec.template.spec.containers[0].env[1]", Fails: apply(container("env: [{name: A}, {name: A}]")), Passes: apply(container("env: [{name: A}, {name: B}]"))},
		{Rule: "volume-field-dropped", Severity: validation.SeverityWarning, Mentions: "emptyDir", Fails: volume("emptydir: {}"), Passes: volume("emptyDir: {}")},
		{Rule: "volume-field-dropped", Name: "type", Severity: validation.SeverityWarning, Fails: volume("secret: {secretName: s, defaultMode: '256'}"), Passes: volume("secret: {secretName: s, defaultMode: 256}")},
		{Rule: "pod-template-invalid", Name: "image volume", Fails: volume("image: {reference: data}"), Passes: volume("image: {reference: data, pullPolicy: Always}")},
		{Rule: "name-too-long", Severity: validation.SeverityError, Fails: named(245), Passes: named(242)},
		{Rule: "count-negative", Field: "spec.replicas", Fails: apply(rollout("replicas: -1", selector, pods, plain)), Passes: apply(rollout("replicas: 0", selector, pods, plain))},
		{Rule: "progress-deadline-too-short", Field: "spec.minReadySeconds", Fails: apply(rollout("minReadySeconds: 600", selector, pods, plain)), Passes: apply(rollout("minReadySeconds: 599", selector, pods, plain))},
		{Rule: "selector-invalid", Name: "empty", Fails: apply(rollout("selector: {}", pods, plain)), Passes: good},
		{
			Rule: "selector-invalid", Name: "operator", Field: "spec.selector.matchExpressions[0].operator",
			Fails:  apply(rollout("selector: {matchExpressions: [{key: app, operator: Equals, values: [web]}]}", pods, plain)),
			Passes: apply(rollout("selector: {matchExpressions: [{key: app, operator: In, values: [web]}]}", pods, plain)),
		},
		{Rule: "selector-mismatch", Mentions: "app=api", Fails: apply(edit(canary(""), "app: web", "app: api")), Passes: apply(edit(canary(""), "{labels: {app: web", "{labels: {tier: front, app: web"))},
		{
			Rule:   "selector-changed",
			Fails:  onto(canary(""), strings.ReplaceAll(canary(""), "app: web", "app: api")),
			Passes: onto(ruletest.Join(deployment(selector, pods), canary("")), rollout(toPods, plain)),
		},
		{Rule: "pod-template-invalid", Name: "controller", Mentions: "InvalidSpec", Fails: apply(container("env: [{name: 1ST}]")), Passes: apply(container("env: [{name: FIRST}]"))},
		{
			Rule: "pod-template-invalid", Name: "ReplicaSet", Mentions: "refuses the ReplicaSet",
			Fails:  apply(container("securityContext: {privileged: true, allowPrivilegeEscalation: false}")),
			Passes: apply(container("securityContext: {privileged: true}")),
		},
		{Rule: "ephemeral-metadata-invalid", Name: "malformed", Fails: apply(canary("canaryMetadata: {labels: {role: a b}}")), Passes: apply(canary("canaryMetadata: {labels: {role: a-b}}"))},
		{Rule: "ephemeral-metadata-invalid", Name: "selector", Fails: apply(blueGreen("activeMetadata: {labels: {app: live}}")), Passes: apply(blueGreen("activeMetadata: {labels: {app: web}}"))},
	}
}

func strategyCases() []ruletest.Case {
	pair := func(rule, name, fails, passes string) ruletest.Case {
		return ruletest.Case{Rule: rule, Name: name, Severity: validation.SeverityError, Fails: apply(fails), Passes: apply(passes)}
	}
	const preferred = "antiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: {weight: "
	scale := func(fields string) string { return canary(routed + ", steps: [{setCanaryScale: {" + fields + "}}]") }
	threshold := func(fields string) string {
		return canary("steps: [{setWeight: 50}], replicaProgressThreshold: {" + fields + "}")
	}
	return []ruletest.Case{
		pair("strategy-invalid", "none", rollout(selector, pods), rollout(selector, pods, plain)),
		pair("strategy-invalid", "both", edit(blueGreen(""), "strategy: {", "strategy: {canary: {}, "), edit(blueGreen(""), "strategy: {", "strategy: {canary: null, ")),
		pair("anti-affinity-invalid", "weight", canary(preferred+"101}}"), canary(preferred+"100}}")),
		pair("anti-affinity-invalid", "no form", blueGreen("antiAffinity: {}"), blueGreen("antiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {}}")),
		pair("revision-limit-above-history", "", blueGreen("scaleDownDelayRevisionLimit: 11"), blueGreen("scaleDownDelayRevisionLimit: 10")),
		pair("count-negative", "preview", blueGreen("previewReplicaCount: -1"), blueGreen("previewReplicaCount: 0")),
		pair("count-negative", "canary scale", scale("weight: -25"), scale("weight: -24")),
		pair("surge-invalid", "zeros", canary("maxSurge: 0%, maxUnavailable: 0"), canary("maxSurge: 0%, maxUnavailable: 1%")),
		pair("surge-invalid", "fraction", canary("maxSurge: 12.5%"), canary("maxSurge: 12.5%, "+routed)),
		pair("surge-invalid", "negative", canary("maxSurge: -25%"), canary("maxSurge: -10%")),
		pair("router-required", "delay", canary("scaleDownDelaySeconds: 5"), canary("abortScaleDownDelaySeconds: 5")),
		pair("router-required", "scale", step("setCanaryScale: {replicas: 1}"), scale("replicas: 1")),
		pair("dynamic-scale-with-delay", "", canary(routed+", dynamicStableScale: true, scaleDownDelaySeconds: 5"), canary(routed+", dynamicStableScale: true")),
		pair("step-invalid", "empty", step("pause: null"), step("pause: {}")),
		pair("step-invalid", "two actions", step("setWeight: 5, pause: {}"), canary(routed+", steps: [{setWeight: 5, setCanaryScale: {replicas: 1}}]")),
		pair("weight-out-of-range", "", step("setWeight: 101"), step("setWeight: 100")),
		{Rule: "pause-duration-invalid", Mentions: "48h", Fails: apply(step("pause: {duration: 2d}")), Passes: apply(step("pause: {duration: 48h}"))},
		pair("progress-threshold-unreachable", "pods", threshold("type: Pods, value: 3"), threshold("type: Pods, value: 2")),
		pair("progress-threshold-unreachable", "percent", threshold("type: Percent, value: 101"), threshold("type: Percent, value: 100")),
		pair("service-name-invalid", "same", blueGreen("previewService: live"), blueGreen("previewService: next")),
		pair("service-name-invalid", "empty", canary(`pingPong: {pingService: live, pongService: ""}`), canary("pingPong: {pingService: live, pongService: next}")),
	}
}

func experimentCases() []ruletest.Case {
	const trial = "name: trial, specRef: canary"
	invalid := func(field, fails, passes string) ruletest.Case {
		return ruletest.Case{
			Rule: "experiment-invalid", Name: field, Field: "spec.strategy.canary.steps[0].experiment.templates" + field,
			Fails: apply(experiment(fails)), Passes: apply(experiment(passes)),
		}
	}
	return []ruletest.Case{
		invalid("[0].specRef", "name: trial, specRef: new", trial),
		invalid("[0].name", "name: Trial, specRef: canary", trial),
		invalid("[0].name", "service: {}, specRef: canary, name: "+strings.Repeat("t", 50), "specRef: canary, name: "+strings.Repeat("t", 50)),
		invalid("[1].name", trial+"}, {"+trial, trial+"}, {name: base, specRef: stable"),
		invalid("[0].selector", trial+", selector: {matchLabels: {app: x}}", trial+", selector: {matchLabels: {app: x}}, metadata: {labels: {app: x}}"),
		invalid("[0].service.name", trial+", service: {name: a.b}", trial+", service: {name: a-b}"),
		{Rule: "experiment-never-ends", Fails: apply(edit(experiment(trial), "1m", "soon")), Passes: apply(edit(experiment(trial), "duration: 1m, ", ""))},
		{Rule: "experiment-service-taken", Fails: apply(experiment(trial + ", service: {name: next}")), Passes: apply(experiment(trial + ", service: {name: trial}"))},
	}
}

func referenceCases() []ruletest.Case {
	stable := canary("stableService: live")
	second := edit(stable, "name: web", "name: web-two")
	labelled := edit(stable, "{labels: {app: web", "{labels: {tier: front, app: web")
	narrowed := service("live", "app: web, tier: front")
	handover := onto(stable, second)
	handover.Delete = stable
	borrowed := func(replicas string) string {
		return rollout("replicas: "+replicas, toPods, "strategy: {blueGreen: {activeService: live}}")
	}
	idle := deployment("replicas: 0", selector, pods)
	return []ruletest.Case{
		{Rule: "service-missing", Field: "spec.strategy.canary.canaryService", Fails: apply(canary("canaryService: soon")), Passes: apply(canary("canaryService: soon"), service("soon", "app: web"))},
		{Rule: "service-selector-mismatch", Mentions: "tier=front", Fails: apply(stable, narrowed), Passes: apply(labelled, narrowed)},
		{Rule: "service-selector-mismatch", Name: "ephemeral", Mentions: "only stableMetadata adds", Fails: apply(canary("stableService: live, stableMetadata: {labels: {tier: front}}"), narrowed), Passes: apply(stable)},
		{Rule: "service-claimed", Mentions: "Rollout shop/web,", Fails: onto(stable, second), Passes: handover},
		{Rule: "service-claimed", Name: "stale annotation", Fails: apply(stable, edit(service("live", ""), "name: live", "name: live, annotations: {argo-rollouts.argoproj.io/managed-by-rollouts: gone}")), Passes: apply(stable)},
		{Rule: "service-drops-running-pods", Name: "alone", Severity: validation.SeverityError, Fails: onto(stable, narrowed), Passes: onto(labelled, narrowed)},
		{Rule: "service-drops-running-pods", Name: "with the pods", Severity: validation.SeverityWarning, Fails: onto(stable, narrowed, labelled), Passes: onto(stable, labelled)},
		{
			Rule:   "service-pinned-to-no-pods",
			Fails:  onto(ruletest.Join(idle, borrowed("4")), borrowed("0"), deployment("replicas: 4", selector, pods)),
			Passes: onto(ruletest.Join(idle, borrowed("4")), borrowed("0")),
		},
		{Rule: "workload-ref-missing", Fails: apply(rollout(toPods, plain)), Passes: ruletest.Scenario{Apply: rollout(toPods, plain), Offline: true}},
		{Rule: "workload-ref-invalid", Name: "kind", Fails: onto(idle, rollout(edit(toPods, "Deployment", "StatefulSet"), plain)), Passes: onto(idle, rollout(toPods, plain))},
		{Rule: "workload-ref-invalid", Name: "template too", Field: "spec.template", Fails: onto(idle, rollout(toPods, pods, plain)), Passes: onto(idle, rollout(toPods, selector, plain))},
		{
			Rule: "pod-template-invalid", Name: "borrowed", Field: "spec.workloadRef",
			Fails:  onto(ruletest.Join(idle, rollout(toPods, plain)), edit(idle, "name: app", "name: app, env: [{name: 1ST}]")),
			Passes: onto(ruletest.Join(idle, rollout(toPods, plain)), edit(idle, "web:1", "web:2")),
		},
	}
}
