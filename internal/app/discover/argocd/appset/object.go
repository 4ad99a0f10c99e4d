package appset

import (
	"fmt"
	"maps"
	"reflect"
	"strconv"
)

// object is a JSON object. Templates and parameters have no fixed shape until
// they are filled in. An object is shared, and so never changed once it is made.
type object = map[string]any

func child(parent object, key string) object {
	value, _ := parent[key].(object)
	return value
}

// overlay returns a new object in which top wins. Objects merge, and lists do not.
func overlay(bottom, top object) object {
	merged := make(object, len(bottom)+len(top))
	maps.Copy(merged, bottom)
	for key, value := range top {
		if inner, ok := value.(object); ok {
			value = overlay(child(bottom, key), inner)
		}
		merged[key] = value
	}
	return merged
}

// withoutEmpty drops the fields that a generator's template has only because the
// schema requires them, such as project: "".
func withoutEmpty(template object) object {
	kept := object{}
	for key, value := range template {
		switch typed := value.(type) {
		case nil:
		case object:
			kept[key] = withoutEmpty(typed)
		case []any:
			if len(typed) > 0 {
				kept[key] = value
			}
		default:
			if !reflect.ValueOf(value).IsZero() {
				kept[key] = value
			}
		}
	}
	return kept
}

// flatten gives each scalar as text, under its path with dots, such as a.0.b.
func flatten(parameters object) map[string]string {
	flat := map[string]string{}
	var visit func(path string, value any)
	visit = func(path string, value any) {
		switch typed := value.(type) {
		case object:
			for key, inner := range typed {
				visit(path+"."+key, inner)
			}
		case map[string]string:
			for key, inner := range typed {
				flat[path+"."+key] = inner
			}
		case []any:
			for i, inner := range typed {
				visit(path+"."+strconv.Itoa(i), inner)
			}
		default:
			flat[path] = fmt.Sprint(value)
		}
	}
	for key, value := range parameters {
		visit(key, value)
	}
	return flat
}

// flattened is an object as the older template syntax sees it.
func flattened(parameters object) object {
	flat := object{}
	for key, text := range flatten(parameters) {
		flat[key] = text
	}
	return flat
}
