package webhook

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// helmRelease is an annotation that Helm's SDK puts on every object of a release,
// in whichever program it runs (setMetadataVisitor, in Helm's pkg/action).
const helmRelease = "meta.helm.sh/release-name"

// bySyncTool goes by field manager, since Flux may impersonate any account.
func (w *write) bySyncTool() bool {
	entries := managedFields(w.Object.Raw)
	switch manager := w.fieldManager(entries); manager {
	case "":
		return false
	case "kustomize-controller", "argocd-controller", "argocd-application-controller":
		return true
	default:
		return slices.Contains(w.settings.FieldManagers, manager) || w.byHelm(manager, entries)
	}
}

// byHelm knows Helm's SDK, whose field manager is the name of the running binary.
// The annotation alone would also match a person who edits a release's object, so
// the writer must be the one who set it.
func (w *write) byHelm(manager string, entries []metav1.ManagedFieldsEntry) bool {
	switch {
	case strings.Contains(strings.ToLower(manager), "helm"):
		return true // also when it takes over from another program, or writes a hook, which has no annotation
	case w.object == nil || w.object.Annotations[helmRelease] == "":
		return false
	case strings.HasPrefix(manager, "kubectl"):
		return false // it applies a copy of what Helm wrote
	}
	return len(entries) == 0 || slices.ContainsFunc(entries, func(e metav1.ManagedFieldsEntry) bool {
		return unversioned(e.Manager) == unversioned(manager) && e.FieldsV1 != nil && bytes.Contains(e.FieldsV1.GetRawBytes(), []byte(`"f:`+helmRelease+`"`))
	})
}

var versionSuffix = regexp.MustCompile(`[-_.]v?\d.*`)

// unversioned is the same for all releases of a binary that bears its version. A
// newer one does not take over a field that it leaves as it is.
func unversioned(manager string) string { return versionSuffix.ReplaceAllString(manager, "") }

// fieldManager returns the writer's name. For a client that sends none, such as
// Argo CD with Replace=true, the API server has entered one in managedFields.
func (w *write) fieldManager(entries []metav1.ManagedFieldsEntry) string {
	var options struct {
		FieldManager string `json:"fieldManager"`
	}
	if json.Unmarshal(w.Options.Raw, &options) == nil && options.FieldManager != "" {
		return options.FieldManager
	}
	earlier := managedFields(w.OldObject.Raw)
	for _, entry := range entries {
		// Others may lose fields to a write, but only the writer's time moves.
		untouched := slices.ContainsFunc(earlier, func(e metav1.ManagedFieldsEntry) bool {
			return e.Manager == entry.Manager && e.Operation == entry.Operation && e.Time.Equal(entry.Time)
		})
		if !untouched {
			return entry.Manager
		}
	}
	return ""
}

func managedFields(document []byte) []metav1.ManagedFieldsEntry {
	var object metav1.PartialObjectMetadata
	if json.Unmarshal(document, &object) != nil {
		return nil
	}
	return object.ManagedFields
}
