package kulta_test

import (
	"fmt"
	"strings"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

const (
	pods    = testmanifest.Pods
	routed  = "trafficRouting: {gatewayAPI: {httpRoute: web}}"
	header  = "variantBMatch: {header: {name: X-Cohort, value: beta}}"
	oneStep = "steps: [{setWeight: 100}]"
	waits   = "steps: [{setWeight: 20, pause: {duration: 1m}}, {setWeight: 50, pause: {duration: 2m}}]"
	simple  = "strategy: {simple: {}}"
)

func rollout(spec ...string) string { return testmanifest.KULTA(append([]string{pods}, spec...)...) }

func alpha(manifest string) string { return edit(manifest, "v1beta1", "v1alpha1") }

func promoted(manifest string) string {
	return edit(manifest, "metadata: {name: web}", `metadata: {name: web, annotations: {kulta.io/promote: "true"}}`)
}

func edit(text, old, replacement string) string { return strings.Replace(text, old, replacement, 1) }

func canary(fields ...string) string {
	return "strategy: {canary: {stableService: stable, canaryService: canary, " + strings.Join(fields, ", ") + "}}"
}

func blueGreen(fields ...string) string {
	return "strategy: {blueGreen: {activeService: active, previewService: preview, " + strings.Join(fields, ", ") + "}}"
}

func abTest(fields ...string) string {
	return "strategy: {abTesting: {variantAService: variant-a, variantBService: variant-b, " + strings.Join(fields, ", ") + "}}"
}

func service(name, selector string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Service, metadata: {name: %s}, spec: {selector: {app: web, %s}, ports: [{port: 80}]}}", name, selector)
}

func route(rules string) string {
	return "{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute, metadata: {name: web}, spec: {rules: [" + rules + "]}}"
}

// network has a Service for every role, named after it, and the route.
func network() string {
	documents := []string{route("{backendRefs: [{name: stable, port: 80}]}")}
	for _, role := range []string{"stable", "canary", "active", "preview", "variant-a", "variant-b"} {
		documents = append(documents, service(role, "rollouts.kulta.io/type: "+role))
	}
	return ruletest.Join(documents...)
}

func apply(manifests ...string) ruletest.Scenario {
	return ruletest.Scenario{State: network(), Apply: ruletest.Join(manifests...)}
}

func create(spec ...string) ruletest.Scenario { return apply(rollout(spec...)) }

func update(stored, status, manifest string) ruletest.Scenario {
	return ruletest.Scenario{State: ruletest.Join(network(), stored+"status: {"+status+"}"), Apply: manifest}
}
