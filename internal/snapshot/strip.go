package snapshot

import (
	"encoding/json"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kube"
)

// strip removes from decoded JSON what may hold secrets and plays no part in a
// verdict, at any depth, since objects embed others.
func strip(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			strip(item)
		}
	case map[string]any:
		if kind := node["kind"]; kind == "Secret" || kind == "ConfigMap" {
			delete(node, "data")
			delete(node, "stringData")
			delete(node, "binaryData")
		}
		if _, isSource := node["repoURL"]; isSource { // Of an Argo CD Application.
			delete(node, "helm")
			delete(node, "kustomize")
			delete(node, "plugin")
		}
		for _, value := range node {
			strip(value)
		}
	}
}

// stripAnnotations drops the copies of an object that apply tools keep on it.
func stripAnnotations(object map[string]any) {
	metadata, _ := object["metadata"].(map[string]any)
	annotations, _ := metadata["annotations"].(map[string]any)
	for name, value := range annotations {
		text, _ := value.(string)
		switch {
		case name == corev1.LastAppliedConfigAnnotation:
			annotations[name] = whatItSets(text)
		case strings.Contains(name, "last-applied"), name == "objectset.rio.cattle.io/applied", strings.Contains(text, `"apiVersion"`):
			delete(annotations, name)
		}
	}
}

// whatItSets keeps all that is asked of a last-applied configuration: whether it
// sets the replicas, a weight, or one of a load balancer's actions.
func whatItSets(lastApplied string) string {
	var applied struct {
		Metadata struct {
			Annotations map[string]string `json:"annotations"`
		} `json:"metadata,omitzero"`
		Spec struct {
			Replicas json.RawMessage `json:"replicas,omitempty"`
			Weight   json.RawMessage `json:"weight,omitempty"`
		} `json:"spec"`
	}
	if json.Unmarshal([]byte(lastApplied), &applied) != nil {
		return ""
	}
	annotations := applied.Metadata.Annotations
	for name := range annotations {
		if annotations[name] = ""; !kube.IsALBAction(name) {
			delete(annotations, name)
		}
	}
	if len(annotations) == 0 {
		applied.Metadata.Annotations = nil
	}
	if kube.ManifestHasKey([]byte(lastApplied), "weight") {
		applied.Spec.Weight = json.RawMessage("0")
	}
	kept, _ := json.Marshal(applied) // It was JSON a moment ago.
	return string(kept)
}
