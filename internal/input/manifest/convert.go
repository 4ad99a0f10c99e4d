package manifest

import (
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"
)

// converter turns a chunk's tree into JSON, expanding aliases and merge keys.
//
// sigs.k8s.io/yaml would have to parse the text again, since only the tree has lines
// and repeated keys. With it, checking 2,000 Rollouts took 5.8 CPU seconds instead
// of 4.1. Tests compare the two.
type converter struct {
	chunk *chunk
	// budget is what is left to spend, roughly in bytes written. It stops
	// alias bombs, also those of merge keys, which write nothing.
	budget int
	out    []byte
	// done, which may be nil, ends the work.
	done <-chan struct{}
	// path leads to the value that is being written.
	path    []step
	repeats []Repeat
}

// detourCost is charged for following a merge or a List item, which takes as
// long as writing that many bytes.
const detourCost = 32

// field is an entry of a mapping, which may have been merged in from another.
type field struct {
	name       string
	key, value *yaml.Node
	// earlier is the entry with the same key that this one replaces.
	earlier *field
}

// target looks through an alias.
func target(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

func (c *converter) spend(node *yaml.Node, depth int) *Error {
	select {
	case <-c.done:
		return explosive(c.chunk.fault(node.Line, "reading was stopped", "try again"))
	default:
	}
	if depth > maxDepth {
		cause, fix := tooDeep()
		return explosive(c.chunk.fault(node.Line, cause, fix))
	}
	if c.budget -= 1 + len(node.Value); c.budget < 0 {
		cause := fmt.Sprintf("aliases expand the input beyond the limit of %d times its size plus %d MiB", aliasFactor, aliasAllowance>>20)
		return explosive(c.chunk.fault(node.Line, cause, "use fewer aliases inside anchors"))
	}
	return nil
}

func explosive(fault *Error) *Error {
	fault.Explosive = true
	return fault
}

func (c *converter) write(node *yaml.Node, depth int) *Error {
	node = target(node)
	if fault := c.spend(node, depth); fault != nil {
		return fault
	}
	switch node.Kind {
	case yaml.MappingNode:
		fields, fault := c.fields(node, depth)
		if fault != nil {
			return fault
		}
		return c.writeFields(fields, depth)
	case yaml.SequenceNode:
		return c.writeItems(node.Content, depth)
	}
	value, err := resolve(node)
	switch {
	case err != nil:
		return c.chunk.fault(node.Line, err.Error(), "remove the tag, or correct the value")
	case value.typ == typeString:
		c.out = appendQuoted(c.out, value.text)
	case value.text == "":
		return c.chunk.fault(node.Line, "Kubernetes accepts neither infinity nor NaN", "write a finite number, or quote the value")
	default:
		c.out = append(c.out, value.text...)
	}
	return nil
}

func (c *converter) writeItems(items []*yaml.Node, depth int) *Error {
	c.out = append(c.out, '[')
	for i, item := range items {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.path = append(c.path, step{index: i})
		fault := c.write(item, depth+1)
		if c.path = c.path[:len(c.path)-1]; fault != nil {
			return fault
		}
	}
	c.out = append(c.out, ']')
	return nil
}

func (c *converter) writeFields(fields []field, depth int) *Error {
	c.out = append(c.out, '{')
	for i, f := range fields {
		if i > 0 {
			c.out = append(c.out, ',')
		}
		c.out = append(appendQuoted(c.out, f.name), ':')
		c.path = append(c.path, step{key: f.name})
		start := len(c.out)
		fault := c.write(f.value, depth+1)
		if fault == nil {
			fault = c.noteRepeat(f, start, depth+1)
		}
		if c.path = c.path[:len(c.path)-1]; fault != nil {
			return fault
		}
	}
	c.out = append(c.out, '}')
	return nil
}

// fields lists a mapping's entries. As in kubectl, and unlike the YAML
// specification, a merge key or a repeated key overrides those written above it.
func (c *converter) fields(mapping *yaml.Node, depth int) ([]field, *Error) {
	all := fieldSet{fields: make([]field, 0, len(mapping.Content)/2)}
	// own holds the keys written here. Until the first merge, that is all.
	own := &all
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		key, value := mapping.Content[i], mapping.Content[i+1]
		if key.Tag == "!!merge" && key.Value == "<<" {
			if own == &all {
				own = &fieldSet{fields: slices.Clone(all.fields)}
			}
			if fault := c.merge(&all, value, depth+1); fault != nil {
				return nil, fault
			}
			continue
		}
		name, fault := c.keyName(key, depth)
		if fault != nil {
			return nil, fault
		}
		entry := field{name: name, key: key, value: value}
		if entry.earlier = own.put(entry); entry.earlier != nil {
			own.put(entry)
		}
		if own != &all {
			all.put(entry)
		}
	}
	return all.fields, nil
}

func (c *converter) keyName(key *yaml.Node, depth int) (string, *Error) {
	if fault := c.spend(target(key), depth); fault != nil {
		return "", fault
	}
	if target(key).Kind != yaml.ScalarNode {
		if fault := c.chunk.templateFault(); fault != nil {
			return "", fault
		}
		return "", c.chunk.fault(key.Line, "a mapping or a list stands where a key should", `quote a value that starts with a brace: "{{args.name}}"`)
	}
	name, err := resolve(target(key))
	if err != nil || name.typ == typeNull || name.typ == typeFloat && name.text == "" {
		return "", c.chunk.fault(key.Line, "the key is not a string", "put the key in quotes")
	}
	return name.text, nil
}

// merge adds the value of a merge key. Of a list, the first mapping wins.
func (c *converter) merge(into *fieldSet, value *yaml.Node, depth int) *Error {
	sources := []*yaml.Node{value}
	if value.Kind == yaml.SequenceNode {
		sources = value.Content
	}
	for _, source := range slices.Backward(sources) {
		if target(source).Kind != yaml.MappingNode {
			return c.chunk.fault(source.Line, "the merge key << takes a mapping or a list of mappings", "point it at the anchor of a mapping")
		}
		if fault := c.spend(source, depth); fault != nil {
			return fault
		}
		fields, fault := c.fields(target(source), depth)
		if fault != nil {
			return fault
		}
		c.budget -= detourCost + len(fields)
		for _, f := range fields {
			into.put(f)
		}
	}
	return nil
}

// fieldSet keeps fields in order. It builds an index only once scanning would
// cost more, which few mappings reach.
type fieldSet struct {
	fields []field
	index  map[string]int
}

const indexFrom = 16

// put adds or replaces a field, and returns the one that it replaced.
func (s *fieldSet) put(f field) *field {
	if s.index == nil && len(s.fields) >= indexFrom {
		s.index = make(map[string]int, cap(s.fields))
		for i, known := range s.fields {
			s.index[known.name] = i
		}
	}
	at, found := s.index[f.name]
	if s.index == nil {
		at = slices.IndexFunc(s.fields, func(known field) bool { return known.name == f.name })
		found = at >= 0
	}
	if found {
		replaced := s.fields[at]
		s.fields[at] = f
		return &replaced
	}
	if s.index != nil {
		s.index[f.name] = len(s.fields)
	}
	s.fields = append(s.fields, f)
	return nil
}

// lookup returns the value of a field, or nil.
func lookup(fields []field, name string) *yaml.Node {
	for _, f := range fields {
		if f.name == name {
			return target(f.value)
		}
	}
	return nil
}

// lookupText returns the value of a scalar field, or "".
func lookupText(fields []field, name string) string {
	node := lookup(fields, name)
	if node == nil || node.Kind != yaml.ScalarNode {
		return ""
	}
	if value, err := resolve(node); err == nil && value.typ != typeNull {
		return value.text
	}
	return ""
}
