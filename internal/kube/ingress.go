package kube

import (
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/preroll-dev/preroll/internal/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const (
	// UseAnnotation is the port name that makes the AWS load balancer controller
	// read a backend's name as that of an action in the annotations.
	UseAnnotation = "use-annotation"
	// ManagedALBAnnotation lists the annotations that Argo Rollouts has written.
	ManagedALBAnnotation = "rollouts.argoproj.io/managed-alb-annotations"
)

// Ingress is what is kept of an Ingress.
type Ingress struct {
	Rules          []networkingv1.IngressRule
	defaultBackend *networkingv1.IngressBackend
	// Annotated is true if it has any annotation, kubectl's own included.
	Annotated bool
	// actions are the ALB action annotations that its manifest sets, by their fields.
	actions map[string]bool
	// intercepted holds the names of the backends that stand for an action.
	intercepted map[string]bool
}

// Ingresses holds *Ingress values. An Ingress affects its backends.
var Ingresses = &stores.Kind{
	Group: "networking.k8s.io", Kind: "Ingress", Resource: "ingresses", Versions: []string{"v1"},
	Decode: decodeIngress, Links: FrontendLinks,
	Merge: func(live, merged *stores.Object) {
		ingress := *stores.ValueOf[Ingress](merged)
		ingress.Annotated = ingress.Annotated || stores.ValueOf[Ingress](live).Annotated
		merged.Value = &ingress
	},
}

func decodeIngress(raw stores.Raw) (any, []validation.Finding) {
	full, problems := decode.Into[networkingv1.Ingress](raw.JSON, raw.Strict)
	kept := &Ingress{Rules: full.Spec.Rules, defaultBackend: full.Spec.DefaultBackend, Annotated: len(full.Annotations) > 0}
	for _, service := range kept.services() {
		if service.Port.Name == UseAnnotation {
			kept.intercepted = with(kept.intercepted, service.Name)
		}
	}
	// Once the controller has written its actions, only last-applied can tell the
	// user's from them.
	if _, steered := full.Annotations[ManagedALBAnnotation]; steered && !hasLastApplied(raw.JSON) {
		return kept, problems
	}
	for key := range full.Annotations {
		if IsALBAction(key) && ManifestHasKey(raw.JSON, key) {
			kept.actions = with(kept.actions, AnnotationField(key))
		}
	}
	return kept, problems
}

// with adds to a set, which most Ingresses never need.
func with(set map[string]bool, member string) map[string]bool {
	if set == nil {
		set = map[string]bool{}
	}
	set[member] = true
	return set
}

// IsALBAction reports whether an annotation holds an action of the AWS load balancer controller.
func IsALBAction(key string) bool { return strings.Contains(key, "/actions.") }

// AnnotationField is the path of an annotation, as a plan.Write has it.
func AnnotationField(key string) string { return `metadata.annotations["` + key + `"]` }

// Declares implements Frontend.
func (i *Ingress) Declares(field string) bool { return i.actions[field] }

// Backends implements Frontend.
func (i *Ingress) Backends(namespace string) []stores.Key {
	var keys []stores.Key
	for _, service := range i.services() {
		if service.Port.Name != UseAnnotation {
			keys = append(keys, Services.Key(namespace, service.Name))
		}
	}
	return keys
}

// Intercepts implements Interceptor.
func (i *Ingress) Intercepts(namespace string, service stores.Key) bool {
	return namespace == service.Namespace && i.intercepted[service.Name]
}

func (i *Ingress) services() []*networkingv1.IngressServiceBackend {
	var services []*networkingv1.IngressServiceBackend
	if i.defaultBackend != nil && i.defaultBackend.Service != nil {
		services = append(services, i.defaultBackend.Service)
	}
	for _, rule := range i.Rules {
		if rule.HTTP == nil {
			continue
		}
		for _, path := range rule.HTTP.Paths {
			if path.Backend.Service != nil {
				services = append(services, path.Backend.Service)
			}
		}
	}
	return services
}
