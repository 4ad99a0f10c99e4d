package podspec

import (
	"maps"
	"reflect"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"

	"github.com/preroll-dev/preroll/pkg/plan"
)

// Comparison says how two templates differ. A default that is spelt out, or a quantity in
// another unit, is no difference.
type Comparison struct {
	// Same is true if both make the same pods.
	Same bool
	// Edits lists what differs, but for what ImageEdits lists.
	Edits []plan.Edit
}

// Compare takes two templates that are not nil, and stand at path.
func Compare(path plan.FieldPath, before, after *corev1.PodTemplateSpec) Comparison {
	if before == after {
		return Comparison{Same: true}
	}
	before, after, identical := withoutShared(before, after)
	if identical {
		return Comparison{Same: true}
	}
	before, after = Defaulted(before), Defaulted(after)
	sameImages := slices.Equal(takeImages(&before.Spec), takeImages(&after.Spec))
	edits := Edits(path, before, after)
	// Edits does not look into a value without exported fields, such as a time.
	return Comparison{Same: sameImages && len(edits) == 0 && equality.Semantic.DeepEqual(before, after), Edits: edits}
}

// Equal reports whether two templates, which may be nil, make the same pods.
func Equal(a, b *corev1.PodTemplateSpec) bool {
	return a == b || a != nil && b != nil && Compare("", a, b).Same
}

func takeImages(spec *corev1.PodSpec) (images []string) {
	for _, containers := range [...][]corev1.Container{spec.Containers, spec.InitContainers} {
		for i := range containers {
			images, containers[i].Image = append(images, containers[i].Image), ""
		}
	}
	return images
}

// withoutShared returns shallow copies of two templates that lack the parts which are
// the same in both. With their defaults, the copies differ just where the templates
// would, and an edit leaves little to default and to compare.
func withoutShared(a, b *corev1.PodTemplateSpec) (x, y *corev1.PodTemplateSpec, identical bool) {
	x, y = new(*a), new(*b)
	x.Spec.Containers, y.Spec.Containers = containersWithoutShared(a.Spec.Containers, b.Spec.Containers)
	x.Spec.InitContainers, y.Spec.InitContainers = containersWithoutShared(a.Spec.InitContainers, b.Spec.InitContainers)
	clearEqualMaps(&x.Labels, &y.Labels)
	clearEqualMaps(&x.Annotations, &y.Annotations)
	sameMetadata := clearShared(&x.ObjectMeta, &y.ObjectMeta)
	return x, y, clearShared(&x.Spec, &y.Spec) && sameMetadata
}

func containersWithoutShared(a, b []corev1.Container) (x, y []corev1.Container) {
	x, y = slices.Clone(a), slices.Clone(b)
	for i := range min(len(x), len(y)) {
		clearEqualMaps(&x[i].Resources.Limits, &y[i].Resources.Limits)
		clearEqualMaps(&x[i].Resources.Requests, &y[i].Resources.Requests)
		clearShared(&x[i], &y[i])
		// The default takes parsing the image, and differs only if that does.
		if x[i].ImagePullPolicy == y[i].ImagePullPolicy {
			x[i].ImagePullPolicy, y[i].ImagePullPolicy = corev1.PullAlways, corev1.PullAlways
		}
	}
	return x, y
}

// clearEqualMaps does a part of clearShared's work ahead, since reflection is slow on maps.
func clearEqualMaps[M ~map[K]V, K, V comparable](a, b *M) {
	if maps.Equal(*a, *b) {
		*a, *b = nil, nil
	}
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
