package podspec

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// Stage is the point at which a template is refused.
type Stage int

// The stages, in the order in which a template meets them.
const (
	// Accepted means that no stage refuses the template.
	Accepted Stage = iota
	// AtController means that Argo Rollouts marks the Rollout InvalidSpec.
	AtController
	// AtReplicaSet means that the API server refuses the ReplicaSet.
	AtReplicaSet
	// AtPod means that the ReplicaSet is created and its pods are refused.
	AtPod
)

// Refusal returns the first stage that refuses the template, and its reasons,
// for a controller that hands templates to the API server unchecked.
func Refusal(template *corev1.PodTemplateSpec, path *field.Path) (Stage, field.ErrorList) {
	if errs := Validate(template, path); len(errs) > 0 {
		return AtReplicaSet, errs
	}
	return podRefusal(template, path)
}

func podRefusal(template *corev1.PodTemplateSpec, path *field.Path) (Stage, field.ErrorList) {
	if errs := refusedPods(template, path); len(errs) > 0 {
		return AtPod, errs
	}
	return Accepted, nil
}
