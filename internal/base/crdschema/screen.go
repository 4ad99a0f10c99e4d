package crdschema

import (
	"bytes"
	"errors"
	"reflect"
	"slices"
	"strconv"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// The API server's code works on a tree of maps, and goes over it four times. Most
// documents are faultless and most schemas ask little, so one pass over the tokens
// settles the matter. That pass finds no faults: at the first doubt it leaves the
// document to the API server's code.

// screen is what a node asks of a mapping or a list.
type screen struct {
	// simple is true if it asks for nothing but a type, required fields and distinct entries.
	simple bool
	// open is true if unknown fields stay.
	open bool
	// anything is true if the node says nothing of the value itself.
	anything bool
	// entryKey is the first of the keys by which a list's entries must differ, or "".
	entryKey string
}

// maxRequired is how many required fields fit in a set of bits.
const maxRequired = 64

func newScreen(n *node) (s screen) {
	rest := n.schema.SchemaProps
	rest.Description, rest.Title, rest.Default, rest.Nullable = "", "", nil, false
	s.anything = reflect.ValueOf(rest).IsZero()
	rest.Type, rest.Required = nil, nil
	s.simple = reflect.ValueOf(rest).IsZero() && len(n.schema.Required) < maxRequired
	s.open, _ = n.schema.Extensions.GetBool("x-kubernetes-preserve-unknown-fields")
	switch listType, _ := n.schema.Extensions.GetString("x-kubernetes-list-type"); listType {
	case "set":
		s.simple = false
	case "map":
		keys, _ := n.schema.Extensions["x-kubernetes-list-map-keys"].([]string)
		if len(keys) > 0 {
			s.entryKey = keys[0]
		}
		s.simple = s.simple && s.entryKey != ""
	}
	for _, name := range n.defaulted {
		s.simple = s.simple && n.field(name).hasHarmlessDefault()
	}
	return s
}

func (n *node) hasHarmlessDefault() bool {
	switch n.schema.Default.(type) {
	case map[string]any, []any:
		return false
	}
	return n.validator.Validate(n.schema.Default).IsValid()
}

// isFaultless is false also where it cannot tell.
func (s *Schema) isFaultless(data []byte) bool {
	// The decoder refuses a repeated name, of which only the later would count.
	return jsonv2.Unmarshal(data, &screening{s.root}) == nil
}

// screening is read by Unmarshal, which has decoders to reuse.
type screening struct{ root *node }

var errDoubt = errors.New("the document may have a fault")

func (s *screening) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() != '{' || !s.root.passes(d) {
		return errDoubt
	}
	return nil
}

// passes reads one value.
func (n *node) passes(d *jsontext.Decoder) bool {
	switch d.PeekKind() {
	case '{':
		_, ok := n.mappingPasses(d, "")
		return ok
	case '[':
		return n.listPasses(d)
	}
	_, ok := n.scalarPasses(d)
	return ok
}

// scalarPasses also returns the value as it is written, which holds until the next read.
func (n *node) scalarPasses(d *jsontext.Decoder) (raw jsontext.Value, ok bool) {
	raw, err := d.ReadValue()
	if err != nil {
		return nil, false
	}
	if n == nil || n.screen.anything && raw.Kind() != 'n' {
		return raw, true
	}
	value := scalarOf(raw)
	return raw, value != nil && n.validator.Validate(value).IsValid()
}

// scalarOf returns nil unless raw is a boolean, a whole number or a string without escapes.
func scalarOf(raw jsontext.Value) any {
	switch kind := raw.Kind(); {
	case kind == 't', kind == 'f':
		return kind == 't'
	case kind == '"' && isVerbatim(raw):
		return string(raw[1 : len(raw)-1])
	case kind == '0' && isVerbatim(raw):
		if number, err := strconv.ParseInt(string(raw), 10, 64); err == nil {
			return number
		}
	}
	return nil
}

// isVerbatim is true of a string or a whole number in the one spelling that needs no
// decoding. Two such values are equal only if their texts are.
func isVerbatim(raw jsontext.Value) bool {
	const exactDigits = 15
	if raw.Kind() == '0' {
		return len(raw) <= exactDigits && !bytes.ContainsAny(raw, "-.eE")
	}
	return raw.Kind() == '"' && bytes.IndexByte(raw, '\\') < 0
}

func allows(types spec.StringOrArray, name string) bool {
	return len(types) == 0 || types.Contains(name)
}

// mappingPasses also returns the value of the field entryKey, as it is written.
func (n *node) mappingPasses(d *jsontext.Decoder, entryKey string) (identity string, ok bool) {
	if _, err := d.ReadToken(); err != nil || !n.screen.simple || !allows(n.schema.Type, "object") {
		return "", false
	}
	var found uint64
	for d.PeekKind() == '"' {
		quoted, err := d.ReadValue()
		if err != nil || !isVerbatim(quoted) {
			return "", false
		}
		name := quoted[1 : len(quoted)-1]
		field, isKey := n.field(string(name)), entryKey != "" && string(name) == entryKey
		required := slices.IndexFunc(n.schema.Required, func(r string) bool { return r == string(name) })
		if required >= 0 && d.PeekKind() != 'n' { // The API server drops a null.
			found |= 1 << required
		}
		switch {
		case field == nil && !n.screen.open:
			ok = false
		case isKey:
			var raw jsontext.Value
			raw, ok = field.scalarPasses(d)
			identity, ok = string(raw), ok && isVerbatim(raw)
		case field == nil:
			ok = d.SkipValue() == nil
		default:
			ok = field.passes(d)
		}
		if !ok {
			return "", false
		}
	}
	_, err := d.ReadToken()
	return identity, err == nil && found == 1<<len(n.schema.Required)-1
}

func (n *node) listPasses(d *jsontext.Decoder) bool {
	items := n.items.get()
	if !n.screen.simple || !allows(n.schema.Type, "array") || items == nil {
		return false
	}
	_, err := d.ReadToken()
	identities := make([]string, 0, 8) // on the stack, for the usual few
	for err == nil && d.PeekKind() != ']' {
		if n.screen.entryKey == "" {
			if !items.passes(d) {
				return false
			}
			continue
		}
		if d.PeekKind() != '{' {
			return false
		}
		identity, ok := items.mappingPasses(d, n.screen.entryKey)
		if identities = append(identities, identity); !ok || identity == "" {
			return false
		}
	}
	slices.Sort(identities)
	_, err = d.ReadToken()
	return err == nil && len(slices.Compact(identities)) == len(identities)
}
