package kustomize

import (
	"bytes"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxDepth is the limit for a manifest. YAML inside a string counts on from
	// the depth of the string.
	maxDepth = 200
	// nodeBytes is charged for each value that an alias repeats, besides its text.
	// Kustomize keeps ten times as much for one.
	nodeBytes = 16
)

// cost is what one reading of a file asks of kustomize.
type cost struct {
	bytes int
	// expansion is what aliases, and YAML inside strings, add to the bytes.
	expansion int
	copies    []copying
}

// measurer walks YAML as kustomize would expand it. It looks into every string,
// since patches and plugin settings nest in strings to any depth, and one
// kustomization can build the patches of another.
type measurer struct {
	cost
	file string
	// line is that of the outermost string that the walk is in, or 0.
	line int
}

func measure(file string, data []byte) (cost, error) {
	m := measurer{cost: cost{bytes: len(data)}, file: file}
	err := m.stream(data, 0)
	return m.cost, err
}

// stream stops at what is not YAML, as kustomize will.
func (m *measurer) stream(data []byte, depth int) error {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	for document := new(yaml.Node); decoder.Decode(document) == nil; document = new(yaml.Node) {
		for _, top := range document.Content {
			if top.Kind == yaml.ScalarNode {
				continue
			}
			if err := m.walk(top, depth, false); err != nil {
				return err
			}
		}
	}
	return nil
}

func (m *measurer) walk(node *yaml.Node, depth int, repeated bool) error {
	line := m.line
	if line == 0 {
		line = node.Line
	}
	if repeated {
		m.expansion += nodeBytes + len(node.Value)
	}
	switch {
	case depth > maxDepth:
		return &manifest.Error{File: m.file, Line: line, Explosive: true, Cause: fmt.Sprintf("the nesting is deeper than the limit of %d levels", maxDepth), Fix: "flatten it, and let no alias refer to itself"}
	case m.expansion > allowedExpansion(m.bytes):
		return tooExpanded(m.file, line)
	case node.Kind == yaml.AliasNode:
		return m.walk(node.Alias, depth, true)
	case node.Kind == yaml.ScalarNode:
		return m.nested(node, depth, line)
	}
	for _, child := range node.Content {
		if err := m.walk(child, depth+1, repeated); err != nil {
			return err
		}
	}
	if node.Kind == yaml.MappingNode {
		m.copies = append(m.copies, copiesIn(node, line)...)
	}
	return nil
}

func (m *measurer) nested(scalar *yaml.Node, depth, line int) error {
	var text string
	if scalar.Tag != "!!binary" || scalar.Decode(&text) != nil {
		text = scalar.Value
	}
	// Both a patch and a plugin's settings have keys.
	if !strings.Contains(text, ":") || !strings.ContainsAny(text, "\n{[") {
		return nil
	}
	defer func(outer int) { m.line = outer }(m.line)
	m.line, m.expansion = line, m.expansion+len(text)
	return m.stream([]byte(text), depth+1)
}
