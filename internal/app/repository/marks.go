package repository

import (
	"encoding/json"
	"strings"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// marks are the labels and annotations by which Argo CD, Flux and Helm are told to
// leave an object alone.
type marks struct{ Labels, Annotations map[string]string }

func marksOf(document manifest.Document) marks {
	var object struct{ Metadata marks }
	_ = json.Unmarshal(document.JSON, &object) // What has the wrong type is no such mark.
	return object.Metadata
}

// SurvivesPrune reports whether an object stays when its manifest is dropped.
func SurvivesPrune(document manifest.Document) bool { return marksOf(document).survivesPrune() }

func (m marks) survivesPrune() bool   { return m.hasSyncOption("Prune=false") || m.isKept() }
func (m marks) survivesCascade() bool { return m.hasSyncOption("Delete=false") || m.isKept() }

func (m marks) hasSyncOption(option string) bool {
	return strings.Contains(m.Annotations["argocd.argoproj.io/sync-options"], option)
}

func (m marks) isKept() bool {
	return m.tellsFlux("prune", "disabled") || m.isIgnored() || m.Annotations["helm.sh/resource-policy"] == "keep"
}

// isIgnored is true of an object that is not applied at all.
func (m marks) isIgnored() bool {
	return m.tellsFlux("reconcile", "disabled") || m.tellsFlux("ssa", "Ignore")
}

// isCreateOnly is true of an object that is not applied once it exists.
func (m marks) isCreateOnly() bool { return m.tellsFlux("ssa", "IfNotPresent") }

func (m marks) tellsFlux(key, value string) bool {
	key = "kustomize.toolkit.fluxcd.io/" + key
	return strings.EqualFold(m.Annotations[key], value) || strings.EqualFold(m.Labels[key], value)
}
