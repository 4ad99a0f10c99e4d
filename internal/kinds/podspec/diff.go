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
	d := &differ{root: path, trail: make([]turn, 0, 8)}
	d.compare(reflect.ValueOf(before), reflect.ValueOf(after))
	return d.edits
}

// differ compares two values, of which one is invalid if it lacks the field.
type differ struct {
	root plan.FieldPath
	// trail leads from the root to the values in hand. Few of them differ, so it is
	// spelt out only for those.
	trail []turn
	edits []plan.Edit
}

// turn is a step into a struct or a list at index, or into a map at key.
type turn struct {
	into  reflect.Type
	index int
	key   string
}

func (d *differ) path() plan.FieldPath {
	path := d.root
	for _, t := range d.trail {
		switch t.into.Kind() {
		case reflect.Struct:
			name, _, _ := strings.Cut(t.into.Field(t.index).Tag.Get("json"), ",")
			path = path.Child(name)
		case reflect.Slice:
			path = path.Index(t.index)
		default:
			path = decode.Join(path, t.key)
		}
	}
	return path
}

func (d *differ) descend(t turn, a, b reflect.Value) {
	d.trail = append(d.trail, t)
	d.compare(a, b)
	d.trail = d.trail[:len(d.trail)-1]
}

func (d *differ) add(a, b reflect.Value) {
	d.edits = append(d.edits, plan.Edit{Field: d.path().String(), Old: shown(reflect.Indirect(a)), New: shown(reflect.Indirect(b))})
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
		if x.CanInterface() && (!x.IsZero() || !y.IsZero()) {
			d.descend(turn{into: a.Type(), index: i}, x, y)
		}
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
		d.descend(turn{into: a.Type(), index: i}, a.Index(i), b.Index(i))
	}
}

func (d *differ) compareMaps(a, b reflect.Value) {
	keys := append(a.MapKeys(), b.MapKeys()...)
	slices.SortFunc(keys, func(x, y reflect.Value) int { return strings.Compare(x.String(), y.String()) })
	for _, key := range slices.CompactFunc(keys, reflect.Value.Equal) {
		d.descend(turn{into: a.Type(), key: key.String()}, a.MapIndex(key), b.MapIndex(key))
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
