package helm

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	schemaFile = "values.schema.json"
	// maxSchemaChecks bounds how often parts of a schema are applied, which
	// references can make exponential. It is fifty for each of 10,000 values.
	maxSchemaChecks = 500_000
)

// schema is a chart's values.schema.json, without what it refers to elsewhere.
type schema struct {
	compiled *jsonschema.Schema
	// partial is whether a reference was left out.
	partial bool

	mu     sync.Mutex
	checks int
}

// noLoader keeps the compiler from the disk, which it reads by default.
type noLoader struct{}

func (noLoader) Load(string) (any, error) { return nil, errors.ErrUnsupported }

// compileSchema returns nil if there is nothing to check.
func compileSchema(text []byte) (*schema, error) {
	if text == nil {
		return nil, nil
	}
	if fault := checkSize(schemaFile, text); fault != nil {
		return nil, fault
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, cmp.Or(syntaxFault(schemaFile, text), &manifest.Error{File: schemaFile, Cause: "the file is no valid JSON", Fix: "correct it"})
	}
	s := &schema{partial: dropForeignReferences(document)}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	// A vocabulary is the one way to be called for each part of a schema.
	compiler.AssertVocabs()
	compiler.RegisterVocabulary(&jsonschema.Vocabulary{
		URL:     "urn:preroll:count",
		Compile: func(*jsonschema.CompilerContext, map[string]any) (jsonschema.SchemaExt, error) { return s, nil },
	})
	const url = "file:///" + schemaFile
	if err = compiler.AddResource(url, document); err == nil {
		s.compiled, err = compiler.Compile(url)
	}
	if _, foreign := errors.AsType[*jsonschema.LoadURLError](err); foreign { // Its $schema is elsewhere.
		return nil, nil
	}
	if err != nil {
		lines := strings.Split(err.Error(), "\n")
		return nil, &manifest.Error{File: schemaFile, Cause: "the file is no valid JSON Schema: " + strings.TrimLeft(lines[len(lines)-1], " -"), Fix: "correct it"}
	}
	return s, nil
}

// dropForeignReferences removes each $ref that leads out of the document, and reports whether there was one.
func dropForeignReferences(document any) (dropped bool) {
	var ids []string
	var referring []map[string]any
	walk(document, nil, func(_ []string, value any) {
		object, _ := value.(map[string]any)
		if id, ok := object["$id"].(string); ok {
			ids = append(ids, strings.TrimSuffix(id, "#"))
		}
		if _, ok := object["$ref"].(string); ok {
			referring = append(referring, object)
		}
	})
	for _, object := range referring {
		target, _, _ := strings.Cut(object["$ref"].(string), "#")
		if target != "" && !slices.Contains(ids, target) {
			delete(object, "$ref")
			dropped = true
		}
	}
	return dropped
}

// tooManyChecks is the panic that ends a validation, which has no other way out.
type tooManyChecks struct{}

// Validate counts one check.
func (s *schema) Validate(*jsonschema.ValidatorContext, any) {
	if s.checks++; s.checks > maxSchemaChecks {
		panic(tooManyChecks{})
	}
}

// violations returns the innermost failures, in the order of their fields.
func (s *schema) violations(values map[string]any) (found []*jsonschema.ValidationError, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	defer func() {
		if cause := recover(); cause == (tooManyChecks{}) {
			err = explosive(schemaFile, fmt.Sprintf("the schema takes more checks than the limit of %d", maxSchemaChecks), "simplify its references")
		} else if cause != nil {
			panic(cause)
		}
	}()
	s.checks = 0
	if failure, failed := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(values)); failed {
		found = s.leaves(failure)
	}
	slices.SortStableFunc(found, func(a, b *jsonschema.ValidationError) int {
		return slices.Compare(a.InstanceLocation, b.InstanceLocation)
	})
	return found, nil
}

func (s *schema) leaves(failure *jsonschema.ValidationError) (found []*jsonschema.ValidationError) {
	switch failure.ErrorKind.(type) {
	case *kind.OneOf, *kind.Not, *kind.FalseSchema:
		if s.partial { // What was left out accepts anything, and so may have caused this.
			return nil
		}
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range failure.Causes {
			found = append(found, s.leaves(cause)...)
		}
		return found
	}
	return append(found, failure)
}

func (p *run) checkSchemas() error {
	var faults []error
	for _, part := range p.parts {
		s, err := part.schema()
		if err != nil {
			return p.inChart(part.Chart, asFault(err))
		}
		value, _ := lookup(p.values(), part.prefix)
		values, isMapping := value.(map[string]any)
		if s == nil || !isMapping {
			continue
		}
		violations, err := s.violations(values)
		if err != nil {
			return p.inChart(part.Chart, asFault(err))
		}
		for _, violation := range violations[:min(len(violations), maxFaults-len(faults))] {
			faults = append(faults, p.schemaFault(part, violation))
		}
	}
	return errors.Join(faults...)
}

func (p *run) schemaFault(part part, violation *jsonschema.ValidationError) error {
	path := slices.Concat(part.prefix, violation.InstanceLocation)
	field := "the values"
	if len(path) > 0 {
		field = strings.Join(path, ".")
	}
	// The library's own words are taken only where they quote no value.
	var cause string
	switch failed := violation.ErrorKind.(type) {
	case *kind.AdditionalProperties:
		slices.Sort(failed.Properties)
		cause, path = "it has no field "+strings.Join(failed.Properties, ", "), append(path, failed.Properties[0])
	case *kind.Type, *kind.Required, *kind.Enum, *kind.Const:
		cause = failed.LocalizedString(message.NewPrinter(language.English))
	case *kind.Pattern:
		cause = "it must match " + failed.Want
	case *kind.Minimum:
		cause = "it must be at least " + failed.Want.RatString()
	case *kind.Maximum:
		cause = "it must be at most " + failed.Want.RatString()
	default:
		cause = "it breaks the rule " + cmp.Or(strings.Join(failed.KeywordPath(), "/"), "that forbids it")
	}
	fault := &manifest.Error{Cause: fmt.Sprintf("the schema of the chart %s refuses %s: %s", part.Name(), field, cause), Fix: "correct the value; the rules are in " + part.path(schemaFile)}
	at := p.written(path)
	if at.file == "" {
		return p.atDefinition(fault)
	}
	fault.File, fault.Line = at.file, at.line
	return fault
}
