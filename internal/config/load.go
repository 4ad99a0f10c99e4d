package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Load reads the file at path. knownRule tells which built-in rule ids exist,
// so that a misspelt one is an error and not a setting without effect.
func Load(path string, knownRule func(id string) bool) (*Config, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the configuration: %w", err)
	}
	return parse(path, data, knownRule)
}

func parse(file string, data []byte, knownRule func(string) bool) (*Config, error) {
	var document, extra yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("%s: the file is empty; start it with apiVersion: %s and kind: %s", file, apiVersion, kind)
	} else if err != nil {
		return nil, locate(file, err)
	}
	if err := decoder.Decode(&extra); err == nil && extra.Content[0].Tag != "!!null" {
		return nil, fmt.Errorf("%s:%d: a second document; the configuration is one", file, extra.Line)
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, locate(file, err)
	}

	p := &problems{file: file, root: document.Content[0]}
	// Another version's fields would all be reported as unknown, hiding the cause.
	if p.checkVersion(); len(p.list) > 0 {
		return nil, errors.Join(p.list...)
	}
	p.checkFields(p.root, reflect.TypeFor[Config]())
	c := &Config{}
	if err := p.root.Decode(c); err != nil {
		return nil, errors.Join(append(p.list, locate(file, err))...)
	}
	c.fillDefaults()
	if p.checkConfig(c, knownRule); len(p.list) > 0 {
		return nil, errors.Join(p.list...)
	}
	return c, nil
}

// locate rewrites the YAML library's "line N: text" as "file:N: text".
func locate(file string, err error) error {
	messages := []string{strings.TrimPrefix(err.Error(), "yaml: ")}
	if typeErr, ok := errors.AsType[*yaml.TypeError](err); ok {
		messages = typeErr.Errors
	}
	plain := strings.NewReplacer("cannot unmarshal !!", "cannot read the ", "into time.Duration", "as a duration; write one like 30s",
		"into []string", "as a list of names", "into []config.Source", "as a list of sources", "into config.", "as a map of settings for the ")
	located := make([]error, len(messages))
	for i, message := range messages {
		separator := ": "
		if rest, ok := strings.CutPrefix(message, "line "); ok {
			message, separator = rest, ":"
		}
		located[i] = errors.New(file + separator + plain.Replace(message))
	}
	return errors.Join(located...)
}

// problems collects everything wrong with a file, each with its line.
type problems struct {
	file string
	root *yaml.Node
	list []error
}

// add reports a problem at a dotted path, such as sources.0.url.
func (p *problems) add(path, format string, args ...any) {
	node, _ := p.find(path)
	p.list = append(p.list, fmt.Errorf("%s:%d: %s", p.file, node.Line, fmt.Sprintf(format, args...)))
}

// find returns the node at path, or its nearest ancestor and false.
func (p *problems) find(path string) (*yaml.Node, bool) {
	node := p.root
	for name := range strings.SplitSeq(path, ".") {
		next := child(node, name)
		if next == nil {
			return node, false
		}
		node = next
	}
	return node, true
}

func child(node *yaml.Node, name string) *yaml.Node {
	for i, item := range node.Content {
		switch {
		case node.Kind == yaml.SequenceNode && strconv.Itoa(i) == name:
			return item
		case node.Kind == yaml.MappingNode && i%2 == 0 && item.Value == name:
			return node.Content[i+1]
		}
	}
	return nil
}

func (p *problems) checkVersion() {
	for _, want := range [][2]string{{"apiVersion", apiVersion}, {"kind", kind}} {
		if node, found := p.find(want[0]); !found || node.Value != want[1] {
			p.add(want[0], "this version of preroll reads only %s: %s", want[0], want[1])
		}
	}
}

// checkFields reports unknown keys along with the known ones, which the YAML
// library's strict mode does not list.
func (p *problems) checkFields(node *yaml.Node, t reflect.Type) {
	switch {
	case t.Kind() == reflect.Slice && node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			p.checkFields(item, t.Elem())
		}
	case t.Kind() == reflect.Struct && node.Kind == yaml.MappingNode:
		names := make([]string, t.NumField())
		for i := range names {
			names[i] = t.Field(i).Tag.Get("yaml")
		}
		for pair := range slices.Chunk(node.Content, 2) {
			if i := slices.Index(names, pair[0].Value); i >= 0 {
				p.checkFields(pair[1], t.Field(i).Type)
				continue
			}
			p.list = append(p.list, fmt.Errorf("%s:%d: unknown field %q; the fields here are %s",
				p.file, pair[0].Line, pair[0].Value, strings.Join(names, ", ")))
		}
	}
}
