package helm

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// parseYAML returns the top nodes of the documents before the first fault.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	var tops []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return tops, nil
		} else if err != nil {
			return tops, err
		}
		tops = append(tops, document.Content...)
	}
}

func syntaxFault(name string, text []byte) *manifest.Error {
	if _, err := parseYAML(text); err != nil {
		return manifest.SyntaxError(name, text, err)
	}
	return nil
}

// valuesFault explains why Helm refuses values. Helm's own error may quote one.
func valuesFault(name string, text []byte) *manifest.Error {
	tops, err := parseYAML(text)
	if err != nil {
		return manifest.SyntaxError(name, text, err)
	}
	for _, top := range tops {
		if top.Kind != yaml.MappingNode && top.Tag != "!!null" {
			return &manifest.Error{File: name, Line: top.Line, Cause: "the values are no mapping of names to values", Fix: "write them as `name: value`"}
		}
	}
	fault := &manifest.Error{File: name, Cause: "the values have a key or a value that JSON cannot hold", Fix: "put it in quotes"}
	for _, top := range tops {
		if key := compoundKey(top); key != nil {
			fault.Line, fault.Cause = key.Line, "a key is a mapping or a list, as {{ }} without quotes makes it"
		}
	}
	return fault
}

func compoundKey(node *yaml.Node) *yaml.Node {
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 && len(child.Content) > 0 {
			return child
		}
		if key := compoundKey(child); key != nil {
			return key
		}
	}
	return nil
}

// maxSeparators bounds the tree that a file is parsed into, at about 200 bytes
// for each. The values of kube-prometheus-stack have under 10,000.
const maxSeparators = 1_000_000

// separators is about the number of values in YAML, JSON or TOML.
func separators(text []byte) (count int) {
	for _, separator := range []string{"\n", "\r", ",", "[", "{", "- "} {
		count += bytes.Count(text, []byte(separator))
	}
	return count
}

// checkSize refuses a file whose tree would be too large. Helm's decoder counts
// aliases, but not the bytes that each stands for.
func checkSize(name string, text []byte) *manifest.Error {
	if separators(text) > maxSeparators {
		return explosive(name, fmt.Sprintf("the file has more values than the limit of %d", maxSeparators), "move the data to a file that a template reads with .Files.Get")
	}
	if expandedSize(text) > len(text)+maxValueBytes {
		return explosive(name, "YAML aliases make the file too large", "write the values out")
	}
	return nil
}

// expandedSize estimates the bytes of YAML with its aliases written out.
func expandedSize(text []byte) int {
	if !bytes.ContainsRune(text, '&') || !bytes.ContainsRune(text, '*') {
		return len(text)
	}
	const endless = 1 << 29
	anchored := map[*yaml.Node]int{}
	var measure func(*yaml.Node) int
	measure = func(node *yaml.Node) int {
		if node.Alias != nil {
			return anchored[node.Alias]
		}
		size := len(node.Value) + 2
		for _, child := range node.Content {
			size = min(size+measure(child), endless)
		}
		if node.Anchor != "" {
			anchored[node] = size
		}
		return size
	}
	tops, _ := parseYAML(text) // Helm reports the fault.
	return measure(&yaml.Node{Content: tops})
}

// positionIn finds a path of keys and indexes in the last document that has it.
func positionIn(text []byte, path []string) (line, column int) {
	tops, _ := parseYAML(text) // It was read before.
	for _, node := range slices.Backward(tops) {
		at := node
		for _, step := range path {
			if at, node = child(node, step, 0); at == nil {
				break
			}
		}
		if at != nil {
			return at.Line, at.Column
		}
	}
	return 0, 0
}

// child returns the key or item that a step leads to, and the value there.
func child(node *yaml.Node, step string, merges int) (at, value *yaml.Node) {
	if node.Alias != nil {
		node = node.Alias
	}
	if node.Kind == yaml.SequenceNode {
		if i, err := strconv.Atoi(step); err == nil && i >= 0 && i < len(node.Content) {
			return node.Content[i], node.Content[i]
		}
		return nil, nil
	}
	var merged []*yaml.Node
	for i := len(node.Content) - 2; i >= 0; i -= 2 {
		switch key, value := node.Content[i], node.Content[i+1]; {
		case key.Value == step:
			return key, value
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
		case key.Tag == "!!merge":
			merged = append(merged, value)
		}
	}
	for _, source := range merged {
		if merges < maxChartDepth {
			if at, value = child(source, step, merges+1); at != nil {
				break
			}
		}
	}
	return at, value
}
