package decode

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	kjson "sigs.k8s.io/json"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// MaxFindings bounds the work and the report for a document that is all wrong.
const MaxFindings = 100

// longestKey is that of a label or annotation: a prefix of 253, a slash and 63.
// A path is copied for every value below it, so a longer key is cut short there.
const longestKey = 317

// walker compares a JSON tree with a Go type.
type walker struct {
	strict   bool
	findings []validation.Finding
	// values counts what has been kept so far.
	values int
	// fields holds the JSON names of the structs met so far.
	fields map[reflect.Type]map[string]reflect.Type
}

// walk returns node without the parts that do not fit t.
func (w *walker) walk(node any, t reflect.Type, path plan.FieldPath) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if w.values++; w.values > maxValues {
		return nil
	}
	if node == nil || t.Kind() == reflect.Interface {
		return node
	}
	if t == reflect.TypeFor[resource.Quantity]() && !w.quantityFits(node, path) {
		return nil
	}
	if !reflect.PointerTo(t).Implements(reflect.TypeFor[json.Unmarshaler]()) {
		switch typed := node.(type) {
		case map[string]any:
			if t.Kind() == reflect.Struct {
				return w.walkStruct(typed, t, path)
			}
			if t.Kind() == reflect.Map {
				return w.walkMap(typed, t.Elem(), path)
			}
		case []any:
			if t.Kind() == reflect.Slice {
				return w.walkList(typed, t.Elem(), path)
			}
		}
	}
	data, err := json.Marshal(node)
	if err != nil || kjson.UnmarshalCaseSensitivePreserveInts(data, reflect.New(t).Interface()) != nil {
		message, fix := mismatch(node, t, path)
		w.add(FieldType, path, message, fix)
		return nil
	}
	return node
}

func (w *walker) quantityFits(node any, path plan.FieldPath) bool {
	text, _ := node.(string)
	if number, ok := node.(json.Number); ok {
		text = number.String()
	}
	err := quantityExcess(text)
	if err != nil {
		w.exceed(Exceeded(path, err.Error(), "write a number with a unit, such as 500m, 512Mi or 1G"))
	}
	return err == nil
}

func (w *walker) walkList(node []any, item reflect.Type, path plan.FieldPath) any {
	if most := mostEntries(item); len(node) > most {
		w.exceed(tooLong(path, len(node), most))
		return nil
	}
	for i := range node {
		node[i] = w.walk(node[i], item, path.Index(i))
	}
	return node
}

func (w *walker) walkMap(node map[string]any, element reflect.Type, path plan.FieldPath) any {
	if len(node) > maxKeys {
		w.exceed(Exceeded(path, fmt.Sprintf("this map has %d keys, more than the limit of %d", len(node), maxKeys), fmt.Sprintf("keep at most %d", maxKeys)))
		return nil
	}
	for _, key := range slices.Sorted(maps.Keys(node)) {
		w.walkEntry(node, key, element, Entry(path, key))
	}
	return node
}

func (w *walker) walkStruct(node map[string]any, t reflect.Type, path plan.FieldPath) any {
	fields := w.fields[t]
	if fields == nil {
		fields = map[string]reflect.Type{}
		collectFields(t, fields)
		w.fields[t] = fields
	}
	for _, key := range slices.Sorted(maps.Keys(node)) {
		if fieldType, known := fields[key]; known {
			w.walkEntry(node, key, fieldType, Join(path, key))
			continue
		}
		if w.strict && len(w.findings) < MaxFindings {
			w.findings = append(w.findings, unknownField(path, key, fields))
		}
		delete(node, key)
	}
	return node
}

// walkEntry walks the value of key, which stands at path.
func (w *walker) walkEntry(node map[string]any, key string, t reflect.Type, path plan.FieldPath) {
	before, wasNull := w.values, node[key] == nil
	node[key] = w.walk(node[key], t, path)
	if path.String() == key && w.values > maxValues {
		// The whole top-level field goes, and leaves its room to the others.
		w.exceed(Exceeded(plan.FieldPath(key), fmt.Sprintf("with this field the object holds more than the limit of %d values", maxValues), "make it smaller, or split it among several objects"))
		w.values, node[key] = before, nil
	}
	if node[key] == nil && !wasNull {
		delete(node, key)
	}
}

// exceed has room of its own, so that other findings never hide a limit.
func (w *walker) exceed(finding validation.Finding) {
	if len(w.findings) < 2*MaxFindings {
		w.findings = append(w.findings, finding)
	}
}

func (w *walker) add(rule *validation.Rule, path plan.FieldPath, message, fix string) {
	if len(w.findings) < MaxFindings {
		w.findings = append(w.findings, Finding(rule, path, message, fix))
	}
}

// unknownField looks for a misspelling first, then for wrong indentation.
func unknownField(path plan.FieldPath, key string, fields map[string]reflect.Type) validation.Finding {
	named := func(fix string) validation.Finding {
		return Finding(FieldUnknown, Join(path, key), fmt.Sprintf("unknown field %q", key), fix)
	}
	names := slices.Sorted(maps.Keys(fields))
	// "value:x" is near "value" too, but is a value that has run into its key.
	if nearest := spelling.Nearest(key, names); nearest != "" && !strings.ContainsAny(key, ":=") {
		return named(fmt.Sprintf("did you mean %q?", nearest))
	}
	for _, name := range names {
		inner := map[string]reflect.Type{}
		collectFields(fields[name], inner)
		if inner[key] != nil && name != "status" {
			return named(fmt.Sprintf("move it under %q, or remove it", name))
		}
	}
	return Unknown(path, key, "remove it, or check its indentation")
}

// Unknown is the finding of a key that the mapping at path cannot have. A slip can
// turn a private value into a key, which is then not named.
func Unknown(path plan.FieldPath, key string, fix string) validation.Finding {
	if redact.At(path).ShowsKey(key) {
		return Finding(FieldUnknown, Join(path, key), fmt.Sprintf("unknown field %q", key), fix)
	}
	return Finding(FieldUnknown, Join(path, redact.Mask), "unknown field, not shown since it may be part of a private value",
		"put a space after each colon, quote a value that holds commas or braces, and check the indentation")
}

// Entry is Join for a key that the user chose, which a slip may have run into a private value.
func Entry(path plan.FieldPath, key string) plan.FieldPath {
	if place := redact.At(path); !place.ShowsKey(key) && (place.Private() || strings.ContainsAny(key, " :=,")) {
		key = redact.Mask
	}
	return Join(path, key)
}

// Quote returns a value for a message, or a mask if the field at path may not be shown.
func Quote(path plan.FieldPath, value string) string {
	if redact.At(path).Shows(value) {
		return strconv.Quote(value)
	}
	return redact.Mask
}

// collectFields gathers the JSON names of a struct, with those that it inlines.
func collectFields(t reflect.Type, into map[string]reflect.Type) {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if t.Kind() != reflect.Struct {
		return
	}
	var inlined []reflect.Type
	for field := range t.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" && field.Anonymous {
			inlined = append(inlined, field.Type)
			continue
		}
		if name == "" {
			name = field.Name
		}
		if name != "-" && field.IsExported() && into[name] == nil {
			into[name] = field.Type
		}
	}
	for _, embedded := range inlined {
		collectFields(embedded, into)
	}
}

// Join appends a key to a field path, in brackets if it would read as several.
func Join(path plan.FieldPath, key string) plan.FieldPath {
	if len(key) > longestKey {
		key = strings.ToValidUTF8(key[:longestKey], "") + "…"
	}
	switch {
	case strings.ContainsAny(key, ".[]"):
		return path.Key(key)
	case key == "" && path != "":
		return path + "." // not the mapping itself
	}
	return path.Child(key)
}
