package manifest

import (
	"github.com/preroll-dev/preroll/internal/base/squeeze"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Field spells the Path so that Location finds it.
func (p Printed) Field() (field plan.FieldPath) {
	for _, step := range p.Path {
		field = field.Key(step)
	}
	return field
}

// Has reports whether the document has a field.
func (o *Origin) Has(field plan.FieldPath) bool {
	if o == nil {
		return false
	}
	_, complete := walk(o.start(), field.String())
	return complete
}

// OriginOf is the Origin of a valid YAML file that holds settings, and no object.
func OriginOf(name string, text []byte) *Origin {
	return &Origin{file: name, chunk: &chunk{file: name, source: squeeze.Plain(text), line: 1}}
}
