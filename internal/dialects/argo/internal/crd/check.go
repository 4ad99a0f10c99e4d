package crd

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// check returns what the schema refuses in spec. A missing field decodes to its
// zero value, so raw is only parsed when a required field is zero.
func (s *Schema) check(spec any, raw []byte) []validation.Finding {
	w := walk{raw: raw, path: append(make([]step, 0, 16), step{name: "spec"})}
	value := reflect.ValueOf(spec).Elem()
	if value.IsZero() {
		w.require()
	}
	w.value(s.root, value)
	return w.found
}

// step is a field's name or, where that is empty, an index.
type step struct {
	name  string
	index int
}

type walk struct {
	raw   []byte
	tree  any
	path  []step
	found []validation.Finding
}

func (w *walk) push(s step) { w.path = append(w.path, s) }
func (w *walk) pop()        { w.path = w.path[:len(w.path)-1] }

func (w *walk) value(n *node, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			w.value(n, v.Elem())
		}
	case reflect.Slice:
		w.list(n, v)
	default:
		if n.embedded {
			w.metadata(v)
		}
		for i := range n.fields {
			w.field(&n.fields[i], v.Field(n.fields[i].index))
		}
	}
}

func (w *walk) field(p *property, v reflect.Value) {
	if p.name == "" {
		w.value(p.node, v)
		return
	}
	w.push(step{name: p.name})
	defer w.pop()
	if p.required && v.IsZero() && w.require() {
		return
	}
	if p.enum != nil && v.String() != "" && !slices.Contains(p.enum, v.String()) {
		w.report(valueUnsupported, fmt.Sprintf("%s cannot be %s", p.name, decode.Quote(plan.FieldPath(w.at()), v.String())), "write one of "+strings.Join(p.enum, ", "))
	}
	if p.node != nil {
		w.value(p.node, v)
	}
}

// require reports the field at the current path if its parent is written and
// it is not. The API server drops a null before it looks.
func (w *walk) require() bool {
	last := len(w.path) - 1
	if parent := w.written(w.path[:last]); parent == nil || parent[w.path[last].name] != nil {
		return false
	}
	w.found = append(w.found, decode.Required(plan.FieldPath(w.at())))
	return true
}

// written returns the mapping at path as the document has it, or nil.
func (w *walk) written(path []step) map[string]any {
	if w.tree == nil && json.Unmarshal(w.raw, &w.tree) != nil {
		return nil
	}
	at := w.tree
	for _, s := range path {
		switch holder := at.(type) {
		case map[string]any:
			at = holder[s.name]
		case []any:
			if s.index >= len(holder) {
				return nil
			}
			at = holder[s.index]
		}
	}
	mapping, _ := at.(map[string]any)
	return mapping
}

func (w *walk) list(n *node, v reflect.Value) {
	var seen map[[2]string]int
	if len(n.keys) > 0 && v.Len() > 1 {
		seen = make(map[[2]string]int, v.Len())
	}
	for i := 0; i < v.Len() && len(w.found) < decode.MaxProblems; i++ {
		w.push(step{index: i})
		if seen != nil {
			key := n.key(v.Index(i))
			if first, repeated := seen[key]; repeated {
				name := key[0]
				if !redact.At(plan.FieldPath(w.at() + "." + n.keys[0].name)).Shows(name) {
					name = redact.Mask
				}
				w.report(entryRepeated, fmt.Sprintf("%s %s is already used by entry %d of this list, so the API server refuses the object", n.keys[0].name, name, first), "keep one of the two entries")
			} else {
				seen[key] = i
			}
		}
		w.value(n, v.Index(i))
		w.pop()
	}
}

func (n *node) key(item reflect.Value) (key [2]string) {
	for i, p := range n.keys {
		switch v := item.Field(p.index); {
		case v.CanInt():
			key[i] = strconv.FormatInt(v.Int(), 10)
		case p.name == "protocol" && v.IsZero():
			key[i] = string(corev1.ProtocolTCP)
		default:
			key[i] = v.String()
		}
	}
	return key
}

func (w *walk) metadata(v reflect.Value) {
	meta, _ := reflect.TypeAssert[metav1.ObjectMeta](v)
	meta.Labels, meta.Annotations = nil, nil
	// Generators write a null timestamp, which decodes to nothing and is refused all the same.
	if reflect.ValueOf(meta).IsZero() && !bytes.Contains(w.raw, []byte(`"creationTimestamp":null`)) {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(w.written(w.path))) {
		if name != "labels" && name != "annotations" && len(w.found) < decode.MaxProblems {
			w.found = append(w.found, decode.Unknown(plan.FieldPath(w.at()), name, "remove it: only labels and annotations are allowed here"))
		}
	}
}

func (w *walk) report(rule *validation.Rule, message, fix string) {
	w.found = append(w.found, decode.Finding(rule, plan.FieldPath(w.at()), message, fix))
}

func (w *walk) at() string {
	var path strings.Builder
	for i, s := range w.path {
		switch {
		case s.name == "":
			fmt.Fprintf(&path, "[%d]", s.index)
		case i > 0:
			path.WriteString("." + s.name)
		default:
			path.WriteString(s.name)
		}
	}
	return path.String()
}
