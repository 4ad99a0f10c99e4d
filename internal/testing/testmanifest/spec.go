package testmanifest

import (
	"fmt"
	"strings"
)

// These are entries of a spec, for the pods of the app web.
const (
	Selector    = "selector: {matchLabels: {app: web}}"
	PodTemplate = "template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:1'}]}}"
	Pods        = Selector + ", " + PodTemplate
)

// withSpec returns an object whose spec has just these YAML flow entries, less the
// empty ones. Its top level is in block style, so that a test can append a status.
func withSpec(apiVersion, kind, name string, spec []string) string {
	var entries []string
	for _, entry := range spec {
		if entry != "" {
			entries = append(entries, entry)
		}
	}
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\nspec: {%s}\n", apiVersion, kind, name, strings.Join(entries, ", "))
}

// Argo returns the Argo Rollout web with just these entries in its spec, for a
// test that is about what the spec has or lacks. Rollout fills in a valid one.
func Argo(spec ...string) string { return withSpec("argoproj.io/v1alpha1", "Rollout", "web", spec) }

// KULTA returns KULTA's Rollout web with just these entries in its spec.
func KULTA(spec ...string) string { return withSpec("kulta.io/v1beta1", "Rollout", "web", spec) }

// VelaRollout returns KubeVela's Rollout web with just these entries in its spec.
func VelaRollout(spec ...string) string {
	return withSpec("standard.oam.dev/v1alpha1", "Rollout", "web", spec)
}

// AppRollout returns a KubeVela AppRollout with just these entries in its spec.
func AppRollout(name string, spec ...string) string {
	return withSpec("core.oam.dev/v1beta1", "AppRollout", name, spec)
}

// Deployment returns a Deployment with just these entries in its spec.
func Deployment(name string, spec ...string) string {
	return withSpec("apps/v1", "Deployment", name, spec)
}

// Replicas returns the entry for a count, or none for "".
func Replicas(count string) string {
	if count == "" {
		return ""
	}
	return "replicas: " + count
}
