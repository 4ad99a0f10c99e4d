package routing

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const istioGroup = "networking.istio.io"

var (
	virtualServices = &stores.Kind{
		Group: istioGroup, Kind: "VirtualService", Resource: "virtualservices", Versions: []string{"v1alpha3", "v1beta1", "v1"},
		Links: route.FrontendLinks,
		Decode: func(raw stores.Raw) (any, []validation.Finding) {
			spec, findings := decodeSpec[virtualService](raw)
			spec.weighted = route.ManifestHasKey(raw.JSON, "weight")
			spec.index(raw.Key.Namespace)
			return spec, findings
		},
	}
	destinationRules = &stores.Kind{
		Group: istioGroup, Kind: "DestinationRule", Resource: "destinationrules", Versions: []string{"v1alpha3", "v1beta1", "v1"},
		Decode: specOnly[destinationRule],
	}
)

// virtualService keeps a list that is empty apart from one that is left out, as
// the controller does.
type virtualService struct {
	Hosts    []string     `json:"hosts"`
	HTTP     []istioRoute `json:"http"`
	TLS      []istioRoute `json:"tls"`
	TCP      []istioRoute `json:"tcp"`
	weighted bool
	// byName and byService find the HTTP routes.
	byName, byService route.Positions
	// intercepted holds the Services whose names it takes over.
	intercepted map[stores.Key]bool
}

func (v *virtualService) index(namespace string) {
	v.byName = route.PositionsOf(v.HTTP, func(r *istioRoute) []string { return []string{r.Name} })
	v.byService = route.PositionsOf(v.HTTP, (*istioRoute).services)
	hosts := slices.Clone(v.Hosts)
	for _, route := range slices.Concat(v.HTTP, v.TLS, v.TCP) {
		for _, to := range route.Route {
			if to.Destination.Subset != "" {
				hosts = append(hosts, to.Destination.Host)
			}
		}
	}
	v.intercepted = map[stores.Key]bool{}
	for _, host := range hosts {
		if key, inCluster := route.ServiceOfHost(namespace, host); inCluster {
			v.intercepted[key] = true
		}
	}
}

// istioRoute is an HTTP, TLS or TCP route.
type istioRoute struct {
	Name   string       `json:"name"`
	Match  []istioMatch `json:"match"`
	Route  []weighted   `json:"route"`
	Mirror *destination `json:"mirror"`
}

type istioMatch struct {
	Port        int64           `json:"port"`
	SNIHosts    []string        `json:"sniHosts"`
	Headers     json.RawMessage `json:"headers"`
	QueryParams json.RawMessage `json:"queryParams"`
}

type weighted struct {
	Destination destination `json:"destination"`
	Weight      int64       `json:"weight"`
}

type destination struct {
	Host   string `json:"host"`
	Subset string `json:"subset"`
}

// service is all of the host that the controller compares.
func (d destination) service() string {
	name, _, _ := strings.Cut(d.Host, ".")
	return name
}

func (r *istioRoute) services() []string {
	names := make([]string, len(r.Route))
	for i, to := range r.Route {
		names[i] = to.Destination.service()
	}
	return names
}

// optIn reports whether only requests that ask for it take the route, which is
// how testers are pinned to one version on purpose.
func (r *istioRoute) optIn() bool {
	return len(r.Match) > 0 && !slices.ContainsFunc(r.Match, func(m istioMatch) bool { return m.Headers == nil && m.QueryParams == nil })
}

// listensOn reports whether all matches of a TLS or TCP route are on one port,
// and together have exactly those SNI hosts.
func (r *istioRoute) listensOn(port int64, sniHosts []string) bool {
	var hosts []string
	for _, match := range r.Match {
		if match.Port != port {
			return false
		}
		hosts = append(hosts, match.SNIHosts...)
	}
	slices.Sort(hosts)
	return (len(r.Match) > 0 || port == 0) && slices.Equal(slices.Compact(hosts), slices.Sorted(slices.Values(sniHosts)))
}

// Declares implements route.Frontend.
func (v *virtualService) Declares(plan.FieldPath) bool { return v.weighted }

// Backends implements route.Frontend. A subset is not the Service as it is.
func (v *virtualService) Backends(namespace string) []stores.Key {
	var keys []stores.Key
	for _, rule := range slices.Concat(v.HTTP, v.TLS, v.TCP) {
		for _, to := range rule.Route {
			if key, inCluster := route.ServiceOfHost(namespace, to.Destination.Host); inCluster && to.Destination.Subset == "" {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Intercepts implements route.Interceptor.
func (v *virtualService) Intercepts(_ string, service stores.Key) bool { return v.intercepted[service] }

type destinationRule struct {
	Subsets []struct {
		Name   string            `json:"name"`
		Labels map[string]string `json:"labels"`
	} `json:"subsets"`
}
