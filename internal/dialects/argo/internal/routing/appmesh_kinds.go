package routing

import (
	"cmp"
	"strings"

	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

const meshGroup = "appmesh.k8s.aws"

var (
	meshServices = &stores.Kind{
		Group: meshGroup, Kind: "VirtualService", Resource: "virtualservices", Versions: []string{"v1beta2"},
		Decode: specOnly[meshService],
		// The Rollout does not name the router, so it is reached through here.
		Links: func(o *stores.Object) (uses, affects []stores.Key) {
			if key, found := routerOf(o); found {
				uses = []stores.Key{key}
			}
			return uses, nil
		},
	}
	virtualRouters = &stores.Kind{
		Group: meshGroup, Kind: "VirtualRouter", Resource: "virtualrouters", Versions: []string{"v1beta2"},
		Decode: specOnly[virtualRouter], Links: route.FrontendLinks,
	}
	virtualNodes = &stores.Kind{
		Group: meshGroup, Kind: "VirtualNode", Resource: "virtualnodes", Versions: []string{"v1beta2"},
		Decode: specOnly[virtualNode],
	}
)

type meshRef struct {
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

type meshService struct {
	Provider struct {
		VirtualRouter struct {
			Ref meshRef `json:"virtualRouterRef"`
		} `json:"virtualRouter"`
	} `json:"provider"`
}

// routerOf returns the VirtualRouter that provides a VirtualService.
func routerOf(service *stores.Object) (stores.Key, bool) {
	spec := stores.ValueOf[meshService](service)
	if spec == nil {
		return stores.Key{}, false
	}
	ref := spec.Provider.VirtualRouter.Ref
	return virtualRouters.Key(cmp.Or(ref.Namespace, service.Key.Namespace), ref.Name), ref.Name != ""
}

type virtualRouter struct {
	Routes []meshRoute `json:"routes"`
}

// Declares implements route.Frontend. App Mesh requires every weight.
func (*virtualRouter) Declares(field plan.FieldPath) bool {
	return strings.HasSuffix(field.String(), ".weight")
}

// Backends implements route.Frontend. Its targets are nodes, not Services.
func (*virtualRouter) Backends(string) []stores.Key { return nil }

type meshRoute struct {
	Name  *string   `json:"name"`
	HTTP  *meshRule `json:"httpRoute"`
	TCP   *meshRule `json:"tcpRoute"`
	HTTP2 *meshRule `json:"http2Route"`
	GRPC  *meshRule `json:"grpcRoute"`
}

// rule returns the rule that the controller steers, and its key.
func (r meshRoute) rule() (string, *meshRule) {
	switch {
	case r.HTTP != nil:
		return "httpRoute", r.HTTP
	case r.TCP != nil:
		return "tcpRoute", r.TCP
	case r.HTTP2 != nil:
		return "http2Route", r.HTTP2
	}
	return "grpcRoute", r.GRPC
}

type meshRule struct {
	Action struct {
		WeightedTargets []meshTarget `json:"weightedTargets"`
	} `json:"action"`
}

type meshTarget struct {
	VirtualNodeRef *meshRef `json:"virtualNodeRef"`
	Weight         *float64 `json:"weight"`
}

type virtualNode struct {
	PodSelector struct {
		MatchLabels map[string]string `json:"matchLabels"`
	} `json:"podSelector"`
}
