package kustomize

import (
	"strings"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/utils"
)

// maxCopies is how many copies of the original fields one copied field may hold.
// Real patches copy a field once or twice; ten that each double it pass this.
const maxCopies = 1000

// copying is a JSON patch's copy or move, or one target of a replacement.
type copying struct {
	from, to []string
	// inserts is whether it adds an item to a list, rather than replace a field.
	inserts bool
	line    int
}

func copiesIn(mapping *yaml.Node, line int) []copying {
	if op := field(mapping, "op").Value; op == "copy" || op == "move" {
		from, to := strings.Split(field(mapping, "from").Value, "/"), strings.Split(field(mapping, "path").Value, "/")
		return []copying{{from, to, strings.Trim(to[len(to)-1], "-0123456789") == "", line}}
	}
	source := field(mapping, "source")
	if source.Kind != yaml.MappingNode {
		return nil
	}
	var copies []copying
	from := place(source, field(source, "fieldPath").Value)
	for _, target := range field(mapping, "targets").Content {
		for _, path := range field(target, "fieldPaths").Content {
			copies = append(copies, copying{from: from, to: place(field(target, "select"), path.Value), line: line})
		}
	}
	return copies
}

// place is a replacement's path, below the name of its object.
func place(selector *yaml.Node, path string) []string {
	return append([]string{"name=" + field(selector, "name").Value}, utils.SmarterPathSplitter(path, ".")...)
}

// treeOf returns an empty node for what is not YAML.
func treeOf(data []byte) *yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal(data, &document) != nil || len(document.Content) == 0 {
		return &yaml.Node{}
	}
	return document.Content[0]
}

// field returns an empty node where a mapping lacks the key.
func field(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Alias != nil {
		mapping = mapping.Alias
	}
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		if value := mapping.Content[i+1]; mapping.Content[i].Value == key {
			if value.Alias != nil {
				return value.Alias
			}
			return value
		}
	}
	return &yaml.Node{}
}

// growth follows how many copies of the original fields lie at and below each
// path. It knows no values, so it needs none of kustomize's work.
type growth struct {
	// placed is the size of the copy that was last put here, and below adds up
	// those put further down since.
	placed, below int
	fields        map[string]*growth
}

// size is 1 for a field that no copy has touched.
func (g *growth) size(path []string) int {
	size := 1
	for _, name := range path {
		if g = g.fields[name]; g == nil {
			return size
		}
		size = max(size, g.placed)
	}
	return size + g.below
}

// apply reports whether the copy stays within maxCopies.
func (g *growth) apply(c copying) bool {
	size := g.size(c.from)
	var parents []*growth
	for _, name := range c.to[:min(len(c.to), maxDepth)] {
		if g.fields == nil {
			g.fields = map[string]*growth{}
		}
		if g.fields[name] == nil {
			g.fields[name] = &growth{}
		}
		parents, g = append(parents, g), g.fields[name]
	}
	added := size
	if !c.inserts {
		added -= g.placed + g.below
	}
	*g = growth{placed: size}
	for _, parent := range parents {
		parent.below += added
	}
	return size <= maxCopies
}
