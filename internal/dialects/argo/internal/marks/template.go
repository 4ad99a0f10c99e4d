package marks

import (
	"cmp"
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
)

// TemplateDigest is equal for a Rollout's template and that of the ReplicaSet made
// from it. Defaults, units and what Argo Rollouts injects make no difference.
// annotations are the ReplicaSet's own, and nil for a Rollout's template.
func TemplateDigest(template *corev1.PodTemplateSpec, annotations map[string]string) string {
	t := podspec.Defaulted(template)
	dropEphemeralMetadata(t, annotations[ephemeralMetadataAnnotation])
	delete(t.Labels, HashLabel)
	spec := &t.Spec
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount), ""
	dropInjectedAntiAffinity(spec)
	useOneUnit(spec)
	return digest.JSON(t)
}

func dropEphemeralMetadata(t *corev1.PodTemplateSpec, listed string) {
	var injected struct{ Labels, Annotations map[string]string }
	if json.Unmarshal([]byte(listed), &injected) != nil {
		return
	}
	for key := range injected.Labels {
		delete(t.Labels, key)
	}
	for key := range injected.Annotations {
		delete(t.Annotations, key)
	}
}

func dropInjectedAntiAffinity(spec *corev1.PodSpec) {
	if spec.Affinity == nil {
		return
	}
	injected := func(term corev1.PodAffinityTerm) bool {
		return term.LabelSelector != nil && slices.ContainsFunc(term.LabelSelector.MatchExpressions,
			func(r metav1.LabelSelectorRequirement) bool { return r.Key == HashLabel })
	}
	if anti := spec.Affinity.PodAntiAffinity; anti != nil {
		required, preferred := &anti.RequiredDuringSchedulingIgnoredDuringExecution, &anti.PreferredDuringSchedulingIgnoredDuringExecution
		*required = slices.DeleteFunc(*required, injected)
		*preferred = slices.DeleteFunc(*preferred, func(w corev1.WeightedPodAffinityTerm) bool { return injected(w.PodAffinityTerm) })
		if len(*required)+len(*preferred) == 0 {
			spec.Affinity.PodAntiAffinity = nil
		}
	}
	if *spec.Affinity == (corev1.Affinity{}) {
		spec.Affinity = nil
	}
}

// useOneUnit makes 1Gi and 1073741824 encode alike.
func useOneUnit(spec *corev1.PodSpec) {
	decimal := func(q resource.Quantity) resource.Quantity {
		return *resource.NewDecimalQuantity(*q.AsDec(), resource.DecimalSI)
	}
	lists := []corev1.ResourceList{spec.Overhead}
	if spec.Resources != nil {
		lists = append(lists, spec.Resources.Requests, spec.Resources.Limits)
	}
	for _, containers := range [...][]corev1.Container{spec.InitContainers, spec.Containers} {
		for i := range containers {
			lists = append(lists, containers[i].Resources.Requests, containers[i].Resources.Limits)
		}
	}
	for _, list := range lists {
		for name, q := range list {
			list[name] = decimal(q)
		}
	}
	for i := range spec.Volumes {
		if dir := spec.Volumes[i].EmptyDir; dir != nil && dir.SizeLimit != nil {
			*dir.SizeLimit = decimal(*dir.SizeLimit)
		}
	}
}
