package analysis

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// fieldValue reads what an argument's fieldRef points at. Paths under metadata
// follow the downward API; all others walk the Rollout's JSON.
func (r *run) fieldValue(path string) (value, error) {
	if strings.HasPrefix(path, "metadata") {
		return metadataValue(r.ro, path)
	}
	parts := strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	switch {
	case len(parts) > 0 && parts[0] == "status":
		return value{}, statusHas(parts[1:])
	case path == "spec.replicas":
		// The controller fills it in, and an autoscaler may change it.
		return value{}, nil
	}
	return value{}, r.jsonHas(parts)
}

func jsonTree(ro *v1alpha1.Rollout) (tree any, err error) {
	data, err := json.Marshal(ro)
	if err == nil {
		err = json.Unmarshal(data, &tree)
	}
	return tree, err
}

func metadataValue(ro *v1alpha1.Rollout, path string) (value, error) {
	switch path {
	case "metadata.name":
		return value{ro.Name, true}, nil
	case "metadata.namespace":
		return value{ro.Namespace, true}, nil
	case "metadata.uid", "metadata.labels", "metadata.annotations":
		return value{}, nil
	}
	holder, key, _ := strings.Cut(path, "['")
	key, closed := strings.CutSuffix(key, "']")
	if holder == "metadata.annotations" {
		key = strings.ToLower(key)
	} else if holder != "metadata.labels" {
		closed = false
	}
	if !closed || len(validation.IsQualifiedName(key)) > 0 {
		return value{}, errors.New("of metadata, only name, namespace, uid, labels['KEY'] and annotations['KEY'] can be read")
	}
	// Deployment tools add labels and annotations that the manifest lacks.
	return value{}, nil
}

// jsonHas checks that the path ends in a single value. The value itself is left
// unread: it may be an env value, which no message may quote.
func (r *run) jsonHas(parts []string) error {
	node, err := r.tree()
	if err != nil {
		return errors.New("the Rollout cannot be read")
	}
	for _, part := range parts {
		node = child(node, part)
	}
	switch node.(type) {
	case nil:
		if r.ro.Spec.WorkloadRef != nil && len(parts) > 1 && parts[1] == "template" {
			return errors.New("a template that comes from workloadRef cannot be read")
		}
		return errors.New("the Rollout does not set that field")
	case map[string]any, []any:
		return errors.New("it holds a list or an object, and not a single value")
	}
	return nil
}

func child(node any, name string) any {
	switch node := node.(type) {
	case map[string]any:
		return node[name]
	case []any:
		if i, err := strconv.Atoi(name); err == nil && i >= 0 && i < len(node) {
			return node[i]
		}
	}
	return nil
}

// statusHas checks a path against the type of the status, whose content at the
// time of the analysis cannot be known.
func statusHas(parts []string) error {
	at := reflect.TypeFor[v1alpha1.RolloutStatus]()
	for _, part := range parts {
		if at.Kind() == reflect.Pointer {
			at = at.Elem()
		}
		switch {
		case at == reflect.TypeFor[json.RawMessage]():
			return nil
		case at.Kind() == reflect.Slice:
			at = at.Elem()
		default:
			if at = fieldType(at, part); at == nil {
				return fmt.Errorf("the status has no field %q there", part)
			}
		}
	}
	return nil
}

func fieldType(of reflect.Type, name string) reflect.Type {
	if of.Kind() != reflect.Struct {
		return nil
	}
	for field := range of.Fields() {
		if tag, _, _ := strings.Cut(field.Tag.Get("json"), ","); tag == name {
			return field.Type
		}
	}
	return nil
}
