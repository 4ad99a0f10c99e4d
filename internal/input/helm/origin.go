package helm

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxProbes bounds the renders with which one release tries out which value
	// gave a field, and probesPerField those for one. Each costs as much as the first.
	maxProbes, probesPerField = 16, 4
	// shortestPart is the shortest value that is looked for inside a longer text.
	shortestPart = 2
)

// tracer finds the origins of one document's fields.
type tracer struct {
	*release
	// name is the engine's for the template.
	name string
	from source
	// prefix is where the values of its chart stand among the release's.
	prefix []string
	// first is the document's first line in the template's output.
	first int
}

// file is where the document as a whole is written.
func (t tracer) file() string {
	if t.from.chart.editable || t.options.Definition.Origin == nil {
		return t.from.chart.path(t.from.name)
	}
	return t.options.Definition.Origin.File()
}

// locate picks the value that gave a field, or else the template's line.
func (t tracer) locate(field manifest.Printed) (file string, line, column int) {
	at := cmp.Or(t.value(field), t.templateLine(field.Line))
	if definition := t.options.Definition; !t.from.chart.editable && at.file == t.from.chart.path(t.from.name) && definition.Origin != nil {
		at = definition.position()
	}
	return at.file, max(at.line, 1), max(at.column, 1)
}

// templateLine finds the line that printed a line of the document.
func (t tracer) templateLine(line int) position {
	t.tracing.mu.Lock()
	defer t.tracing.mu.Unlock()
	printed := t.outputLine(t.name, t.first+line-1)
	at := printed.editable
	if at.template == nil && printed.innermost.template == t.from.template {
		at = printed.innermost
	}
	if at.template == nil {
		return position{file: t.from.chart.path(t.from.name)}
	}
	text := at.text()
	return position{at.chart.path(at.name), at.line, 1 + len(text) - len(strings.TrimLeft(text, " -"))}
}

// fault moves a fault of the document to the template's line.
func (t tracer) fault(fault *manifest.Error) *manifest.Error {
	at := position{file: fault.File}
	if fault.Line > 0 && !fault.Explosive {
		at = t.templateLine(fault.Line)
	}
	fault.File, fault.Line, fault.Cause = at.file, at.line, "as rendered, "+fault.Cause
	return t.editable(t.from.chart.editable || at.file != t.from.chart.path(t.from.name), fault)
}

// candidate is a value that may have given a field.
type candidate struct {
	path []string
	// shared counts the last steps that its path has in common with the field's,
	// and named those that the template's line spells out.
	shared, named int
	// whole is whether it is all of the field's value.
	whole bool
	// end is where it ends in the field's value.
	end int
	// rank is that of its layer. The lowest wins.
	rank int
}

// value finds where the value that gave a field is written, if that is plain.
func (t tracer) value(field manifest.Printed) position {
	t.tracing.mu.Lock()
	defer t.tracing.mu.Unlock()
	printed := t.outputLine(t.name, t.first+field.Line-1)
	action := printed.innermost.text()
	if len(field.Path) == 0 || !strings.Contains(action, "{{") {
		return position{}
	}
	// If the template spells the key out, a wrong key or a wrong shape is its own doing.
	ownKey := keyOf(strings.TrimLeft(action, " -")) == field.Path[len(field.Path)-1]
	if ownKey && field.Unknown {
		return position{}
	}
	p := t.tracing.run
	var likely, possible []candidate
	walk(p.values(), nil, func(path []string, value any) {
		text, isScalar := scalarText(value)
		c := candidate{whole: isScalar == field.Scalar && text == field.Value}
		if c.end = endOfPart(field.Value, text); len(path) == 0 || !c.whole && c.end == 0 {
			return
		}
		c.path, c.named = slices.Clone(path), t.namedSteps(action, path)
		if c.whole && !ownKey {
			c.shared = sharedSteps(path, field.Path)
		}
		_, c.rank = p.layerOf(path)
		if c.named > 0 || c.shared > 0 {
			likely = append(likely, c)
		} else if isScalar {
			possible = append(possible, c)
		}
	})
	if len(likely) > 0 {
		return p.written(slices.MinFunc(likely, func(a, b candidate) int {
			if !a.whole && !b.whole {
				return byLayer(a, b)
			}
			return cmp.Or(t.strength(b, action)-t.strength(a, action), a.rank-b.rank)
		}).path)
	}
	// The template reads it through a variable, the dot or a named template.
	slices.SortStableFunc(possible, byLayer)
	for _, c := range possible[:min(len(possible), probesPerField)] {
		if t.changes(c.path, t.first+field.Line-1, printed.text) {
			return p.written(c.path)
		}
	}
	return position{}
}

// byLayer puts first the part that the release itself sets or, as with an image's
// repository and tag in one file, the one that comes last.
func byLayer(a, b candidate) int { return cmp.Or(a.rank-b.rank, b.end-a.end) }

// endOfPart finds a value as whole words of a text, and is 0 if it is not there.
func endOfPart(text, part string) int {
	start := strings.LastIndex(text, part)
	if start < 0 || len(part) < shortestPart && part != text {
		return 0
	}
	before, _ := utf8.DecodeLastRuneInString(text[:start])
	after, _ := utf8.DecodeRuneInString(text[start+len(part):])
	if unicode.IsLetter(before) && before != 'v' || unicode.IsDigit(before) || unicode.IsDigit(after) { // A v may go before a version, and a unit after a number.
		return 0
	}
	return start + len(part)
}

// strength adds the evidence for a value. For a field inside a block that is
// printed whole, the template names the block.
func (t tracer) strength(c candidate, action string) int {
	named := c.named
	for end := len(c.path) - c.shared; end < len(c.path); end++ {
		named = max(named, t.namedSteps(action, c.path[:end]))
	}
	if c.whole {
		named++
	}
	return named + c.shared
}

// changes reports whether another value at a path changes a line of the output.
func (t tracer) changes(path []string, line int, text string) bool {
	key := strings.Join(path, "\x00")
	if _, known := t.tracing.probes[key]; !known && len(t.tracing.probes) < maxProbes {
		t.tracing.probes[key] = t.probe(path)
	}
	lines := strings.Split(t.tracing.probes[key][t.name], "\n")
	return len(lines) == len(t.tracing.lines[t.name]) && lines[line-1] != text
}

// probe renders the release with another value at a path.
func (t tracer) probe(path []string) map[string]string {
	return t.rerun(metered, func(values map[string]any) {
		parent, _ := lookup(values, path[:len(path)-1])
		value, _ := lookup(values, path)
		switch parent := parent.(type) {
		case map[string]any:
			parent[path[len(path)-1]] = another(value)
		case []any:
			index, _ := strconv.Atoi(path[len(path)-1]) // walk wrote it.
			parent[index] = another(value)
		}
	})
}

func another(value any) any {
	switch value := value.(type) {
	case string:
		return value + "1" // A version stays one.
	case float64:
		return value + 1
	case int64:
		return value + 1
	case bool:
		return !value
	}
	return value
}

func sharedSteps(a, b []string) (count int) {
	keys := 0
	for ; count < min(len(a), len(b)) && a[len(a)-1-count] == b[len(b)-1-count]; count++ {
		if strings.Trim(a[len(a)-1-count], "0123456789") != "" {
			keys++
		}
	}
	if keys == 0 { // Any two lists share an index.
		return 0
	}
	return count
}

var chainOfFields = regexp.MustCompile(`(\.\w+)+`)

// namedSteps counts the steps of the longest chain in an action, such as
// $image.tag, with which a path ends. One from .Values must be the whole path.
func (t tracer) namedSteps(action string, path []string) (count int) {
	for _, chain := range chainOfFields.FindAllString(action, -1) {
		steps := strings.Split(chain[1:], ".")
		if at := slices.Index(steps, "Values"); at >= 0 {
			if slices.Equal(path, slices.Concat(t.prefix, steps[at+1:])) {
				count = max(count, len(steps)-at)
			}
		} else if len(steps) <= len(path) && slices.Equal(steps, path[len(path)-len(steps):]) {
			count = max(count, len(steps))
		}
	}
	return count
}
