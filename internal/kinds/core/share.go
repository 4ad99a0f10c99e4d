package core

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/stores"
)

// SharePods is for the Shrink of a kind that runs pods. Maps are over a third of a small
// template. Its labels are mostly those of its selector and Services, and a fleet's
// containers come in few sizes. selector may be nil.
func SharePods(pool *stores.Pool, selector *metav1.LabelSelector, template *corev1.PodTemplateSpec) {
	if selector != nil {
		stores.ShareMap(pool, &selector.MatchLabels)
	}
	stores.ShareMap(pool, &template.Labels)
	stores.ShareMap(pool, &template.Annotations)
	stores.ShareMap(pool, &template.Spec.NodeSelector)
	for _, containers := range [...][]corev1.Container{template.Spec.InitContainers, template.Spec.Containers} {
		for i := range containers {
			stores.ShareMap(pool, &containers[i].Resources.Requests)
			stores.ShareMap(pool, &containers[i].Resources.Limits)
		}
	}
}
