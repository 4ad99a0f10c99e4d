package routing

import (
	"slices"

	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var (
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
)

// ingress is an Ingress that NGINX or ALB routing names.
type ingress struct {
	*route.Ingress
	object *stores.Object
	// field is where the Rollout names it.
	field plan.FieldPath
}

func backendField(path route.IngressPath) plan.FieldPath {
	return plan.FieldPath("spec.rules").Index(path.Rule).Child("http.paths").Index(path.Index).Child("backend")
}

// requireIngress returns false if the Ingress is absent or unknown.
func (c *checker) requireIngress(ref reference, outcome string) (ingress, bool) {
	o := c.require(route.Ingresses.Key(c.Namespace, ref.name), ref.field, outcome)
	return ingress{Ingress: stores.ValueOf[route.Ingress](o), object: o, field: ref.field}, o != nil
}

// requirePathTo checks that a rule leads to a Service; a default backend does
// not count. The controller's search takes every path before it for a Service.
func (c *checker) requirePathTo(in ingress, service, outcome string) {
	found := in.ByService.Of(service)
	for _, i := range in.ToResources {
		if len(found) == 0 || i < found[0] {
			c.reportResourceBackend(in, in.Paths[i])
		}
	}
	if len(found) > 0 {
		return
	}
	others := slices.DeleteFunc(in.ByService.Near(service), c.manages)
	c.report.Add(backendMissing, in.field, "no rule of %s has the backend %q, so %s", in.object.Key, service, outcome).
		Related(in.object.Key, "spec.rules").Fix("add a path to %q under its rules%s", service, hint(service, others))
}

// requireOnlyServices checks an Ingress all of whose paths the controller goes
// through.
func (c *checker) requireOnlyServices(in ingress) {
	for _, i := range in.WithoutHTTP {
		c.report.Add(objectUnusable, in.field, "%s has a rule without http, on which %s", in.object.Key, panics).
			Related(in.object.Key, plan.FieldPath("spec.rules").Index(i)).Fix("give that rule a path, or move it to another Ingress")
	}
	for _, i := range in.ToResources {
		c.reportResourceBackend(in, in.Paths[i])
	}
}

func (c *checker) reportResourceBackend(in ingress, path route.IngressPath) {
	// The position of a path moves as header routes come and go; that of its rule
	// does not.
	c.report.Add(objectUnusable, in.field, "%s has a backend that is not a Service, on which %s", in.object.Key, panics).
		Related(in.object.Key, plan.FieldPath("spec.rules").Index(path.Rule)).Fix("move that path to another Ingress")
}

// withManagedNames returns names, followed by those in managedRoutes.
func (r *rollout) withManagedNames(names ...string) []string {
	all := slices.Clone(names)
	for _, route := range r.routing.ManagedRoutes {
		all = append(all, route.Name)
	}
	return all
}
