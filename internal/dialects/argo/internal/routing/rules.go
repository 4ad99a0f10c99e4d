package routing

import "github.com/preroll-dev/preroll/pkg/validation"

// Faults in the Rollout's own spec.
var (
	serviceRequired = &validation.Rule{
		ID: "router-needs-services", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A traffic router needs the Services between which it splits",
		Why:   "Without stableService and canaryService, or rootService for ALB with ping-pong, the controller has nothing to give a weight to.",
	}
	routerIncomplete = &validation.Rule{
		ID: "router-incomplete", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A router's block must name its objects, in one way",
		Why:   "The controller marks the Rollout InvalidSpec, or panics on the part that is left out.",
	}
	routerValueInvalid = &validation.Rule{
		ID: "router-value-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A router's settings must be within their range",
		Why:   "The controller stores the Rollout, then fails each time it sets a weight.",
	}
	routerUnsupported = &validation.Rule{
		ID: "router-lacks-feature", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Header routes, mirrors, experiment weights, ping-pong and maxTrafficWeight need a router that has them",
		Why:   "The controller marks the Rollout InvalidSpec.",
	}
	routeNotManaged = &validation.Rule{
		ID: "route-not-managed", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A route that a step sets must be listed in managedRoutes",
		Why:   "The controller marks the Rollout InvalidSpec.",
	}
	matchInvalid = &validation.Rule{
		ID: "route-match-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A match must have exactly one of exact, prefix and regex, and with ALB only exact",
		Why:   "The controller marks the Rollout InvalidSpec, or the API server refuses the route that it writes.",
	}
	generatedInvalid = &validation.Rule{
		ID: "generated-name-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Names and annotation keys that the controller derives must be well formed",
		Why:   "The API server refuses the controller's write, which is retried for ever.",
	}
)

// Faults in how the Rollout and its router's objects fit together.
var (
	routerObjectMissing = &validation.Rule{
		ID: "router-object-missing", Severity: validation.SeverityError, Class: validation.ClassMissing,
		Title: "Every Ingress, VirtualService or other router object that a Rollout names must exist",
		Why:   "The controller cannot set a weight without it, so the rollout stops.",
	}
	routeMissing = &validation.Rule{
		ID: "route-missing", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "The routes that a Rollout steers must be in the router's object, and be told apart from the others",
		Why:   "The controller finds no route to put the weights on, so the rollout stops.",
	}
	backendMissing = &validation.Rule{
		ID: "route-backend-missing", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A steered route must have the Rollout's Services or subsets as backends",
		Why:   "The controller changes the weights of backends that are there and adds none, so the rollout stops.",
	}
	objectUnusable = &validation.Rule{
		ID: "router-object-unusable", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A router's object must have a shape that the controller can edit",
		Why:   "Some objects that Kubernetes accepts, such as an Ingress rule without http, make the controller fail or panic on every pass.",
	}
	managedRouteSteered = &validation.Rule{
		ID: "managed-route-steered", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "managedRoutes must not name the route that carries the weights",
		Why:   "The controller deletes every managed route between updates, which takes production traffic with it.",
	}
	nameTaken = &validation.Rule{
		ID: "generated-name-taken", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "No other object may have the name of one that the controller creates",
		Why:   "The controller will not touch an Ingress, TrafficSplit or ApisixRoute that it does not own, and fails on every pass. A Mapping it deletes.",
	}
)

// Rollouts that finish while traffic does something else.
var (
	weightsIgnored = &validation.Rule{
		ID: "weights-ignored", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "The weights that the controller sets should reach the traffic",
		Why:   "The steps pass and analysis sees an idle canary; then all traffic moves at once at promotion.",
	}
	weightsDistorted = &validation.Rule{
		ID: "weights-distorted", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Weights should add up to what the router counts to",
		Why:   "The router gets negative weights or shares other than the steps say, or refuses the edit.",
	}
	routeNotSteered = &validation.Rule{
		ID: "route-not-steered", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "Every route to the stable pods in a steered object should follow the weights",
		Why:   "Its requests never meet the canary, and all move to the new version at once at promotion.",
	}
	destinationDeleted = &validation.Rule{
		ID: "destination-deleted", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A router's object should hold nothing that the controller deletes",
		Why:   "The controller removes other destinations from a steered Istio route, other subsets from its DestinationRule, and any route named in managedRoutes.",
	}
	destinationEmpty = &validation.Rule{
		ID: "destination-unreachable", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "Every destination that gets a weight should lead to the Rollout's pods",
		Why:   "The controller does not look, so the steps pass while that share of the requests fails.",
	}
	canaryWithoutPods = &validation.Rule{
		ID: "canary-without-pods", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "The canary should have pods while a weight, header route or mirror points at it",
		Why:   "With no canary pod the controller holds the weight at 0 and removes its header and mirror routes, and it does not put them back.",
	}
	surgeIgnored = &validation.Rule{
		ID: "max-surge-ignored", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "maxSurge does not limit a canary that has trafficRouting",
		Why:   "The update starts more pods than the spec seems to allow, up to twice the replicas.",
	}
	routerAbandoned = &validation.Rule{
		ID: "router-left-steered", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A Rollout should not let go of a router that still holds its edits",
		Why:   "The controller resets no weight in an object that it no longer steers, and never takes its pod hash out of an App Mesh node.",
	}
)

// Rules lists the rules of this package.
func Rules() []*validation.Rule {
	return []*validation.Rule{
		serviceRequired, routerIncomplete, routerValueInvalid, routerUnsupported, routeNotManaged, matchInvalid, generatedInvalid,
		routerObjectMissing, routeMissing, backendMissing, objectUnusable, managedRouteSteered, nameTaken,
		weightsIgnored, weightsDistorted, routeNotSteered, destinationDeleted, destinationEmpty,
		canaryWithoutPods, surgeIgnored, routerAbandoned,
	}
}
