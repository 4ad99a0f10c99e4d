package appset

import (
	"context"
	"encoding/json"
	"fmt"
	"github.com/preroll-dev/preroll/pkg/plan"
	"maps"
	"slices"
)

// matrix pairs each set of the first generator with each of the second, which may
// itself use the parameters of the first.
func (e *expansion) matrix(ctx context.Context, g *generator, field plan.FieldPath, depth int) ([]object, error) {
	if len(g.Generators) != 2 {
		return nil, e.fault(field.Child("generators"), fmt.Sprintf("a matrix takes two generators, and this one has %d", len(g.Generators)), "list two; nest a second matrix for a third")
	}
	firsts, _, err := e.run(ctx, g.Generators[0], field.Child("generators").Index(0), depth+1)
	if err != nil {
		return nil, err
	}
	field = field.Child("generators").Index(1)
	var sets []object
	for _, first := range firsts {
		second, err := e.fillGenerator(g.Generators[1], first, field)
		if err != nil {
			return nil, err
		}
		seconds, _, err := e.run(ctx, second, field, depth+1)
		if err != nil {
			return nil, err
		}
		for _, second := range seconds {
			pair, err := e.pair(first, second, field)
			if err != nil {
				return nil, err
			}
			sets = append(sets, pair)
		}
	}
	return sets, nil
}

func (e *expansion) pair(first, second object, field plan.FieldPath) (object, error) {
	if err := e.templates.spend((len(first) + len(second)) * valueBytes); err != nil {
		return nil, e.templateFault(field, err)
	}
	if e.Spec.GoTemplate {
		return overlay(second, first), nil
	}
	pair := object{}
	for key, value := range first {
		pair[key] = fmt.Sprint(value)
	}
	for _, key := range slices.Sorted(maps.Keys(second)) {
		value := fmt.Sprint(second[key])
		if earlier, ok := pair[key]; ok && earlier != value {
			return nil, e.fault(field, fmt.Sprintf("the two generators of a matrix give the parameter %q different values", key), "rename one; between two git generators, set pathParamPrefix")
		}
		pair[key] = value
	}
	return pair, nil
}

// merge keeps the sets of the first generator, and lays over each the sets of
// later generators that agree with it on the merge keys.
func (e *expansion) merge(ctx context.Context, g *generator, field plan.FieldPath, depth int) ([]object, error) {
	switch {
	case len(g.Generators) < 2:
		return nil, e.fault(field.Child("generators"), "a merge takes at least two generators", "add one, or use the generator by itself")
	case len(g.MergeKeys) == 0:
		return nil, e.fault(field, "a merge needs mergeKeys", "list the parameters by which its generators are matched")
	}
	var merged []object
	position := map[string]int{}
	for i, item := range g.Generators {
		at := field.Child("generators").Index(i)
		sets, _, err := e.run(ctx, item, at, depth+1)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, parameters := range sets {
			key, err := mergeKey(parameters, g.MergeKeys)
			if err != nil {
				return nil, err
			}
			if seen[key] {
				return nil, e.fault(at, "two sets of parameters of this generator agree on all mergeKeys", "add a key that tells them apart; with goTemplate, a key cannot be a nested parameter")
			}
			seen[key] = true
			if i == 0 {
				position[key], merged = len(merged), append(merged, parameters)
			} else if index, ok := position[key]; ok {
				merged[index] = overlay(merged[index], parameters)
			}
		}
	}
	return merged, nil
}

func mergeKey(parameters object, keys []string) (string, error) {
	values := make([]any, len(keys))
	for i, key := range keys {
		values[i] = parameters[key]
	}
	data, err := json.Marshal(values)
	return string(data), err
}
