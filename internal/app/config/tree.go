package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// onlyDocument parses the file. Empty documents around the one do not count.
func onlyDocument(file string, text []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, fmt.Errorf("%s: the file is empty; start it with apiVersion: %s and kind: %s", file, apiVersion, kind)
		case errors.Is(err, io.EOF):
			dropEqualRepeats(root)
			return root, nil
		case err != nil:
			return nil, manifest.SyntaxError(file, text, err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, fmt.Errorf("%s:%d: a second document; the configuration is one", file, document.Line)
		default:
			root = document.Content[0]
		}
	}
}

// dropEqualRepeats removes an entry that only says again what its mapping has
// said. The decoder refuses any other repeated key.
func dropEqualRepeats(node *yaml.Node) {
	for _, child := range node.Content {
		dropEqualRepeats(child)
	}
	if node.Kind != yaml.MappingNode {
		return
	}
	values, kept := map[string]*yaml.Node{}, make([]*yaml.Node, 0, len(node.Content))
	for pair := range slices.Chunk(node.Content, 2) {
		if earlier := values[pair[0].Value]; earlier == nil || !sameText(earlier, pair[1]) {
			values[pair[0].Value], kept = pair[1], append(kept, pair...)
		}
	}
	node.Content = kept
}

func sameText(a, b *yaml.Node) bool {
	return a.Kind == b.Kind && a.Value == b.Value && a.Alias == b.Alias && slices.EqualFunc(a.Content, b.Content, sameText)
}

// entries lists a mapping's keys and values in pairs: its own first, then those
// that merge keys bring in.
func entries(mapping *yaml.Node) (pairs [][]*yaml.Node) {
	seen := map[*yaml.Node]bool{}
	for pending := []*yaml.Node{mapping}; len(pending) > 0; pending = pending[1:] {
		node := target(pending[0])
		if seen[node] || node.Kind != yaml.MappingNode {
			continue
		}
		seen[node] = true
		for pair := range slices.Chunk(node.Content, 2) {
			switch {
			case pair[0].Tag != "!!merge":
				pairs = append(pairs, pair)
			case pair[1].Kind == yaml.SequenceNode:
				pending = append(pending, pair[1].Content...)
			default:
				pending = append(pending, pair[1])
			}
		}
	}
	return pairs
}

// target looks through an alias.
func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
