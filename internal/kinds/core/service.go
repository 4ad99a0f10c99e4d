package core

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Service is what is kept of a Service.
type Service struct {
	// Selector leaves out the controllers' revision labels, which come and go.
	Selector map[string]string
	Type     corev1.ServiceType
	Headless bool
	Ports    []corev1.ServicePort
	// pins are those labels, and claims the annotations that name a Rollout.
	pins, claims marks
}

// PinnedTo returns the value that the selector has for a controller's RevisionLabel, or "".
func (s *Service) PinnedTo(label string) string { return s.pins.value(label) }

// ClaimedBy returns the name of the Rollout in a controller's ServiceAnnotation, or "".
func (s *Service) ClaimedBy(annotation string) string { return s.claims.value(annotation) }

// marks are the few labels or annotations that controllers have written. The first
// with a key counts.
type marks []mark

type mark struct{ key, value string }

func (m marks) value(key string) string {
	for _, mark := range m {
		if mark.key == key {
			return mark.value
		}
	}
	return ""
}

func (m *marks) addFrom(entries map[string]string, key string) {
	if key != "" && entries[key] != "" {
		*m = append(*m, mark{key, entries[key]})
	}
}

// Services holds *Service values. A Service affects the pods that it selects, unless
// a Rollout has claimed it.
var Services = &stores.Kind{
	Kind: "Service", Resource: "services", Versions: []string{"v1"},
	ValidName: apivalidation.NameIsDNSLabel,
	Decode:    decodeService, ReadsAlike: true,
	Shrink: func(o *stores.Object, pool *stores.Pool) { stores.ShareMap(pool, &stores.ValueOf[Service](o).Selector) },
	Merge: func(live, merged *stores.Object) {
		old, service := stores.ValueOf[Service](live), *stores.ValueOf[Service](merged)
		service.pins, service.claims = slices.Concat(service.pins, old.pins), slices.Concat(service.claims, old.claims)
		service.pins = slices.DeleteFunc(service.pins, func(pin mark) bool { return pin.key == merged.Landing().Unpinned })
		merged.Value = &service
	},
	Links: func(o *stores.Object) (uses, affects []stores.Key) {
		if service := stores.ValueOf[Service](o); len(service.Selector) > 0 && len(service.claims) == 0 {
			affects = []stores.Key{SelectorKey(o.Key.Namespace, service.Selector)}
		}
		return nil, affects
	},
}

func decodeService(raw stores.Raw) (any, []validation.Finding) {
	s, problems := decode.Into[corev1.Service](raw.JSON, raw.Strict)
	kept := &Service{Selector: s.Spec.Selector, Type: s.Spec.Type, Headless: s.Spec.ClusterIP == corev1.ClusterIPNone, Ports: s.Spec.Ports}
	for _, controller := range raw.Controllers {
		kept.claims.addFrom(s.Annotations, controller.ServiceAnnotation)
		if label := controller.RevisionLabel; label != "" {
			kept.pins.addFrom(kept.Selector, label)
			delete(kept.Selector, label)
		}
	}
	return kept, problems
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
