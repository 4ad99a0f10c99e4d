// Package podspec answers questions about a pod template with Kubernetes' own
// code: its defaults, its validity, and what one of its pods costs.
//
// Only it and base/builtin import k8s.io/kubernetes, which promises no
// stable API. Nothing here changes its arguments.
package podspec

import (
	corev1 "k8s.io/api/core/v1"
	corev1conversion "k8s.io/kubernetes/pkg/apis/core/v1"
)

// Defaulted returns a copy of template as the API server would store it in a
// ReplicaSet. A nil template stays nil.
func Defaulted(template *corev1.PodTemplateSpec) *corev1.PodTemplateSpec {
	if template == nil {
		return nil
	}
	var holder corev1.PodTemplate
	template.DeepCopyInto(&holder.Template)
	corev1conversion.SetObjectDefaults_PodTemplate(&holder)
	return &holder.Template
}
