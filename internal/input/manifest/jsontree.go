package manifest

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// jsonTree gives valid JSON the same positioned tree as YAML. The YAML parser
// cannot do that: it refuses surrogate pairs and long keys, for example.
func jsonTree(text []byte) *yaml.Node {
	walker := jsonWalker{text: text, line: 1, column: 1}
	return walker.value()
}

// jsonWalker relies on encoding/json having checked the syntax and the depth.
type jsonWalker struct {
	text                 []byte
	offset, line, column int
}

// peek moves past white space and separators to the next token.
func (w *jsonWalker) peek() byte {
	for ; ; w.offset++ {
		switch next := w.text[w.offset]; next {
		case '\n':
			w.line, w.column = w.line+1, 1
		case ' ', '\t', '\r', ',', ':':
			w.column++
		default:
			return next
		}
	}
}

func (w *jsonWalker) take(n int) []byte {
	token := w.text[w.offset : w.offset+n]
	w.offset += n
	w.column += utf8.RuneCount(token)
	return token
}

func (w *jsonWalker) value() *yaml.Node {
	first := w.peek()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: w.line, Column: w.column}
	switch first {
	case '{', '[':
		node.Kind, node.Style = yaml.SequenceNode, yaml.FlowStyle
		if first == '{' {
			node.Kind = yaml.MappingNode
		}
		w.take(1)
		for next := w.peek(); next != '}' && next != ']'; next = w.peek() {
			node.Content = append(node.Content, w.value())
		}
		w.take(1)
	case '"':
		node.Style, node.Value = yaml.DoubleQuotedStyle, w.quoted()
	default:
		length := bytes.IndexAny(w.text[w.offset:], ",]} \t\r\n")
		if length < 0 {
			length = len(w.text) - w.offset
		}
		node.Value = string(w.take(length))
	}
	return node
}

func (w *jsonWalker) quoted() string {
	end, escaped := w.offset+1, false
	for ; w.text[end] != '"'; end++ {
		if w.text[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	token := w.take(end + 1 - w.offset)
	if !escaped {
		return string(token[1 : len(token)-1])
	}
	var value string
	_ = json.Unmarshal(token, &value) // It is valid.
	return value
}
