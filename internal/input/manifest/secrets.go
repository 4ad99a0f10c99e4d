package manifest

import (
	"bytes"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/base/redact"
)

// secretFinder collects the nodes that no excerpt may show: all that are not
// known to be harmless, because the lines that get shown have mistakes in them.
type secretFinder struct {
	hidden map[*yaml.Node]bool
	// followed holds the collections that an alias has put in a private field.
	followed map[*yaml.Node]bool
}

// findSecrets need not know the kind, nor where the objects of a List start.
func findSecrets(root *yaml.Node) map[*yaml.Node]bool {
	f := secretFinder{map[*yaml.Node]bool{}, map[*yaml.Node]bool{}}
	f.search(root, redact.Place{})
	return f.hidden
}

func (f *secretFinder) search(node *yaml.Node, at redact.Place) {
	// A password that starts with & or ! reads as an anchor or a tag.
	if node.Kind == yaml.ScalarNode && (!at.Shows(node.Value) || node.Style&yaml.TaggedStyle != 0 || node.Anchor != "" && node.Value == "") {
		f.hidden[node] = true
	}
	switch node.Kind {
	case yaml.AliasNode:
		if anchor := node.Alias; anchor.Kind == yaml.ScalarNode || at.Private() && !f.followed[anchor] {
			f.followed[anchor] = true
			f.search(anchor, at)
		}
	case yaml.SequenceNode:
		for _, item := range node.Content {
			f.search(item, at.Item())
		}
	case yaml.MappingNode:
		for i := 0; i+1 < len(node.Content); i += 2 {
			f.searchField(node.Content[i], node.Content[i+1], at)
		}
	}
}

func (f *secretFinder) searchField(key, value *yaml.Node, in redact.Place) {
	name := target(key).Value
	switch {
	case key.Kind != yaml.ScalarNode || key.Style&yaml.TaggedStyle != 0 || !in.ShowsKey(name):
		f.search(key, redact.Secret())
		f.search(value, redact.Secret())
	case name != "<<":
		f.search(value, in.Field(name))
	case value.Kind == yaml.SequenceNode:
		for _, merged := range value.Content {
			f.search(merged, in)
		}
	default:
		f.search(value, in)
	}
}

// ownText returns how much of text, which starts at node, is the node's own and
// not punctuation, a comment or a child. It may fall short, but never goes beyond.
func ownText(node *yaml.Node, text []byte) (length int) {
	skip := func(part string) {
		if i := bytes.Index(text[length:], []byte(part)); i >= 0 {
			length += i + len(part)
		}
	}
	if node.Kind == yaml.AliasNode {
		skip("*" + node.Value)
		return length
	}
	if node.Anchor != "" {
		skip("&" + node.Anchor)
	}
	switch {
	case node.Kind != yaml.ScalarNode:
	case node.Style&yaml.DoubleQuotedStyle != 0:
		skip(`"`)
		for ; length < len(text) && text[length] != '"'; length++ {
			if text[length] == '\\' {
				length++
			}
		}
		length++
	case node.Style&yaml.SingleQuotedStyle != 0:
		for range 2 + 2*strings.Count(node.Value, "'") {
			skip("'")
		}
	default:
		for word := range strings.FieldsSeq(node.Value) {
			skip(word)
		}
	}
	return min(length, len(text))
}

// punctuation returns what stands between two nodes, up to a comment or
// anything else that is not part of the structure.
func punctuation(between []byte) []byte {
	rest := bytes.TrimLeft(between, " \t:,-?[]{}")
	if len(rest) == 0 {
		return between
	}
	return bytes.TrimRight(between[:len(between)-len(rest)], " \t")
}
