package statefile

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/stores"
)

// hide masks an object's private values, and cuts its last-applied configuration down.
func hide(object map[string]any, salt string, appliedFields []string) {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	lastApplied, found := annotations[corev1.LastAppliedConfigAnnotation].(string)
	redact.Digest(object, func(value any) string { return mask(salt, value) })
	if found {
		annotations[corev1.LastAppliedConfigAnnotation] = whatItSets(lastApplied, appliedFields)
	}
}

// appliedFields lists the fields of a spec that are looked for in last-applied
// configurations. The stores look for replicas in that of any kind.
func appliedFields(catalog *stores.Catalog) []string {
	fields := []string{"replicas"}
	for _, controller := range catalog.Controllers() {
		fields = append(fields, controller.AppliedFields...)
	}
	return fields
}

// whatItSets keeps all that is asked of a last-applied configuration: whether it
// sets these fields of the spec, a weight, or one of a load balancer's actions.
func whatItSets(lastApplied string, fields []string) string {
	var applied struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata,omitzero"`
		Spec map[string]json.RawMessage `json:"spec"`
	}
	if json.Unmarshal([]byte(lastApplied), &applied) != nil {
		return ""
	}
	annotations := applied.Metadata.Annotations
	for name := range annotations {
		if annotations[name] = ""; !route.IsALBAction(name) {
			delete(annotations, name)
		}
	}
	if len(annotations) == 0 {
		applied.Metadata.Annotations = nil
	}
	spec := map[string]json.RawMessage{}
	for _, field := range fields {
		if value, found := applied.Spec[field]; found {
			spec[field] = value
		}
	}
	if route.ManifestHasKey([]byte(lastApplied), "weight") {
		spec["weight"] = json.RawMessage("0")
	}
	applied.Spec = spec
	kept, _ := json.Marshal(applied) // It was JSON a moment ago.
	return string(kept)
}
