package routing_test

import (
	"fmt"
	"strings"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

const (
	bothServices = "stableService: web-stable, canaryService: web-canary"
	plainSteps   = "{setWeight: 25}, {pause: {}}"
	headerStep   = "{setHeaderRoute: {name: testers, match: [{headerName: x-tester, headerValue: {exact: a}}]}}"
	mirrorStep   = "{setMirrorRoute: {name: copy, match: [{method: {exact: GET}}]}}"
	headerSteps  = "{setWeight: 25}, " + headerStep + ", {pause: {}}"
	managed      = ", managedRoutes: [{name: testers}, {name: copy}]"

	viaNginx      = "nginx: {stableIngress: web}"
	viaALB        = "alb: {ingress: web, servicePort: 80}"
	viaIstio      = "istio: {virtualService: {name: web, routes: [main]}}"
	viaOnlyRoute  = "istio: {virtualService: {name: web}}"
	viaSubsets    = "istio: {virtualService: {name: web}, destinationRule: {name: web, stableSubsetName: current, canarySubsetName: next}}"
	viaTraefik    = "traefik: {weightedTraefikServiceName: web}"
	viaAmbassador = "ambassador: {mappings: [web]}"
	viaAPISIX     = "apisix: {route: {name: web, rules: [main]}}"
	meshNodes     = ", virtualNodeGroup: {stableVirtualNodeRef: {name: old}, canaryVirtualNodeRef: {name: new}}"
	viaAppMesh    = "appMesh: {virtualService: {name: web}" + meshNodes + "}"
	viaGateway    = "plugins: {argoproj-labs/gatewayAPI: {httpRoute: web}}"

	stablePath   = "{path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {number: 80}}}}"
	actionPath   = "{path: /, pathType: Prefix, backend: {service: {name: web-stable, port: {name: use-annotation}}}}"
	resourcePath = "{path: /static, pathType: Prefix, backend: {resource: {apiGroup: a.example, kind: Bucket, name: b}}}"
	hostSplit    = "route: [{destination: {host: web-stable}, weight: 100}, {destination: {host: web-canary}, weight: 0}]"
	mainRoute    = "{name: main, " + hostSplit + "}"
	subsetRoute  = "{route: [{destination: {host: web, subset: current}, weight: 100}, {destination: {host: web, subset: next}, weight: 0}]}"
	gatewayRule  = "{backendRefs: [{name: web-stable, port: 80}, {name: web-canary, port: 80}]}"
)

func object(apiVersion, kind, name, spec string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: %s}, spec: {%s}}", apiVersion, kind, name, spec)
}

func service(name string) string {
	return object("v1", "Service", name, "selector: {app: web}, ports: [{port: 80}]")
}

func canary(fields string) string {
	return testmanifest.Rollout{Container: "ports: [{containerPort: 80}]", Strategy: "canary: {" + fields + "}"}.YAML()
}

func rollout(routing, steps string) string {
	return canary(bothServices + ", trafficRouting: {" + routing + "}, steps: [" + steps + "]")
}

func ingress(paths ...string) string {
	return object("networking.k8s.io/v1", "Ingress", "web, annotations: {team: a}", "rules: [{http: {paths: ["+strings.Join(paths, ", ")+"]}}]")
}

func virtualService(spec string) string {
	return object("networking.istio.io/v1", "VirtualService", "web", spec)
}

func httpRoutes(routes ...string) string {
	return virtualService("http: [" + strings.Join(routes, ", ") + "]")
}

func destinationRule(subsets string) string {
	return object("networking.istio.io/v1", "DestinationRule", "web", "host: web, subsets: ["+subsets+"]")
}

func traefikService(group string) string {
	return object(group+"/v1alpha1", "TraefikService", "web", "weighted: {services: [{name: web-stable}, {name: web-canary}]}")
}

func mapping(name, spec string) string { return object("getambassador.io/v2", "Mapping", name, spec) }

func apisixRoute(name string) string {
	return object("apisix.apache.org/v2", "ApisixRoute", name, "http: [{name: main, backends: [{serviceName: web-stable}, {serviceName: web-canary}]}]")
}

func mesh() string {
	const version = "appmesh.k8s.aws/v1beta2"
	return ruletest.Join(
		object(version, "VirtualService", "web", "provider: {virtualRouter: {virtualRouterRef: {name: hub}}}"),
		object(version, "VirtualRouter", "hub", "routes: [{name: main, httpRoute: {action: {weightedTargets: "+
			"[{virtualNodeRef: {name: old}, weight: 100}, {virtualNodeRef: {name: new}, weight: 0}]}}}]"),
		object(version, "VirtualNode", "old", "podSelector: {matchLabels: {app: web}}"),
		object(version, "VirtualNode", "new", "podSelector: {matchLabels: {app: web}}"),
	)
}

func gatewayRoute(kind string, rules ...string) string {
	return object("gateway.networking.k8s.io/v1", kind, "web, labels: {canary: web}", "rules: ["+strings.Join(rules, ", ")+"]")
}

// all is the documents and the two Services.
func all(documents ...string) string {
	return ruletest.Join(append(documents, service("web-stable"), service("web-canary"))...)
}

// example applies a sound set of documents, and breaks it with one edit.
func example(rule, name, sound, from, to, mentions string) ruletest.Case {
	return ruletest.Case{
		Rule: rule, Name: name, Mentions: mentions,
		Passes: ruletest.Scenario{Apply: sound}, Fails: ruletest.Scenario{Apply: strings.Replace(sound, from, to, 1)},
	}
}
