package planner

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

// difference is one field that differs between two API objects.
type difference struct {
	path     string
	old, new reflect.Value // invalid on the side that lacks the field
}

// differ finds the fields that differ between two values of one API type, and names
// them by their path in YAML.
type differ struct {
	path  []byte
	found []difference
}

func differences[T any](path string, old, proposed *T) []difference {
	d := differ{path: append(make([]byte, 0, 128), path...)}
	d.compare(reflect.ValueOf(old), reflect.ValueOf(proposed))
	return d.found
}

func (d *differ) add(a, b reflect.Value) {
	d.found = append(d.found, difference{string(d.path), reflect.Indirect(a), reflect.Indirect(b)})
}

func (d *differ) within(segment string, a, b reflect.Value) {
	length := len(d.path)
	d.path = append(d.path, segment...)
	d.compare(a, b)
	d.path = d.path[:length]
}

func (d *differ) compare(a, b reflect.Value) {
	if !a.IsValid() || !b.IsValid() {
		if a.IsValid() != b.IsValid() {
			d.add(a, b)
		}
		return
	}
	switch a.Kind() {
	case reflect.Pointer:
		d.compare(a.Elem(), b.Elem())
	case reflect.Struct:
		d.compareStructs(a, b)
	case reflect.Slice:
		d.compareLists(a, b)
	case reflect.Map:
		d.compareMaps(a, b)
	default:
		if !a.Equal(b) {
			d.add(a, b)
		}
	}
}

func (d *differ) compareStructs(a, b reflect.Value) {
	if a.IsZero() && b.IsZero() {
		return
	}
	switch a.Type() {
	case reflect.TypeFor[resource.Quantity]():
		x, _ := reflect.TypeAssert[resource.Quantity](a)
		y, _ := reflect.TypeAssert[resource.Quantity](b)
		if !x.DeepCopy().Equal(y.DeepCopy()) { // comparing may rewrite a quantity in place
			d.add(a, b)
		}
		return
	case reflect.TypeFor[intstr.IntOrString]():
		if !a.Equal(b) {
			d.add(a, b)
		}
		return
	}
	for i := range a.NumField() {
		x, y := a.Field(i), b.Field(i)
		if !x.CanInterface() || x.IsZero() && y.IsZero() {
			continue
		}
		name, _, _ := strings.Cut(a.Type().Field(i).Tag.Get("json"), ",")
		if name != "" {
			name = "." + name
		}
		d.within(name, x, y)
	}
}

// compareLists goes by position, and names only the list when its length changes:
// one insertion would otherwise show as a change to everything after it.
func (d *differ) compareLists(a, b reflect.Value) {
	if a.Len() != b.Len() {
		d.add(a, b)
		return
	}
	for i := range a.Len() {
		d.within("["+strconv.Itoa(i)+"]", a.Index(i), b.Index(i))
	}
}

func (d *differ) compareMaps(a, b reflect.Value) {
	keys := append(a.MapKeys(), b.MapKeys()...)
	slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
	for _, key := range slices.CompactFunc(keys, reflect.Value.Equal) {
		d.within(decode.Join(plan.FieldPath(d.path), key.String())[len(d.path):].String(), a.MapIndex(key), b.MapIndex(key))
	}
}
