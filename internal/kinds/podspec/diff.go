package podspec

import (
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Edits lists the fields that differ between two values of one API type, which
// stand at path. It shows numbers, quantities and booleans. Text is never shown:
// an env value, an argument, an annotation or a header may hold a secret.
func Edits[T any](path plan.FieldPath, before, after *T) []plan.Edit {
	var d differ
	d.compare(path, reflect.ValueOf(before), reflect.ValueOf(after))
	return d.edits
}

// differ compares two values, of which one is invalid if it lacks the field.
type differ struct{ edits []plan.Edit }

func (d *differ) add(path plan.FieldPath, a, b reflect.Value) {
	d.edits = append(d.edits, plan.Edit{Field: path.String(), Old: shown(reflect.Indirect(a)), New: shown(reflect.Indirect(b))})
}

func (d *differ) compare(path plan.FieldPath, a, b reflect.Value) {
	if !a.IsValid() || !b.IsValid() {
		if a.IsValid() != b.IsValid() {
			d.add(path, a, b)
		}
		return
	}
	switch a.Kind() {
	case reflect.Pointer:
		d.compare(path, a.Elem(), b.Elem())
	case reflect.Struct:
		d.compareStructs(path, a, b)
	case reflect.Slice:
		d.compareLists(path, a, b)
	case reflect.Map:
		d.compareMaps(path, a, b)
	default:
		if !a.Equal(b) {
			d.add(path, a, b)
		}
	}
}

func (d *differ) compareStructs(path plan.FieldPath, a, b reflect.Value) {
	switch a.Type() {
	case reflect.TypeFor[resource.Quantity]():
		x, _ := reflect.TypeAssert[resource.Quantity](a)
		y, _ := reflect.TypeAssert[resource.Quantity](b)
		if !x.DeepCopy().Equal(y.DeepCopy()) { // comparing may rewrite a quantity in place
			d.add(path, a, b)
		}
		return
	case reflect.TypeFor[intstr.IntOrString]():
		if !a.Equal(b) {
			d.add(path, a, b)
		}
		return
	}
	for i := range a.NumField() {
		x, y := a.Field(i), b.Field(i)
		if x.CanInterface() && (!x.IsZero() || !y.IsZero()) {
			name, _, _ := strings.Cut(a.Type().Field(i).Tag.Get("json"), ",")
			d.compare(path.Child(name), x, y)
		}
	}
}

// compareLists goes by position, and names only the list when its length changes:
// one insertion would otherwise show as a change to everything after it.
func (d *differ) compareLists(path plan.FieldPath, a, b reflect.Value) {
	if a.Len() != b.Len() {
		d.add(path, a, b)
		return
	}
	for i := range a.Len() {
		d.compare(path.Index(i), a.Index(i), b.Index(i))
	}
}

func (d *differ) compareMaps(path plan.FieldPath, a, b reflect.Value) {
	keys := append(a.MapKeys(), b.MapKeys()...)
	slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
	for _, key := range slices.CompactFunc(keys, reflect.Value.Equal) {
		d.compare(decode.Join(path, key.String()), a.MapIndex(key), b.MapIndex(key))
	}
}

func shown(v reflect.Value) string {
	switch {
	case !v.IsValid():
		return ""
	case v.CanInt():
		return strconv.FormatInt(v.Int(), 10)
	case v.Kind() == reflect.Bool:
		return strconv.FormatBool(v.Bool())
	}
	if quantity, ok := reflect.TypeAssert[resource.Quantity](v); ok {
		return quantity.String()
	}
	if limit, ok := reflect.TypeAssert[intstr.IntOrString](v); ok {
		return limit.String()
	}
	return ""
}
