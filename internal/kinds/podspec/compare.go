package podspec

import (
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// Comparison is that of two templates. A default that is spelt out, or a quantity in
// another unit, is no difference.
type Comparison struct {
	// Same is true if both make the same pods.
	Same bool
	// These have their defaults, and lack the images and most of what is the same in both.
	before, after *corev1.PodTemplateSpec
}

// Compare takes two templates that are not nil.
func Compare(before, after *corev1.PodTemplateSpec) Comparison {
	if before == after {
		return Comparison{Same: true}
	}
	before, after, identical := withoutShared(before, after)
	if identical {
		return Comparison{Same: true}
	}
	before, after = Defaulted(before), Defaulted(after)
	same := equality.Semantic.DeepEqual(before, after)
	for _, containers := range [...][]corev1.Container{before.Spec.Containers, before.Spec.InitContainers, after.Spec.Containers, after.Spec.InitContainers} {
		for i := range containers {
			containers[i].Image = ""
		}
	}
	return Comparison{Same: same, before: before, after: after}
}

// Equal reports whether two templates, which may be nil, make the same pods.
func Equal(a, b *corev1.PodTemplateSpec) bool {
	return a == b || a != nil && b != nil && Compare(a, b).Same
}

// Edits lists what differs in templates that stand at path, but for what ImageEdits lists.
func (c Comparison) Edits(path plan.FieldPath) []plan.Edit { return Edits(path, c.before, c.after) }

// withoutShared returns shallow copies of two templates that lack the parts which are
// the same in both. With their defaults, the copies differ just where the templates
// would, and an edit leaves little to default and to compare.
func withoutShared(a, b *corev1.PodTemplateSpec) (x, y *corev1.PodTemplateSpec, identical bool) {
	x, y = new(*a), new(*b)
	x.Spec.Containers, y.Spec.Containers = containersWithoutShared(a.Spec.Containers, b.Spec.Containers)
	x.Spec.InitContainers, y.Spec.InitContainers = containersWithoutShared(a.Spec.InitContainers, b.Spec.InitContainers)
	sameMetadata := clearShared(&x.ObjectMeta, &y.ObjectMeta)
	return x, y, clearShared(&x.Spec, &y.Spec) && sameMetadata
}

func containersWithoutShared(a, b []corev1.Container) (x, y []corev1.Container) {
	x, y = slices.Clone(a), slices.Clone(b)
	for i := range min(len(x), len(y)) {
		clearShared(&x[i], &y[i])
		// The default takes parsing the image, and differs only if that does.
		if x[i].ImagePullPolicy == y[i].ImagePullPolicy {
			x[i].ImagePullPolicy, y[i].ImagePullPolicy = corev1.PullAlways, corev1.PullAlways
		}
	}
	return x, y
}

// clearShared zeroes the fields that are equal in two structs, and reports whether all
// were. It keeps strings, since they alone decide other fields' defaults.
func clearShared[T any](a, b *T) (identical bool) {
	x, y := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	identical = true
	for i := range x.NumField() {
		switch f, g := x.Field(i), y.Field(i); {
		case f.Kind() == reflect.String:
			identical = identical && f.String() == g.String()
		case f.IsZero():
			identical = identical && g.IsZero()
		case reflect.DeepEqual(f.Addr().Interface(), g.Addr().Interface()):
			f.SetZero()
			g.SetZero()
		default:
			identical = false
		}
	}
	return identical
}
