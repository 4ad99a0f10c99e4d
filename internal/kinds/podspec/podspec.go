// Package podspec answers questions about a pod template with Kubernetes' own
// code: its defaults, its validity, and what one of its pods costs.
//
// Only it and base/builtin import k8s.io/kubernetes, which promises no
// stable API. Nothing here changes its arguments.
package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	corev1conversion "k8s.io/kubernetes/pkg/apis/core/v1"
)

// Defaulted returns a copy of template as the API server would store it in a
// ReplicaSet. A nil template stays nil.
func Defaulted(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	if template == nil {
		return nil
	}
	defaulted := template.DeepCopy()
	setDefaults(defaulted)
	return defaulted
}

func setDefaults(template *corev1.PodTemplateSpec) {
	// Kubernetes parses each image with regular expressions to see whether its tag is
	// "latest", which takes longer than all its other defaults together.
	for _, containers := range [...][]corev1.Container{template.Spec.Containers, template.Spec.InitContainers} {
		for i := range containers {
			if c := &containers[i]; c.ImagePullPolicy == "" && isPinned(c.Image) {
				c.ImagePullPolicy = corev1.PullIfNotPresent
			}
		}
	}
	holder := corev1.PodTemplate{Template: *template}
	corev1conversion.SetObjectDefaults_PodTemplate(&holder)
	*template = holder.Template
}

// isPinned is true only of an image with a tag other than "latest", or a digest.
func isPinned(image string) bool {
	return strings.Contains(image[strings.LastIndex(image, "/")+1:], ":") && !strings.Contains(image, ":latest")
}
