// Package crdschema checks a custom resource against the schema of its CRD, in the
// API server's order and with the API server's code: it prunes unknown fields,
// fills in defaults, validates the values and looks for repeated list entries.
// A Definition also runs x-kubernetes-validations, and judges updates.
package crdschema

import (
	"fmt"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Schema describes one version of a kind. It is safe for concurrent use.
type Schema struct {
	structure *structural.Structural
	root      *node
}

// New takes the openAPIV3Schema of a CRD's version.
func New(props *apiextensionsv1.JSONSchemaProps) (*Schema, error) {
	var internal apiextensions.JSONSchemaProps
	if err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(props, &internal, nil); err != nil {
		return nil, fmt.Errorf("converting the schema: %w", err)
	}
	structure, err := structural.NewStructural(&internal)
	if err != nil {
		return nil, fmt.Errorf("the schema is not structural: %w", err)
	}
	return Of(structure), nil
}

// Of takes a schema in the form that the API server works with.
func Of(structure *structural.Structural) *Schema {
	return &Schema{structure: structure, root: compile(structure)}
}

// Partial reads a schema, in YAML, that states only what decoding into a Go type
// cannot see, and so takes every field that it does not name. The text is part of
// the program: Partial panics if it is no schema.
func Partial(text string) *Schema {
	var props apiextensionsv1.JSONSchemaProps
	if err := yaml.UnmarshalStrict([]byte(text), &props); err != nil {
		panic(err)
	}
	schema, err := New(&props)
	if err != nil {
		panic(err)
	}
	opener := structural.Visitor{Structural: func(s *structural.Structural) bool {
		s.XPreserveUnknownFields = true
		return true
	}}
	opener.Visit(schema.structure)
	return Of(schema.structure)
}

// Check returns what the API server would refuse in a JSON document, less what the
// findings of decoding it already explain. It leaves a document that is past a
// limit unread.
func (s *Schema) Check(data []byte, decoded []validation.Finding) []validation.Finding {
	if len(decode.PastLimit(decoded)) > 0 || s.isFaultless(data) {
		return nil
	}
	return s.faults(data, decoded)
}

func (s *Schema) faults(data []byte, decoded []validation.Finding) []validation.Finding {
	object := parse(data)
	if object == nil {
		return nil
	}
	c := check{decoded: decoded}
	c.prune(s, object, data)
	s.root.applyDefaults(object)
	c.values(s.root, object, nil, nil)
	c.lists(s.structure, object)
	return c.findings
}

// parse returns nil for what is no JSON object, which decoding reports.
func parse(data []byte) (object map[string]any) {
	if kjson.UnmarshalCaseSensitivePreserveInts(data, &object) != nil {
		return nil
	}
	return object
}

// check collects the findings of one document.
type check struct{ decoded, findings []validation.Finding }

func (c *check) full() bool { return len(c.findings) >= decode.MaxFindings }

func (c *check) add(found validation.Finding) {
	if !c.full() && !slices.ContainsFunc(c.decoded, func(f validation.Finding) bool {
		return (f.Rule == decode.FieldType.ID || f.Rule == decode.FieldUnknown.ID) && found.Field.Within(f.Field)
	}) {
		c.findings = append(c.findings, found)
	}
}
