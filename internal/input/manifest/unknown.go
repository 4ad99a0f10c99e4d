package manifest

import (
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/base/redact"
)

// unknownFields are fields that the document's kind lacks. What stands under one
// may have slipped out of a private field, however harmless its keys look.
type unknownFields struct {
	paths []string
	once  sync.Once
	spans map[*chunk][]span
}

// span reaches from the position of one node to that of another, both included.
type span struct{ first, last mark }

// WithUnknown returns the Origin with the values of these fields masked in every excerpt.
func (o *Origin) WithUnknown(fields []string) *Origin {
	masked := *o
	masked.unknown = &unknownFields{paths: fields}
	return &masked
}

// excerpt quotes a place in the document, or in one that it was built from.
func (o *Origin) excerpt(p place) string { return p.outline.excerpt(p.at, o.unknownIn(p)) }

// unknownIn returns what to mask in the document that holds p.
func (o *Origin) unknownIn(p place) []span {
	if o.unknown == nil {
		return nil
	}
	o.unknown.once.Do(func() { o.unknown.find(o) })
	return o.unknown.spans[p.outline.chunk]
}

func (u *unknownFields) find(o *Origin) {
	u.spans = map[*chunk][]span{}
	top := o.start()
	var sources []place
	for _, source := range o.sources {
		sources = append(sources, source.start())
	}
	for _, path := range u.paths {
		trail, complete := walk(top, path)
		if !complete {
			continue
		}
		u.add(trail[len(trail)-1])
		for _, source := range sources {
			if found := follow(source, trail); len(found) == len(trail) {
				u.add(found[len(found)-1])
			}
		}
	}
}

func (u *unknownFields) add(p place) {
	if p.value.Kind == yaml.ScalarNode && (redact.Place{}).Shows(p.value.Value) { // Harmless under any field.
		return
	}
	last := p.value
	for len(last.Content) > 0 {
		last = last.Content[len(last.Content)-1]
	}
	u.spans[p.outline.chunk] = append(u.spans[p.outline.chunk], span{mark{line: p.value.Line, column: p.value.Column}, mark{line: last.Line, column: last.Column}})
}

func (s span) holds(m mark) bool {
	return compareMarks(s.first, m) <= 0 && compareMarks(m, s.last) <= 0
}
