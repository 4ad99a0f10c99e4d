package route

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/stores"
)

// Entrance is where requests for a Service come from.
type Entrance struct {
	// Key is that of a Frontend, or of the Service if it is exposed by itself.
	Key   stores.Key
	words string
}

func (e Entrance) String() string { return e.words }

// EntranceOf returns the first of a Service's Frontends that counts, or else its load
// balancer. It returns false for a Service that is reached only from inside the
// cluster, where nothing shows who calls it.
func EntranceOf(view *stores.Snapshot, service *stores.Object, counts func(frontend *stores.Object) bool) (Entrance, bool) {
	for frontend := range Frontends(view, service.Key) {
		if counts(frontend) {
			return Entrance{frontend.Key, frontend.Key.String()}, true
		}
	}
	return Entrance{service.Key, "a load balancer"}, stores.ValueOf[core.Service](service).Type == corev1.ServiceTypeLoadBalancer
}

// UnroutedEntranceOf is EntranceOf for a Service of a Rollout that has no router. The plan
// rests on it, and policies on the plan, so nothing in another namespace has a say.
func UnroutedEntranceOf(view *stores.Snapshot, key stores.Key) (Entrance, bool) {
	service, _ := view.Get(key)
	if service == nil || service.Terminating {
		return Entrance{}, false
	}
	entrance, exposed := EntranceOf(view, service, func(frontend *stores.Object) bool { return frontend.Key.Namespace == key.Namespace })
	// With a router a node port may be only for the load balancer, but here there is none.
	if !exposed && stores.ValueOf[core.Service](service).Type == corev1.ServiceTypeNodePort {
		return Entrance{key, "a node port"}, true
	}
	return entrance, exposed
}
