package crdschema_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/base/crdschema"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// installed is a schema as a cluster serves it, with every field and type.
const installed = `
type: object
required: [spec]
properties:
  spec:
    type: object
    properties:
      mode: {type: string, enum: [Fast, Slow]}
      weight: {type: integer, maximum: 100}
      since: {type: string, format: date-time}
      limits: {type: object, additionalProperties: {type: string}}
      surge: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}
      config: {type: object, x-kubernetes-preserve-unknown-fields: true}
      env:
        type: array
        items: {type: object, properties: {name: {type: string}, value: {type: string, pattern: '^\d+$', enum: ["1"]}}}
      ports:
        type: array
        x-kubernetes-list-type: map
        x-kubernetes-list-map-keys: [port, protocol]
        items:
          type: object
          required: [port]
          properties: {port: {type: integer}, protocol: {type: string, default: TCP}}
`

func installedSchema(t *testing.T) *crdschema.Schema {
	var props apiextensionsv1.JSONSchemaProps
	require.NoError(t, yaml.UnmarshalStrict([]byte(installed), &props))
	schema, err := crdschema.New(&props)
	require.NoError(t, err)
	return schema
}

func check(t *testing.T, schema *crdschema.Schema, manifest string, decoded ...validation.Finding) (lines string) {
	data, err := yaml.YAMLToJSON([]byte(manifest))
	require.NoError(t, err)
	for _, f := range schema.Check(data, decoded) {
		lines += f.Rule + " " + f.Field.String() + ": " + f.Message + "; " + f.Fix + "\n"
	}
	return lines
}

func TestAnInstalledSchema(t *testing.T) {
	schema := installedSchema(t)
	assert.Empty(t, check(t, schema, `{kind: A, metadata: {name: a}, spec: {mode: null, surge: 1, config: {any: 1}, ports: [{port: 1}, {port: 1, protocol: UDP}]}}`))
	for spec, want := range map[string]string{
		`null`:                            "field-required spec:",
		`{ports: [{port: null}]}`:         `field-required spec.ports\[0\].port:`,
		`{mode: fast}`:                    "field-value-unsupported spec.mode: .*write one of Fast, Slow",
		`{mode: ""}`:                      "field-value-unsupported spec.mode:",
		`{weight: 101}`:                   "field-type spec.weight: this should be less than or equal to 100",
		`{since: hunter2}`:                "field-type spec.since:",
		`{surge: [hunter2]}`:              "field-type spec.surge:",
		`{limits: {example.com/gpu: 1}}`:  `field-type spec.limits\[example.com/gpu\]: .*quotes`,
		`{ports: [{port: 1, title: a}]}`:  `field-unknown spec.ports\[0\].title:`,
		`{env: [{value: hunter2}]}`:       `field-type spec.env\[0\].value: this should match`,
		`{env: [{"value:a.hunter2": 1}]}`: `field-unknown spec.env\[0\].\*\*\*:`,
		`{ports: [{port: 1}, {port: 1, protocol: TCP}]}`: `list-entry-repeated spec.ports\[1\]: .*port 1 and protocol TCP`,
	} {
		got := check(t, schema, "spec: "+spec)
		assert.Regexp(t, "^"+want, got)
		assert.NotContains(t, got, "hunter2")
	}
}

func TestAPartialSchemaTakesWhatItDoesNotName(t *testing.T) {
	schema := crdschema.Partial(`properties: {spec: {properties: {hooks: {items: {required: [name]}}}}}`)
	assert.Empty(t, check(t, schema, `{status: {a: 1}, spec: {other: {a: 1}, hooks: [{name: "", url: a}, 3, null]}}`))
	assert.Contains(t, check(t, schema, `spec: {hooks: [{name: null}]}`), "field-required spec.hooks[0].name")
}

func TestWhatDecodingFoundIsNotRepeated(t *testing.T) {
	assert.Empty(t, check(t, installedSchema(t), `spec: {mode: 3}`, decode.Finding(decode.FieldType, "spec.mode", "", "")))
}

func TestADocumentThatIsAllWrongGivesTheSameFewFindings(t *testing.T) {
	schema := installedSchema(t)
	data := []byte(`{"spec": {"mode": "", "weight": 101, "ports": [` + strings.Repeat("{},", decode.MaxEntries-1) + `{}]}}`)
	first := schema.Check(data, nil)
	require.Len(t, first, decode.MaxFindings)
	testbudget.Require(t, 2000*decode.MaxEntries, func() { assert.Equal(t, first, schema.Check(data, nil)) })
}
