package testmanifest

import "fmt"

// VirtualService returns one named edge, with a route that splits between the
// Services web and next.
func VirtualService(route string) string {
	return fmt.Sprintf(`---
apiVersion: networking.istio.io/v1
kind: VirtualService
metadata: {name: edge}
spec:
  hosts: [shop.example]
  http: [{name: %s, route: [{destination: {host: web}, weight: 100}, {destination: {host: next}, weight: 0}]}]
`, route)
}

// Routed returns a Rollout that steers the route main of a VirtualService, which
// is named as Argo does it, and the Services web and next for its pods.
func Routed(name, virtualService string) string {
	routing := "canaryService: next, trafficRouting: {istio: {virtualService: {name: " + virtualService + ", routes: [main]}}}"
	return Rollout{Name: name, Service: "web", Canary: routing}.YAML() + Service("web", name) + Service("next", name)
}
