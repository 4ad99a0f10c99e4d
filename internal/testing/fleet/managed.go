package fleet

import (
	"encoding/json"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"
)

// managed adds the managed fields that an API server would record for a document's spec
// and status, if the fleet is to have them.
func (f Fleet) managed(document string) string {
	if !f.Realistic || !f.Running {
		return document
	}
	var object map[string]any
	_ = yaml.Unmarshal([]byte(document), &object) // the templates are ours
	entry := func(manager, operation, part, subresource string) string {
		fields, _ := json.Marshal(fieldSet(map[string]any{part: object[part]})) // it was YAML a moment ago
		return fmt.Sprintf("  - manager: %s\n    operation: %s\n    apiVersion: %s\n    time: \"2026-01-01T00:00:00Z\"\n%s    fieldsType: FieldsV1\n    fieldsV1: %s\n",
			manager, operation, object["apiVersion"], subresource, fields)
	}
	operation := "Apply"
	if f.ClientSide {
		operation = "Update"
	}
	entries := entry("deployer", operation, "spec", "") + entry("controller", "Update", "status", "    subresource: status\n")
	return strings.Replace(document, "\nmetadata:\n", "\nmetadata:\n  managedFields:\n"+entries, 1)
}

// withLastApplied adds kubectl's annotation to a manifest that has no other.
func withLastApplied(manifest string) string {
	applied, _ := yaml.YAMLToJSON([]byte(manifest)) // the templates are ours
	return strings.Replace(manifest, "\nmetadata:\n", fmt.Sprintf("\nmetadata:\n  annotations:\n    %s: |\n      %s\n", corev1.LastAppliedConfigAnnotation, applied), 1)
}

// fieldSet spells a value's fields as FieldsV1. Items are told apart by name, and a list
// whose items have none is one field.
func fieldSet(value any) map[string]any {
	set := map[string]any{}
	switch value := value.(type) {
	case map[string]any:
		for name, member := range value {
			set["f:"+name] = fieldSet(member)
		}
	case []any:
		for _, item := range value {
			if members, _ := item.(map[string]any); members["name"] != nil {
				fields := fieldSet(members)
				fields["."] = struct{}{}
				set[fmt.Sprintf(`k:{"name":%q}`, members["name"])] = fields
			}
		}
	}
	return set
}
