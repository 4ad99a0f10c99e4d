package manifest

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// end returns the position just past the entry that starts at a key or an item, or
// past its first line unless whole. On its last line it stops short of the first
// masked value, whose length it would give away.
func (o *outline) end(at *yaml.Node, whole bool, unknown []span) (line, column int) {
	first := o.markOf(at)
	value := at
	if o.marks[first].isKey && first+1 < len(o.marks) {
		value = o.marks[first+1].node
	}
	// brackets counts those that close behind the last node.
	last, brackets := value, 0
	for ; last.Kind == yaml.MappingNode || last.Kind == yaml.SequenceNode; last = last.Content[len(last.Content)-1] {
		if last.Style&yaml.FlowStyle != 0 {
			brackets++
		}
		if len(last.Content) == 0 {
			break
		}
	}
	line = last.Line
	if !whole {
		line = at.Line
	}
	from, _ := slices.BinarySearchFunc(o.marks, mark{line: line}, compareMarks)
	for i := max(from, first); i < len(o.marks) && o.marks[i].line == line; i++ {
		m := o.marks[i]
		own, following := o.textOf(i)
		if !o.shows(m, own, following, unknown) {
			before := o.text[:m.offset]
			return line, m.column - (len(before) - len(bytes.TrimRight(before, " \t")))
		}
		if column = m.column + utf8.RuneCount(own); m.isKey && bytes.HasPrefix(following, []byte(":")) {
			column++
		}
		if m.node == last {
			return line, column + closing(following, brackets)
		}
	}
	return line, column
}

// markOf returns the index of a node's mark. A mapping starts where its first key
// does, so the position alone does not tell.
func (o *outline) markOf(node *yaml.Node) int {
	index, _ := slices.BinarySearchFunc(o.marks, mark{line: node.Line, column: node.Column}, compareMarks)
	return index + slices.IndexFunc(o.marks[index:], func(m mark) bool { return m.node == node })
}

// textOf splits the text from one mark to the next into the node's own and the rest.
func (o *outline) textOf(index int) (own, following []byte) {
	text := o.text
	if index+1 < len(o.marks) {
		text = text[:o.marks[index+1].offset]
	}
	text = text[o.marks[index].offset:]
	length := ownText(o.marks[index].node, text)
	return text[:length], text[length:]
}

// closing returns how much of text it takes to close that many brackets, as far as
// they close on this line.
func closing(text []byte, brackets int) (length int) {
	for i, char := range punctuation(text) {
		if brackets > 0 && (char == ']' || char == '}') {
			length, brackets = i+1, brackets-1
		}
	}
	return length
}
