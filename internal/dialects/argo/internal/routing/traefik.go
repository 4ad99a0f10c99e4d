package routing

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

const traefikField = routingField + ".traefik.weightedTraefikServiceName"

// traefik routing sets the weights in the user's TraefikService. The controller reads
// the old API group unless a flag says otherwise.
var traefik = router{
	name: "traefik", kinds: []*stores.Kind{route.OldTraefikServices, route.NewTraefikServices},
	used: func(t *v1alpha1.RolloutTrafficRouting) bool { return t.Traefik != nil },
	reads: func(r *rollout) []stores.Key {
		return []stores.Key{r.traefikKey(route.OldTraefikServices), r.traefikKey(route.NewTraefikServices)}
	},
	edits: func(r *rollout, view *stores.Snapshot) []plan.Write {
		kind := r.traefikKindIn(view)
		return edit(kind, r.traefikKey(kind), "spec.weighted.services[].weight")
	},
	check: (*checker).checkTraefik,
}

func (r *rollout) traefikKey(kind *stores.Kind) stores.Key {
	return kind.Key(r.Namespace, r.routing.Traefik.WeightedTraefikServiceName)
}

// traefikKindIn returns the group that has the Rollout's TraefikService, or else
// one that may have it.
func (r *rollout) traefikKindIn(view *stores.Snapshot) *stores.Kind {
	_, inOld := view.Get(r.traefikKey(route.OldTraefikServices))
	_, inNew := view.Get(r.traefikKey(route.NewTraefikServices))
	if (inNew == stores.Present && inOld != stores.Present) || (inNew == stores.Unknown && inOld == stores.Absent) {
		return route.NewTraefikServices
	}
	return route.OldTraefikServices
}

func (c *checker) checkTraefik() {
	kind := c.traefikKindIn(c.view)
	key := c.traefikKey(kind)
	if _, presence := c.view.Get(key); presence == stores.Absent && key.Name != "" {
		c.report.Add(routerObjectMissing, traefikField, "%s does not exist in either of Traefik's API groups, so %s", key, loops).
			Related(key, "").Related(c.traefikKey(route.NewTraefikServices), "").Fix("add the TraefikService, or name one that exists")
		return
	}
	o := c.require(key, traefikField, loops)
	if o == nil {
		return
	}
	if kind == route.NewTraefikServices {
		c.report.NotChecked(traefikField, "whether the controller runs with --traefik-api-group=traefik.io, without which it does not find %s", key)
	}
	var names []string
	for _, service := range stores.ValueOf[route.TraefikService](o).Weighted.Services {
		names = append(names, service.Name)
	}
	if unnamed := slices.Index(names, ""); unnamed >= 0 && unnamed < c.lastService(names) {
		c.report.Add(objectUnusable, traefikField, "%s has a weighted service without a name, so %s", key, loops).
			Related(key, plan.FieldPath("spec.weighted.services").Index(unnamed)).Fix("name that service, or remove it")
	}
	for _, service := range c.services() {
		if !slices.Contains(names, service.name) {
			c.report.Add(backendMissing, traefikField, "%s has no weighted service %q, so %s", key, service.name, loops).
				Related(key, "spec.weighted.services").Fix("add %q to its spec.weighted.services%s", service.name, hint(service.name, names))
		}
	}
}

// lastService returns how far the controller reads a list of backends to find
// both Services.
func (r *rollout) lastService(names []string) int {
	return max(slices.Index(names, r.canary.StableService), slices.Index(names, r.canary.CanaryService))
}
