package routing

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// gatewaySettings is the plugin's block. Like the plugin, encoding/json ignores
// unknown keys and the case of known ones.
type gatewaySettings struct {
	Namespace                                                                string
	HTTPRoute, GRPCRoute, TCPRoute, TLSRoute                                 string
	HTTPRoutes, GRPCRoutes, TCPRoutes, TLSRoutes                             []listedGatewayRoute
	HTTPRouteSelector, GRPCRouteSelector, TCPRouteSelector, TLSRouteSelector *metav1.LabelSelector
	// These only have to be of the right type.
	DisableInProgressLabel                   bool
	InProgressLabelKey, InProgressLabelValue string
}

type listedGatewayRoute struct {
	Name            string
	UseHeaderRoutes bool
}

// gatewayConfig is gatewaySettings with its four kinds and three forms merged.
type gatewayConfig struct {
	namespace string
	named     []gatewayRoute
	selectors []gatewaySelector
}

type gatewayRoute struct {
	kind  *stores.Kind
	key   stores.Key
	field plan.FieldPath
	// headers is true if header routes are added to it.
	headers bool
}

type gatewaySelector struct {
	labels.Selector
	kind  *stores.Kind
	field plan.FieldPath
	// keys lead to the routes that it may match.
	keys []stores.Key
}

func (r *rollout) gatewayConfig() (gatewayConfig, error) {
	var s gatewaySettings
	if raw := r.routing.Plugins[gatewayPlugin]; len(raw) > 0 {
		if err := json.Unmarshal(raw, &s); err != nil {
			if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
				err = fmt.Errorf("%s cannot be of type %s", cmp.Or(mismatch.Field, "the block"), mismatch.Value)
			}
			return gatewayConfig{}, err
		}
	}
	config := gatewayConfig{namespace: cmp.Or(s.Namespace, r.Namespace)}
	err := cmp.Or(
		config.add(route.HTTPRoutes, "httpRoute", s.HTTPRoute, s.HTTPRoutes, s.HTTPRouteSelector),
		config.add(route.GRPCRoutes, "grpcRoute", s.GRPCRoute, s.GRPCRoutes, s.GRPCRouteSelector),
		config.add(route.TCPRoutes, "tcpRoute", s.TCPRoute, s.TCPRoutes, s.TCPRouteSelector),
		config.add(route.TLSRoutes, "tlsRoute", s.TLSRoute, s.TLSRoutes, s.TLSRouteSelector),
	)
	return config, err
}

func (g *gatewayConfig) add(kind *stores.Kind, option, one string, many []listedGatewayRoute, selector *metav1.LabelSelector) error {
	field := gatewayField.Child(option)
	if one != "" {
		g.named = append(g.named, gatewayRoute{kind, kind.Key(g.namespace, one), field, takesHeaderRoutes(kind)})
	}
	for i, route := range many {
		g.named = append(g.named, gatewayRoute{kind, kind.Key(g.namespace, route.Name), gatewayField.Child(option + "s").Index(i).Child("name"), route.UseHeaderRoutes && takesHeaderRoutes(kind)})
	}
	if selector == nil {
		return nil
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return fmt.Errorf("%sSelector: %w", option, err)
	}
	g.selectors = append(g.selectors, gatewaySelector{parsed, kind, gatewayField.Child(option + "Selector"), core.SelectorKeys(kind.Kind, g.namespace, selector)})
	return nil
}

func takesHeaderRoutes(kind *stores.Kind) bool {
	return kind == route.HTTPRoutes || kind == route.GRPCRoutes
}

// routes returns the routes that are named, then those that a selector finds.
func (g *gatewayConfig) routes(view *stores.Snapshot) []gatewayRoute {
	routes := slices.Clone(g.named)
	for _, selector := range g.selectors {
		var candidates []*stores.Object
		for _, key := range selector.keys {
			candidates = slices.AppendSeq(candidates, view.EachAffecting(key))
		}
		for _, o := range candidates {
			named := slices.ContainsFunc(g.named, func(r gatewayRoute) bool { return r.key == o.Key })
			if !named && selector.Matches(labels.Set(o.Labels)) {
				routes = append(routes, gatewayRoute{kind: selector.kind, key: o.Key, field: selector.field})
			}
		}
	}
	return routes
}
