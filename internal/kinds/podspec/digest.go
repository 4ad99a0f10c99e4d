package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/preroll-dev/preroll/internal/base/digest"
)

// Digest is equal for templates that make the same pods, whatever defaults they spell
// out and units they use. strip takes out of a copy what a controller has put in.
func Digest(template *corev1.PodTemplateSpec, strip func(*corev1.PodTemplateSpec)) string {
	return ConsumeDigest(template.DeepCopy(), strip)
}

// ConsumeDigest is Digest for a template that nobody needs any more, which it changes
// instead of copying.
func ConsumeDigest(t *corev1.PodTemplateSpec, strip func(*corev1.PodTemplateSpec)) string {
	setDefaults(t)
	strip(t)
	spec := &t.Spec
	spec.ServiceAccountName, spec.DeprecatedServiceAccount = cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount), ""
	useOneUnit(spec)
	encoded, _ := t.Marshal() // Protobuf is several times faster than JSON, sorts its maps too, and never fails.
	return digest.Bytes(encoded)
}

// useOneUnit makes 1Gi and 1073741824 encode alike.
func useOneUnit(spec *corev1.PodSpec) {
	decimal := func(q resource.Quantity) (same resource.Quantity) {
		same.Add(q) // Unlike a copy, a sum does not remember how q was written.
		same.Format = resource.DecimalSI
		return same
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
