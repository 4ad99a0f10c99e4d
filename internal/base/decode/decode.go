// Package decode reads JSON into Go types as the API server does, and explains
// every field that does not fit instead of stopping at the first.
package decode

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	kjson "sigs.k8s.io/json"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// Into decodes data. The value is never nil: it holds every field that fits,
// and the findings name the others, among them what is past a limit. Unknown
// fields count only if strict.
func Into[T any](data []byte, strict bool) (*T, []validation.Finding) {
	value := new(T)
	if quickly(data, value, strict) == nil {
		return value, nil
	}
	// Only a faulty document pays for the walk that explains it. The API server's
	// own decoder has the last word on what fits.
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return new(T), []validation.Finding{Finding(FieldType, "", "the document is not JSON", "correct its syntax")}
	}
	w := walker{strict: strict, fields: map[reflect.Type]map[string]reflect.Type{}}
	cleaned, err := json.Marshal(w.walk(tree, reflect.TypeFor[T](), ""))
	value = new(T)
	if err == nil {
		err = kjson.UnmarshalCaseSensitivePreserveInts(cleaned, value)
	}
	if err != nil && len(w.findings) == 0 {
		w.findings = append(w.findings, Finding(FieldType, "", "the document cannot be decoded", "compare it with the schema of its kind"))
	}
	return value, w.findings
}

// Custom is Into for a custom resource with a status subresource. The API server
// drops status from a write before it looks at the values, so none there is a
// fault. A built-in kind is decoded whole first, and takes Into.
func Custom[T any](data []byte, strict bool) (*T, []validation.Finding) {
	value, findings := Into[T](data, strict)
	return value, slices.DeleteFunc(findings, func(p validation.Finding) bool {
		return p.Rule == FieldType.ID && p.Field.Within("status")
	})
}

// Unmarshal is for JSON that a program wrote, whose faults need no explaining.
// Names are case-sensitive, and unknown ones are ignored.
func Unmarshal(data []byte, value any) error { return quickly(data, value, false) }

// quickly reads data in one pass, where the API server's decoder takes two. A
// repeated name is left to the reader of the manifest, which knows its line.
func quickly(data []byte, value any, strict bool) error {
	return jsonv2.Unmarshal(data, value, guards(data), jsonv2.RejectUnknownMembers(strict), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
}
