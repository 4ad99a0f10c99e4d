package manifest

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// BuiltNote follows a line that is shown as built, since no file spells it so.
const BuiltNote = "  # as built"

// BuiltFrom marks a document as the output of a tool such as kustomize, so that
// Location points into the documents that it was made of: first the base, then
// each patch in the order applied. With none, it points at the top of the file
// that the document was parsed as.
func (o *Origin) BuiltFrom(sources []*Origin) *Origin {
	built := *o
	built.built, built.sources = true, sources
	return &built
}

// EditedBy has a built document ask trace about the fields that none of its
// sources spells. The line 0 says that trace knows no better.
func (o *Origin) EditedBy(trace Tracer) *Origin {
	edited := *o
	edited.edited = trace
	return &edited
}

// locateSource picks the last source that gives a field its built value. If
// none does, a transformer has been at work, and it picks the source that comes
// nearest. The trail leads from the top of the built document to the field.
func (o *Origin) locateSource(trail []place, complete bool) validation.Location {
	want := trail[len(trail)-1]
	var best *Origin
	var reached []place
	asWritten, spelt := false, false
	for _, source := range o.sources {
		found := follow(source.start(), trail)
		exact := len(found) == len(trail) && found[len(found)-1].equal(want)
		if exact || len(found) > len(reached) {
			best, reached, spelt = source, found, exact
			asWritten = exact || len(found) == len(trail) && want.value.Kind != yaml.ScalarNode
		}
	}
	if !spelt && o.edited != nil {
		if at := o.Traced(o.file, o.edited).locateTraced(trail); at.Line > 0 {
			return at
		}
	}
	if asWritten && !best.built {
		return o.quote(best.file, reached, complete)
	}
	at := validation.Location{File: o.file, Line: 1, Column: 1, Source: o.excerpt(want) + BuiltNote}
	if best != nil {
		near := best.locate(reached, false)
		at.File, at.Line, at.Column = near.File, near.Line, near.Column
	}
	return at
}

// follow takes the steps of a trail in another document, as far as they go.
func follow(from place, trail []place) []place {
	reached := []place{from}
	for i, step := range trail[1:] {
		parent := trail[i]
		var at, value *yaml.Node
		switch {
		case parent.value.Kind != from.value.Kind:
		case parent.value.Kind == yaml.SequenceNode:
			at = from.itemLike(step, slices.Index(parent.value.Content, step.at))
			value = at
		default:
			for _, f := range from.outline.fields(from.value) {
				if f.name == step.at.Value {
					at, value = f.key, f.value
				}
			}
		}
		if at == nil {
			break
		}
		from = place{from.outline, at, target(value)}
		reached = append(reached, from)
	}
	return reached
}

// itemLike finds a list's item by its name, as patches merge them, or else by index.
func (p place) itemLike(item place, index int) *yaml.Node {
	name := lookupText(item.outline.fields(item.value), "name")
	for i, candidate := range p.value.Content {
		if name == "" && i == index || name != "" && name == lookupText(p.outline.fields(target(candidate)), "name") {
			return candidate
		}
	}
	return nil
}

func (p place) equal(other place) bool {
	a, b := p.value, other.value
	same := func(x, y *yaml.Node) bool {
		return y != nil && place{outline: p.outline, value: target(x)}.equal(place{outline: other.outline, value: target(y)})
	}
	switch {
	case a.Kind != b.Kind:
		return false
	case a.Kind == yaml.SequenceNode:
		return slices.EqualFunc(a.Content, b.Content, same)
	case a.Kind == yaml.MappingNode:
		ours, theirs := p.outline.fields(a), other.outline.fields(b)
		return len(ours) == len(theirs) && !slices.ContainsFunc(ours, func(f field) bool { return !same(f.value, lookup(theirs, f.name)) })
	}
	ours, _ := resolve(a) // Both were converted before.
	theirs, _ := resolve(b)
	return ours == theirs
}
