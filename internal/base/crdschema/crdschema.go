// Package crdschema checks the parts of a CRD's schema that decoding into a Go
// type cannot see: required fields, enums, and strings that Go reads from
// numbers too.
//
// A pattern is a dotted path in which "name[]" stands for every item of a list
// and "*" for every value of a map.
package crdschema

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Document is a JSON document and the problems found in it so far.
type Document struct {
	Problems []validation.Finding
	tree     any
}

// Parse reads a document. One that is not JSON has no fields and so no
// problems: decoding reports it.
func Parse(data []byte) *Document {
	var d Document
	if json.Unmarshal(data, &d.tree) != nil {
		d.tree = nil
	}
	return &d
}

// Require reports each of fields that is absent or null in a mapping that
// pattern matches. The empty pattern matches the document.
func (d *Document) Require(pattern string, fields ...string) {
	each(d.tree, pattern, "", func(node any, path string) {
		mapping, ok := node.(map[string]any)
		for _, field := range fields {
			if ok && mapping[field] == nil {
				d.add(decode.Required(decode.Join(plan.FieldPath(path), field)))
			}
		}
	})
}

// OneOf reports the strings at pattern that are not among allowed.
func (d *Document) OneOf(pattern string, allowed ...string) {
	each(d.tree, pattern, "", func(node any, path string) {
		if text, ok := node.(string); ok && !slices.Contains(allowed, text) {
			d.add(decode.Finding(decode.FieldType, plan.FieldPath(path),
				decode.Quote(plan.FieldPath(path), text)+" is not a value of this field, so the API server refuses the object",
				"write one of "+strings.Join(allowed, ", ")))
		}
	})
}

// Quoted reports the bare numbers at pattern.
func (d *Document) Quoted(pattern string) {
	each(d.tree, pattern, "", func(node any, path string) {
		if _, bare := node.(float64); bare {
			d.add(decode.Finding(decode.FieldType, plan.FieldPath(path),
				"this CRD takes only a string here, so the API server refuses a bare number", "put the value in quotes"))
		}
	})
}

// Forbid reports the values at pattern, a field that this version lacks.
func (d *Document) Forbid(pattern, message, fix string) {
	each(d.tree, pattern, "", func(_ any, path string) {
		d.add(decode.Finding(decode.FieldUnknown, plan.FieldPath(path), message, fix))
	})
}

func (d *Document) add(problem validation.Finding) {
	if len(d.Problems) < decode.MaxProblems {
		d.Problems = append(d.Problems, problem)
	}
}

func each(node any, pattern, path string, visit func(node any, path string)) {
	if node == nil {
		return
	}
	if pattern == "" {
		visit(node, path)
		return
	}
	mapping, _ := node.(map[string]any)
	name, rest, _ := strings.Cut(pattern, ".")
	if name == "*" {
		for _, key := range slices.Sorted(maps.Keys(mapping)) {
			each(mapping[key], rest, decode.Entry(plan.FieldPath(path), key).String(), visit)
		}
		return
	}
	name, isList := strings.CutSuffix(name, "[]")
	switch child := mapping[name]; {
	case child == nil:
	case isList:
		items, _ := child.([]any)
		for i, item := range items {
			each(item, rest, decode.Join(plan.FieldPath(path), name).Index(i).String(), visit)
		}
	default:
		each(child, rest, decode.Join(plan.FieldPath(path), name).String(), visit)
	}
}
