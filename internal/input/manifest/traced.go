package manifest

import (
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Printed is a field of a document that a template printed.
type Printed struct {
	// Path has the keys and the indexes that lead to it.
	Path []string
	// Line is its line in the text that the document was parsed from.
	Line int
	// Value is its text, if it is a Scalar.
	Value  string
	Scalar bool
	// Unknown is whether the document's kind lacks the field.
	Unknown bool
}

// Tracer says where the author wrote what gave a field.
type Tracer func(Printed) (file string, line, column int)

// Traced marks a document as the output of a template in file, so that Location
// asks trace.
func (o *Origin) Traced(file string, trace Tracer) *Origin {
	traced := *o
	traced.file, traced.built, traced.traced = file, true, trace
	return &traced
}

func (t Tracer) renamed(rename func(file string) string) Tracer {
	if t == nil {
		return nil
	}
	return func(field Printed) (string, int, int) {
		file, line, column := t(field)
		return rename(file), line, column
	}
}

func (o *Origin) locateTraced(trail []place) validation.Location {
	last := trail[len(trail)-1]
	field := Printed{Scalar: last.value.Kind == yaml.ScalarNode, Value: last.value.Value, Unknown: o.isUnknown(last)}
	field.Line, _ = last.outline.chunk.position(last.at.Line, last.at.Column)
	for i, step := range trail[1:] {
		name := step.at.Value
		if parent := trail[i].value; parent.Kind == yaml.SequenceNode {
			name = strconv.Itoa(slices.Index(parent.Content, step.at))
		}
		field.Path = append(field.Path, name)
	}
	var at validation.Location
	at.File, at.Line, at.Column = o.traced(field)
	// A report marks the column in the source, so the field must start there.
	text := strings.TrimLeft(o.excerpt(last), " ")
	dash := len(text) - len(strings.TrimPrefix(text, "- "))
	at.Source = strings.Repeat(" ", min(max(at.Column-1-dash, 0), maxDepth)) + text + BuiltNote
	return at
}

func (o *Origin) isUnknown(p place) bool {
	return o.unknown != nil && slices.ContainsFunc(o.unknown.paths, func(path string) bool {
		trail, complete := walk(o.start(), path)
		at := trail[len(trail)-1].at
		return complete && at.Line == p.at.Line && at.Column == p.at.Column
	})
}

// IsLiteralBlock reports whether a field is a text written below its key, after
// a |, so that its lines are lines of the file.
func (o *Origin) IsLiteralBlock(field plan.FieldPath) bool {
	if o == nil || o.traced != nil {
		return false
	}
	trail, complete := walk(o.start(), field.String())
	if !complete || !o.built {
		return complete && trail[len(trail)-1].value.Style&yaml.LiteralStyle != 0
	}
	at := o.locate(trail, complete)
	return slices.ContainsFunc(o.sources, func(source *Origin) bool {
		written := source.Location(field)
		return written.File == at.File && written.Line == at.Line && source.IsLiteralBlock(field)
	})
}
