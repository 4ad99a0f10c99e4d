package core

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// The keys that Argo Rollouts writes into users' objects.
const (
	HashLabel           = "rollouts-pod-template-hash"
	ManagedByAnnotation = "argo-rollouts.argoproj.io/managed-by-rollouts"
)

// Service is what is kept of a Service.
type Service struct {
	// Selector leaves out HashLabel, which comes and goes; Hash is its value.
	Selector map[string]string
	Hash     string
	// ManagedBy names the Rollout that has claimed the Service.
	ManagedBy string
	Type      corev1.ServiceType
	Headless  bool
	Ports     []corev1.ServicePort
}

// Services holds *Service values. A Service affects the pods that it selects, unless
// a Rollout has claimed it.
var Services = &stores.Kind{
	Kind: "Service", Resource: "services", Versions: []string{"v1"},
	ValidName: apivalidation.NameIsDNSLabel,
	Decode: Decoder(func(s *corev1.Service) *Service {
		hash := s.Spec.Selector[HashLabel]
		delete(s.Spec.Selector, HashLabel)
		return &Service{
			Selector: s.Spec.Selector, Hash: hash, ManagedBy: s.Annotations[ManagedByAnnotation],
			Type: s.Spec.Type, Headless: s.Spec.ClusterIP == corev1.ClusterIPNone, Ports: s.Spec.Ports,
		}
	}),
	Merge: func(live, merged *stores.Object) {
		old, service := stores.ValueOf[Service](live), *stores.ValueOf[Service](merged)
		service.Hash, service.ManagedBy = cmp.Or(service.Hash, old.Hash), cmp.Or(service.ManagedBy, old.ManagedBy)
		merged.Value = &service
	},
	Links: func(o *stores.Object) (uses, affects []stores.Key) {
		if service := stores.ValueOf[Service](o); len(service.Selector) > 0 && service.ManagedBy == "" {
			affects = []stores.Key{SelectorKey(o.Key.Namespace, service.Selector)}
		}
		return nil, affects
	},
}

// SteeringKey is used by each Rollout that pins a Service to pods of its own.
func SteeringKey(namespace, service string) stores.Key {
	return stores.Key{Kind: "steering", Namespace: namespace, Name: service}
}

func steered(view *stores.Snapshot, service stores.Key) bool {
	for rollout := range view.EachUser(SteeringKey(service.Namespace, service.Name)) {
		if !rollout.Terminating {
			return true
		}
	}
	return false
}

// ServiceMissing is the rule behind RequireService.
var ServiceMissing = &validation.Rule{
	ID: "service-missing", Severity: validation.SeverityError, Class: validation.ClassMissing,
	Title: "Every Service that a Rollout names must exist",
	Why:   "Traffic moves through these Services, so the rollout cannot proceed without them.",
}

// RequireService returns the Service that field names. If it is absent or
// unknown, it reports that and returns nil.
func RequireService(view *stores.Snapshot, report *pipeline.Report, namespace, name string, field plan.FieldPath) *Service {
	key := Services.Key(namespace, name)
	o, presence := report.Lookup(view, key, field)
	if presence == stores.Absent {
		report.Add(ServiceMissing, field, "%s does not exist", key).Related(key, "").
			Fix("add the Service, or name one that exists")
	}
	return stores.ValueOf[Service](o)
}
