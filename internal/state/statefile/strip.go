package statefile

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/kinds/route"
)

// hide masks an object's private values, and cuts its last-applied configuration down.
func hide(object map[string]any, salt string) {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	lastApplied, found := annotations[corev1.LastAppliedConfigAnnotation].(string)
	redact.Digest(object, func(value any) string { return mask(salt, value) })
	if found {
		annotations[corev1.LastAppliedConfigAnnotation] = whatItSets(lastApplied)
	}
}

// whatItSets keeps all that is asked of a last-applied configuration: whether it
// sets the replicas, a restart, a weight, or one of a load balancer's actions.
func whatItSets(lastApplied string) string {
	var applied struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata,omitzero"`
		Spec struct {
			Replicas  json.RawMessage `json:"replicas,omitempty"`
			RestartAt json.RawMessage `json:"restartAt,omitempty"`
			Weight    json.RawMessage `json:"weight,omitempty"`
		} `json:"spec"`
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
	if route.ManifestHasKey([]byte(lastApplied), "weight") {
		applied.Spec.Weight = json.RawMessage("0")
	}
	kept, _ := json.Marshal(applied) // It was JSON a moment ago.
	return string(kept)
}
