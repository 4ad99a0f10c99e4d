package routing

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

const apisixField = routingField + ".apisix.route"

// apisix routing sets the weights in the user's ApisixRoute, and copies it for
// each header route.
var apisix = router{
	name: "apisix", kinds: []*stores.Kind{route.ApisixRoutes}, headerRoutes: true,
	used:    func(t *v1alpha1.RolloutTrafficRouting) bool { return t.Apisix != nil },
	reads:   (*rollout).apisixKeys,
	creates: func(r *rollout) []stores.Key { return slices.Compact(r.keys(route.ApisixRoutes, r.headerSteps(true))) },
	edits: func(r *rollout, _ *stores.Snapshot) []plan.Write {
		if keys := r.apisixKeys(); len(keys) > 0 {
			return edit(route.ApisixRoutes, keys[0], "spec.http[].backends[].weight")
		}
		return nil
	},
	check: (*checker).checkAPISIX,
}

func (r *rollout) apisixKeys() []stores.Key {
	if named := r.routing.Apisix.Route; named != nil {
		return []stores.Key{route.ApisixRoutes.Key(r.Namespace, named.Name)}
	}
	return nil
}

func (c *checker) checkAPISIX() {
	spec := c.routing.Apisix.Route
	if spec == nil {
		c.report.Add(routerIncomplete, apisixField, "no route is named, so %s", panics).Fix("set route.name to the ApisixRoute")
		return
	}
	for _, named := range c.headerSteps(true) {
		c.requireFreeName(route.ApisixRoutes.Key(c.Namespace, named.name), named.field.Child("name"), "rename the header route")
	}
	o := c.require(route.ApisixRoutes.Key(c.Namespace, spec.Name), apisixField.Child("name"), loops)
	if o == nil {
		return
	}
	// Without rules, the rule must have the name of the route.
	steered := oneOrMany(spec.Name, apisixField.Child("name"), spec.Rules, apisixField.Child("rules"))
	rules := stores.ValueOf[route.ApisixRoute](o).HTTP
	names := make([]string, len(rules))
	for i, rule := range rules {
		names[i] = rule.Name
		listed := slices.ContainsFunc(steered, func(ref reference) bool { return ref.name == rule.Name })
		if !listed && slices.Contains(rule.Services(), c.canary.StableService) {
			c.reportNotSteered(o.Key, apisixField, plan.FieldPath("spec.http").Index(i), rule.Name, "add it to route.rules")
		}
	}
	for _, ref := range steered {
		if i := slices.Index(names, ref.name); i >= 0 {
			c.checkAPISIXRule(o.Key, ref, rules[i], plan.FieldPath("spec.http").Index(i))
			continue
		}
		c.report.Add(routeMissing, ref.field, "%s has no http rule named %q, so %s", o.Key, ref.name, loops).
			Related(o.Key, "spec.http").Fix("list the rules to steer under route.rules%s", hint(ref.name, names))
	}
}

func (c *checker) checkAPISIXRule(key stores.Key, ref reference, rule route.ApisixRule, at plan.FieldPath) {
	names := rule.Services()
	for _, service := range c.services() {
		if !slices.Contains(names, service.name) {
			c.report.Add(backendMissing, ref.field, "the rule %q of %s has no backend %q, so %s", rule.Name, key, service.name, loops).
				Related(key, at).Fix("add a backend with serviceName: %s%s", service.name, hint(service.name, names))
		}
	}
}
