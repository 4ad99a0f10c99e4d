package manifest

import (
	"bytes"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
	"go.yaml.in/yaml/v3"
)

// jsonTree gives JSON the same positioned tree as YAML. The YAML parser cannot do
// that: it refuses surrogate pairs and long keys, for example.
func jsonTree(text []byte) (*yaml.Node, error) {
	decoder := jsontext.NewDecoder(bytes.NewBuffer(text), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	open := []*yaml.Node{{}}
	offset, line, column := 0, 1, 1
	for {
		// The decoder tells where a token ends, and the next starts after the separators.
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n,:"))
		passed := text[offset:start]
		if last := bytes.LastIndexByte(passed, '\n'); last >= 0 {
			line, column, passed = line+bytes.Count(passed, []byte("\n")), 1, passed[last+1:]
		}
		offset, column = start, column+utf8.RuneCount(passed)

		token, err := decoder.ReadToken()
		if err != nil {
			return nil, err
		}
		if kind := token.Kind(); kind == '}' || kind == ']' {
			open = open[:len(open)-1]
		} else {
			parent, node := open[len(open)-1], jsonNode(token)
			node.Line, node.Column, parent.Content = line, column, append(parent.Content, node)
			if node.Kind != yaml.ScalarNode {
				open = append(open, node)
			}
		}
		if len(open) == 1 {
			return open[0].Content[0], nil
		}
	}
}

func jsonNode(token jsontext.Token) *yaml.Node {
	switch token.Kind() {
	case '{':
		return &yaml.Node{Kind: yaml.MappingNode, Style: yaml.FlowStyle}
	case '[':
		return &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	case '"':
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token.String()}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: token.String()}
}
