package podspec

import (
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// ImageEdits lists the containers whose image is new or differs.
func ImageEdits(before, after *corev1.PodSpec) []plan.Edit {
	images := make(map[string]string, len(before.Containers))
	for _, containers := range [...][]corev1.Container{before.Containers, before.InitContainers} {
		for i := range containers {
			images[containers[i].Name] = containers[i].Image
		}
	}
	var edits []plan.Edit
	for _, containers := range [...][]corev1.Container{after.Containers, after.InitContainers} {
		for i := range containers {
			if c := &containers[i]; c.Image != images[c.Name] {
				edits = append(edits, plan.Edit{Field: "image " + redact.Word(c.Name), Old: redact.Word(images[c.Name]), New: redact.Word(c.Image)})
			}
		}
	}
	return edits
}

// maxEdits is about a screenful; beyond it a diff tool serves better.
const maxEdits = 20

// Abridged replaces the end of a long list by a count.
func Abridged(edits []plan.Edit) []plan.Edit {
	if len(edits) <= maxEdits+1 {
		return edits
	}
	return append(edits[:maxEdits:maxEdits], plan.Edit{Field: strconv.Itoa(len(edits)-maxEdits) + " more fields"})
}

// restartedAt is the pod annotation that `kubectl rollout restart` sets.
const restartedAt = "kubectl.kubernetes.io/restartedAt"

// OnlyRestarts reports whether two templates differ in nothing but that annotation.
func OnlyRestarts(before, after *corev1.PodTemplateSpec) bool {
	at, found := after.Annotations[restartedAt]
	if !found {
		return false
	}
	restarted := *before
	restarted.Annotations = map[string]string{}
	maps.Copy(restarted.Annotations, before.Annotations)
	restarted.Annotations[restartedAt] = at
	return Equal(&restarted, after)
}
