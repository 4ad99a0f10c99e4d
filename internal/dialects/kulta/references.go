package kulta

import (
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// What KULTA never looks at in the objects that a Rollout names.
var (
	routeMissing = &validation.Rule{
		ID: "kulta-route-missing", Severity: validation.SeverityError, Class: validation.ClassMissing,
		Title: "The HTTPRoute must exist",
		Why:   "The controller goes on moving pods, and no traffic moves with them.",
	}
	portNotExposed = &validation.Rule{
		ID: "kulta-port-not-exposed", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "Both Services must expose the port that the route will use",
		Why:   "The controller points the route at that port, and requests to a Service without it fail.",
	}
	serviceReachesWrongPods = &validation.Rule{
		ID: "kulta-service-reaches-wrong-pods", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A routed Service should select its own set by " + typeLabel,
		Why:   "The controller never edits a Service, so traffic reaches the other set whatever the route says.",
	}
	routeRulesErased = &validation.Rule{
		ID: "kulta-route-rules-erased", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "The HTTPRoute should hold one plain rule",
		Why:   "The controller replaces all of its rules, with their matches, filters and timeouts.",
	}
)

func checkReferences(namespace string, l *layout, view *stores.Snapshot, report *pipeline.Report) {
	for _, side := range l.sides {
		if side.service == "" {
			continue
		}
		service := core.RequireService(view, report, namespace, side.service, side.field)
		if service != nil && l.routed {
			checkRoutedService(core.Services.Key(namespace, side.service), service, side, l, report)
		}
	}
	if l.route == "" {
		return
	}
	key := route.HTTPRoutes.Key(namespace, l.route)
	o, presence := report.Lookup(view, key, l.routeField())
	if presence == stores.Absent {
		report.Add(routeMissing, l.routeField(), "%s does not exist, so pods move and traffic does not", key).Related(key, "").
			Fix("add the HTTPRoute, or name one that exists")
	}
	if route := stores.ValueOf[route.Route](o); route != nil {
		if lost := droppedByController(route.Rules, l); lost != "" {
			report.Add(routeRulesErased, l.routeField(), "the controller replaces the rules of %s, which erases its %s", key, lost).
				Related(key, "spec.rules").Fix("give this Rollout an HTTPRoute of its own, with one plain rule")
		}
	}
}

func checkRoutedService(key stores.Key, service *core.Service, side side, l *layout, report *pipeline.Report) {
	exposed := slices.ContainsFunc(service.Ports, func(p corev1.ServicePort) bool { return p.Port == l.port })
	for _, port := range service.Ports {
		report.Depends(key.Name, strconv.Itoa(int(port.Port)))
	}
	if !exposed && validPort(l.port) {
		report.Add(portNotExposed, l.field.Child("port"), "%s does not expose port %d, to which the controller routes", key, l.port).
			Related(key, "spec.ports").Fix("set port to one that both Services expose, or add port %d to the Service", l.port)
	}

	role, selects := service.Selector[typeLabel]
	if role == side.role || len(service.Selector) == 0 {
		return
	}
	problem := "does not select on " + typeLabel + ", so it reaches both sets of pods"
	if selects {
		problem = "selects the " + role + " pods, not the " + side.role + " pods"
	}
	report.Add(serviceReachesWrongPods, side.field, "%s %s", key, problem).Related(key, "spec.selector").
		Fix("set %s: %s in its selector", typeLabel, side.role)
}

// droppedByController names what a user has put in the rules and the controller will not keep.
func droppedByController(rules []gatewayv1.HTTPRouteRule, l *layout) string {
	own := 0
	for i := range rules {
		switch rule := &rules[i]; {
		case len(rule.Filters) > 0 || slices.ContainsFunc(rule.BackendRefs, func(b gatewayv1.HTTPBackendRef) bool { return len(b.Filters) > 0 }):
			return "filters"
		case rule.Timeouts != nil:
			return "timeouts"
		case l.strategy == plan.StrategyABTesting && leadsToVariantB(rule, l):
			own++
		case slices.ContainsFunc(rule.Matches, matchesSomePaths):
			return "matches"
		}
	}
	if len(rules)-own > 1 {
		return "other rules"
	}
	return ""
}

// leadsToVariantB recognises the header and cookie rules that the controller writes.
func leadsToVariantB(rule *gatewayv1.HTTPRouteRule, l *layout) bool {
	return len(rule.BackendRefs) == 1 && string(rule.BackendRefs[0].Name) == l.sides[1].service &&
		len(rule.Matches) == 1 && len(rule.Matches[0].Headers) == 1
}

// matchesSomePaths is false for the match of every path, which the API server adds by default.
func matchesSomePaths(m gatewayv1.HTTPRouteMatch) bool {
	if len(m.Headers) > 0 || len(m.QueryParams) > 0 || m.Method != nil {
		return true
	}
	return m.Path != nil && (ptr.Deref(m.Path.Value, "/") != "/" ||
		ptr.Deref(m.Path.Type, gatewayv1.PathMatchPathPrefix) != gatewayv1.PathMatchPathPrefix)
}
