package routing

import (
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/stores"
)

const pluginsField = routingField + ".plugins"

// otherPlugins stands for the plugins that are not modelled. The controller lets
// a plugin do most things, and leaves the rest to it.
var otherPlugins = router{
	name: "plugin", headerRoutes: true, experimentWeights: true, maxWeight: true,
	used: func(t *v1alpha1.RolloutTrafficRouting) bool {
		for name := range t.Plugins {
			if name != gatewayPlugin {
				return true
			}
		}
		return false
	},
	needsServices: func(*rollout) bool { return false },
	reads:         func(*rollout) []stores.Key { return nil },
	check: func(c *checker) {
		for _, name := range slices.Sorted(maps.Keys(c.routing.Plugins)) {
			switch {
			case name == gatewayPlugin:
			case strings.EqualFold(name, gatewayPlugin):
				c.report.Add(routerIncomplete, pluginsField, "the Gateway API plugin reads its settings under %q and not %q, so %s", gatewayPlugin, name, loops).
					Fix("write %s", gatewayPlugin)
			default:
				c.report.NotChecked(pluginsField, "the traffic router plugin %s, its settings and its objects", name)
			}
		}
	},
}
