package decode

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	kjson "sigs.k8s.io/json"

	"github.com/preroll-dev/preroll/internal/spelling"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// maxProblems bounds the work and the report for a document that is all wrong.
const maxProblems = 100

// walker compares a JSON tree with a Go type.
type walker struct {
	strict   bool
	problems []validation.Finding
}

// walk returns node without the parts that do not fit t.
func (w *walker) walk(node any, t reflect.Type, path string) any {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if node == nil || t.Kind() == reflect.Interface {
		return node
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
				for i := range typed {
					typed[i] = w.walk(typed[i], t.Elem(), fmt.Sprintf("%s[%d]", path, i))
				}
				return typed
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

func (w *walker) walkMap(node map[string]any, element reflect.Type, path string) any {
	for _, key := range slices.Sorted(maps.Keys(node)) {
		w.walkEntry(node, key, element, path)
	}
	return node
}

func (w *walker) walkStruct(node map[string]any, t reflect.Type, path string) any {
	fields := map[string]reflect.Type{}
	collectFields(t, fields)
	for _, key := range slices.Sorted(maps.Keys(node)) {
		if fieldType, known := fields[key]; known {
			w.walkEntry(node, key, fieldType, path)
			continue
		}
		if w.strict && len(w.problems) < maxProblems {
			w.add(FieldUnknown, Join(path, key), fmt.Sprintf("unknown field %q", key), unknownFieldFix(key, fields))
		}
		delete(node, key)
	}
	return node
}

func (w *walker) walkEntry(node map[string]any, key string, t reflect.Type, path string) {
	if node[key] == nil {
		return
	}
	if node[key] = w.walk(node[key], t, Join(path, key)); node[key] == nil {
		delete(node, key)
	}
}

func (w *walker) add(rule *validation.Rule, path, message, fix string) {
	if len(w.problems) < maxProblems {
		w.problems = append(w.problems, Problem(rule, path, message, fix))
	}
}

// unknownFieldFix looks for a misspelling first, then for wrong indentation.
func unknownFieldFix(key string, fields map[string]reflect.Type) string {
	names := slices.Sorted(maps.Keys(fields))
	if nearest := spelling.Nearest(key, names); nearest != "" {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	for _, name := range names {
		inner := map[string]reflect.Type{}
		collectFields(fields[name], inner)
		if inner[key] != nil && name != "status" {
			return fmt.Sprintf("move it under %q, or remove it", name)
		}
	}
	return "remove it, or check its indentation"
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
func Join(path, key string) string {
	switch {
	case strings.ContainsAny(key, ".[]"):
		return path + "[" + key + "]"
	case path == "":
		return key
	}
	return path + "." + key
}
