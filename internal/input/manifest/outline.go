package manifest

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/base/redact"
)

const (
	// An excerpt shows at most this many bytes before and after its node.
	excerptBefore, excerptAfter = 80, 120
	ellipsis                    = "…"
)

// outline is a chunk parsed for positions.
type outline struct {
	chunk *chunk
	text  []byte
	root  *yaml.Node
	// marks has every node, in source order. The parser gives no end
	// positions, so a node's text is taken to reach to the next mark.
	marks []mark
	// hidden has the nodes that an excerpt masks.
	hidden map[*yaml.Node]bool
}

type mark struct {
	line, column, offset int
	node                 *yaml.Node
	isKey                bool
}

func compareMarks(a, b mark) int {
	return cmp.Or(cmp.Compare(a.line, b.line), cmp.Compare(a.column, b.column))
}

func newOutline(c *chunk) *outline {
	root, _ := c.tree() // It parsed before.
	o := &outline{chunk: c, text: c.text(), root: root, hidden: findSecrets(root)}
	o.addMarks(root, false)
	slices.SortStableFunc(o.marks, compareMarks)
	at, offset := mark{line: 1, column: 1}, 0
	if bytes.HasPrefix(o.text, []byte("\uFEFF")) { // The parser does not count it.
		offset = len("\uFEFF")
	}
	for i := range o.marks {
		for offset < len(o.text) && compareMarks(at, o.marks[i]) < 0 {
			char, size := utf8.DecodeRune(o.text[offset:])
			offset += size
			at.column++
			if o.endsLine(char, offset) {
				at.line, at.column = at.line+1, 1
			}
		}
		o.marks[i].offset = offset
	}
	return o
}

// endsLine counts line breaks as the chunk's parser does.
func (o *outline) endsLine(char rune, next int) bool {
	switch char {
	case '\r':
		return !o.chunk.isJSON && !bytes.HasPrefix(o.text[next:], []byte("\n"))
	case '\u0085', '\u2028', '\u2029':
		return !o.chunk.isJSON
	}
	return char == '\n'
}

func (o *outline) addMarks(node *yaml.Node, isKey bool) {
	o.marks = append(o.marks, mark{line: node.Line, column: node.Column, node: node, isKey: isKey})
	for i, child := range node.Content {
		o.addMarks(child, node.Kind == yaml.MappingNode && i%2 == 0)
	}
}

// fields lists the entries of a mapping, and nothing for any other node.
func (o *outline) fields(node *yaml.Node) []field {
	if node.Kind != yaml.MappingNode {
		return nil
	}
	c := converter{chunk: o.chunk, budget: aliasFactor*len(o.text) + aliasAllowance}
	fields, _ := c.fields(node, 0) // What does not convert has no fields to find.
	return fields
}

// excerpt returns the line around a node, with secrets masked.
func (o *outline) excerpt(node *yaml.Node, unknown []span) string {
	text := o.text
	index, _ := slices.BinarySearchFunc(o.marks, mark{line: node.Line, column: node.Column}, compareMarks)
	at := o.marks[index].offset
	start, end := max(at-excerptBefore, 0), min(at+excerptAfter, len(text))
	var prefix, suffix string
	if i := bytes.LastIndexAny(text[start:at], "\r\n"); i >= 0 {
		start += i + 1
	} else if start > 0 {
		prefix = ellipsis
	}
	if i := bytes.IndexAny(text[at:end], "\r\n"); i >= 0 {
		end = at + i
	} else if end < len(text) {
		suffix = ellipsis
	}
	return prefix + strings.ToValidUTF8(o.masked(start, at, end, unknown), "") + suffix
}

// masked puts a part of a line together from the nodes that may be shown and the
// punctuation between them. Comments are left out: they quote old passwords.
func (o *outline) masked(start, at, end int, unknown []span) string {
	text := o.text
	var out strings.Builder
	next := sort.Search(len(o.marks), func(i int) bool { return o.marks[i].offset > start })
	if next == 0 {
		out.Write(punctuation(text[start:min(o.marks[0].offset, end)]))
	}
	for i := max(next-1, 0); i < len(o.marks) && o.marks[i].offset < end; i++ {
		m, stop := o.marks[i], len(text)
		if i+1 < len(o.marks) {
			stop = o.marks[i+1].offset
		}
		own := m.offset + ownText(m.node, text[m.offset:stop])
		from, to := max(m.offset, start), min(own, end)
		switch {
		case o.shows(m, text[m.offset:own], text[own:stop], unknown):
			out.Write(text[min(from, to):to])
		case from == m.offset && stop <= at: // The finding's column must still fit.
			out.WriteString(strings.Repeat("*", utf8.RuneCount(text[from:to])))
		case from < to || from == m.offset && from < stop:
			out.WriteString(redact.Mask)
		}
		if from, to = max(own, start), min(stop, end); from < to {
			out.Write(punctuation(text[from:to]))
		}
	}
	return out.String()
}

func (o *outline) shows(m mark, own, following []byte, unknown []span) bool {
	if m.node.Kind != yaml.ScalarNode {
		return true
	}
	// In braces, a comma in a value makes the rest of it a key without a colon.
	stray := m.isKey && !bytes.HasPrefix(bytes.TrimLeft(following, " \t"), []byte(":"))
	return !o.hidden[m.node] && !stray && !bytes.ContainsAny(own, "\r\n") &&
		!slices.ContainsFunc(unknown, func(s span) bool { return s.holds(m) })
}
