package route

import (
	"cmp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

const meshGroup = "appmesh.k8s.aws"

// App Mesh's kinds. MeshServices are its VirtualServices.
var (
	MeshServices = &stores.Kind{
		Group: meshGroup, Kind: "VirtualService", Resource: "virtualservices", Versions: []string{"v1beta2"}, ReferencedAcrossNamespaces: true,
		Decode: specOnly[meshService],
		// The Rollout does not name the router, so it is reached through here.
		Links: func(o *stores.Object) (uses, affects []stores.Key) {
			if key, found := VirtualRouterOf(o); found {
				uses = []stores.Key{key}
			}
			return uses, nil
		},
	}
	VirtualRouters = &stores.Kind{
		Group: meshGroup, Kind: "VirtualRouter", Resource: "virtualrouters", Versions: []string{"v1beta2"}, ReferencedAcrossNamespaces: true,
		Decode: specOnly[VirtualRouter], Links: frontendLinks,
	}
	VirtualNodes = &stores.Kind{
		Group: meshGroup, Kind: "VirtualNode", Resource: "virtualnodes", Versions: []string{"v1beta2"}, ReferencedAcrossNamespaces: true,
		Decode: specOnly[VirtualNode],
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

// VirtualRouterOf returns the VirtualRouter that provides a VirtualService.
func VirtualRouterOf(service *stores.Object) (stores.Key, bool) {
	spec := stores.ValueOf[meshService](service)
	if spec == nil {
		return stores.Key{}, false
	}
	ref := spec.Provider.VirtualRouter.Ref
	return VirtualRouters.Key(cmp.Or(ref.Namespace, service.Key.Namespace), ref.Name), ref.Name != ""
}

// VirtualRouter is what is kept of a VirtualRouter's spec.
type VirtualRouter struct {
	Routes []MeshRoute `json:"routes"`
}

// Declares implements Frontend. App Mesh requires every weight.
func (*VirtualRouter) Declares(field plan.FieldPath) bool {
	return strings.HasSuffix(field.String(), ".weight")
}

// Backends implements Frontend. Its targets are nodes, not Services.
func (*VirtualRouter) Backends(string) []stores.Key { return nil }

// MeshRoute is one route of a VirtualRouter.
type MeshRoute struct {
	Name  *string   `json:"name"`
	HTTP  *MeshRule `json:"httpRoute"`
	TCP   *MeshRule `json:"tcpRoute"`
	HTTP2 *MeshRule `json:"http2Route"`
	GRPC  *MeshRule `json:"grpcRoute"`
}

// Rule returns the key and the rule of the route's protocol.
func (r MeshRoute) Rule() (string, *MeshRule) {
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

// MeshRule is what a route does for one protocol.
type MeshRule struct {
	Action struct {
		WeightedTargets []MeshTarget `json:"weightedTargets"`
	} `json:"action"`
}

// MeshTarget is one node of a rule, and its share.
type MeshTarget struct {
	VirtualNodeRef *meshRef `json:"virtualNodeRef"`
	Weight         *float64 `json:"weight"`
}

// VirtualNode is what is kept of a VirtualNode's spec.
type VirtualNode struct {
	PodSelector struct {
		MatchLabels map[string]string `json:"matchLabels"`
	} `json:"podSelector"`
}

// Targets reports whether the rule leads to a node of that name and namespace.
func (rule *MeshRule) Targets(namespace, node string) bool {
	return slices.ContainsFunc(rule.Action.WeightedTargets, func(t MeshTarget) bool {
		return t.VirtualNodeRef != nil && t.VirtualNodeRef.Name == node && cmp.Or(t.VirtualNodeRef.Namespace, namespace) == namespace
	})
}
