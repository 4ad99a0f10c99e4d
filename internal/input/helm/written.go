package helm

import (
	"maps"
	"slices"
	"strconv"
)

// writtenValues is a layer on its own, and where it stands among the release's values.
type writtenValues struct {
	Layer
	prefix []string
	values map[string]any
}

// layers are all that give the release values, the strongest first.
func (p *run) layers() []writtenValues {
	if p.strongestFirst != nil {
		return p.strongestFirst
	}
	add := func(layer Layer, prefix []string) {
		values, _ := merge([]Layer{layer}) // It was read before.
		p.strongestFirst = append(p.strongestFirst, writtenValues{layer, prefix, values})
	}
	for _, layer := range slices.Backward(slices.Concat(p.options.Defaults, p.options.Values)) {
		add(layer, nil)
	}
	for i, part := range p.parts {
		if layer, found := part.ValuesFile("values.yaml"); found && (i > 0 || len(p.options.Defaults) == 0) {
			add(layer, part.prefix)
		}
	}
	return p.strongestFirst
}

// layerOf returns the path within the strongest layer that has it, and that layer's index.
func (p *run) layerOf(path []string) (within []string, rank int) {
	for rank, layer := range p.layers() {
		if len(path) < len(layer.prefix) || !slices.Equal(path[:len(layer.prefix)], layer.prefix) {
			continue
		}
		within := path[len(layer.prefix):]
		// Helm copies a chart's global values into each dependency, over its own.
		if at := slices.Index(within, "global"); at > 0 {
			if _, found := lookup(layer.values, within[at:]); found {
				return within[at:], rank
			}
		}
		if _, found := lookup(layer.values, within); found {
			return within, rank
		}
	}
	return nil, len(p.layers())
}

// written finds a value in the repository. It has no file if the value is not there.
func (p *run) written(path []string) position {
	within, rank := p.layerOf(path)
	if rank == len(p.layers()) || p.layers()[rank].foreign {
		return position{}
	}
	return p.layers()[rank].locate(within)
}

// walk visits a value and all within it, in a fixed order. The path is valid only during the visit.
func walk(value any, path []string, visit func(path []string, value any)) {
	visit(path, value)
	switch value := value.(type) {
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			walk(value[key], append(path, key), visit)
		}
	case []any:
		for i, item := range value {
			walk(item, append(path, strconv.Itoa(i)), visit)
		}
	}
}

// lookup follows keys and indexes. A null counts as absent, as it does to Helm.
func lookup(value any, path []string) (any, bool) {
	for _, step := range path {
		switch parent := value.(type) {
		case map[string]any:
			value = parent[step]
		case []any:
			index, err := strconv.Atoi(step)
			if err != nil || index < 0 || index >= len(parent) {
				return nil, false
			}
			value = parent[index]
		default:
			return nil, false
		}
	}
	return value, value != nil
}

// scalarText is a string, a number or a Boolean as a template prints it.
func scalarText(value any) (string, bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true
	case int64:
		return strconv.FormatInt(value, 10), true
	case bool:
		return strconv.FormatBool(value), true
	}
	return "", false
}
