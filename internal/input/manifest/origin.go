package manifest

import (
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// cacheFromBytes is the size from which a chunk keeps its outline once it has
// been asked for a position. A smaller one parses again in under a millisecond,
// and keeping thousands of them would cost more memory than all else.
const cacheFromBytes = 16 << 10

// Origin is where a Document was written. It is safe for concurrent use.
type Origin struct {
	file  string
	chunk *chunk
	// path is the object's index in each List around it.
	path []int
	// built marks a tool's output, which is in no file. See BuiltFrom.
	built   bool
	sources []*Origin
	traced  Tracer
	edited  Tracer
	unknown *unknownFields
}

// File names the file that holds the document; a nil Origin has none.
func (o *Origin) File() string {
	if o == nil {
		return ""
	}
	if len(o.sources) > 0 {
		return o.sources[0].file
	}
	return o.file
}

// Location finds a field such as spec.steps[1].pause, metadata.labels[a.b/c] or
// metadata.labels.a.b/c, or else its deepest ancestor that exists. The field ""
// is the start of the document. Lines and columns count from 1, in the file. The
// source is the first line, cut if it is long, with all masked that is not known
// to be harmless. A nil Origin gives the zero value.
func (o *Origin) Location(field plan.FieldPath) validation.Location {
	if o == nil {
		return validation.Location{}
	}
	return o.locate(walk(o.start(), field.String()))
}

// Line returns just the file and the line of a field, for an Error.
func (o *Origin) Line(field plan.FieldPath) (file string, line int) {
	at := o.Location(field)
	return at.File, at.Line
}

// locate takes the places from the top of the document to a field or, if the
// trail is not complete, to its deepest ancestor.
func (o *Origin) locate(trail []place, complete bool) validation.Location {
	if o.traced != nil {
		return o.locateTraced(trail)
	}
	if o.built {
		return o.locateSource(trail, complete)
	}
	return o.quote(o.file, trail, complete)
}

// quote describes the end of a trail in the document, or in one that it was built
// from. Of a whole object, or the parent of a missing field, it takes only the
// first line, since the rest is not at fault.
func (o *Origin) quote(file string, trail []place, complete bool) validation.Location {
	p := trail[len(trail)-1]
	at := validation.Location{File: file, Source: o.excerpt(p)}
	at.Line, at.Column = p.outline.chunk.position(p.at.Line, p.at.Column)
	if line, column := p.outline.end(p.at, complete && len(trail) > 1, o.unknownIn(p)); line > p.at.Line || column > p.at.Column {
		at.EndLine, at.EndColumn = p.outline.chunk.position(line, column)
	}
	return at
}

// walk returns the places on the way to a field, as far as they exist.
func walk(from place, field string) (trail []place, complete bool) {
	trail = []place{from}
	for field != "" {
		position, value, rest := from.outline.child(from.value, strings.TrimPrefix(field, "."))
		if position == nil {
			return trail, false
		}
		from, field = place{from.outline, position, target(value)}, rest
		trail = append(trail, from)
	}
	return trail, true
}

// Renamed returns the Origin with other names for its files.
func (o *Origin) Renamed(rename func(file string) string) *Origin {
	renamed := *o
	renamed.file, renamed.sources = rename(o.file), nil
	renamed.traced, renamed.edited = o.traced.renamed(rename), o.edited.renamed(rename)
	for _, source := range o.sources {
		renamed.sources = append(renamed.sources, source.Renamed(rename))
	}
	return &renamed
}

// place is a value in a document, and the key or item that introduces it.
type place struct {
	outline   *outline
	at, value *yaml.Node
}

func (o *Origin) start() place {
	outline := o.chunk.outline()
	node := outline.root
	for _, index := range o.path {
		node = target(lookup(outline.fields(node), "items").Content[index])
	}
	return place{outline, node, node}
}

// position turns a line and column of the chunk into those of its file.
func (c *chunk) position(line, column int) (int, int) {
	if line == 1 {
		column += c.indent
	}
	return c.line + line - 1, column
}

func (c *chunk) outline() *outline {
	if c.source.Len() < cacheFromBytes {
		return newOutline(c)
	}
	c.once.Do(func() { c.cached = newOutline(c) })
	return c.cached
}

// child takes one step along a path. It returns the node to point at (a key or
// an item), the value there and the rest of the path, or no position.
func (o *outline) child(node *yaml.Node, path string) (position, value *yaml.Node, rest string) {
	inBrackets, afterBrackets, bracketed := "", "", strings.HasPrefix(path, "[")
	if bracketed {
		inBrackets, afterBrackets, _ = strings.Cut(path[1:], "]")
	}
	if node.Kind == yaml.SequenceNode {
		index, err := strconv.Atoi(inBrackets)
		if err != nil || index < 0 || index >= len(node.Content) {
			return nil, nil, ""
		}
		return node.Content[index], node.Content[index], afterBrackets
	}
	// Keys may hold dots, so the longest one that fits is taken.
	for _, f := range o.fields(node) {
		if path == redact.Mask && o.hidden[f.key] { // The finding does not name the key either.
			return f.key, f.value, ""
		}
		if bracketed && f.name == strings.Trim(inBrackets, `"'`) {
			return f.key, f.value, afterBrackets
		}
		after, ok := strings.CutPrefix(path, f.name)
		if ok && f.name != "" && (after == "" || after[0] == '.' || after[0] == '[') && (position == nil || len(after) < len(rest)) {
			position, value, rest = f.key, f.value, after
		}
	}
	return position, value, rest
}
