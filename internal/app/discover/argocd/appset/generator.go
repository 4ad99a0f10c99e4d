package appset

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	// maxParameterSets bounds what all generators of one ApplicationSet give, the
	// nested ones too. A matrix of 100 clusters and 200 folders counts 40,100.
	maxParameterSets = 50_000
	// maxNesting is Argo CD's own: a matrix or merge may hold one more, and no third.
	maxNesting = 2
)

var (
	localGenerators = []string{"list", "git", "clusters", "matrix", "merge"}
	// serviceGenerators say whom each of the other generators asks.
	serviceGenerators = map[string]string{
		"pullRequest":             "the git host",
		"scmProvider":             "the git host",
		"plugin":                  "a plugin",
		"clusterDecisionResource": "the cluster",
	}
)

// generator has what the generators that need no service read. No two of them
// give one name different meanings.
type generator struct {
	Template object            `json:"template"`
	Values   map[string]string `json:"values"`

	Elements     []object `json:"elements"`
	ElementsYAML string   `json:"elementsYaml"`

	RepoURL         string    `json:"repoURL"`
	Revision        string    `json:"revision"`
	Directories     []pattern `json:"directories"`
	Files           []pattern `json:"files"`
	PathParamPrefix string    `json:"pathParamPrefix"`

	Selector metav1.LabelSelector `json:"selector"`
	FlatList bool                 `json:"flatList"`

	Generators []object `json:"generators"`
	MergeKeys  []string `json:"mergeKeys"`
}

// run gives the sets of parameters of one item of a list of generators, and the
// template that it brings along.
func (e *expansion) run(ctx context.Context, item object, field plan.FieldPath, depth int) (sets []object, template object, err error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	kind, err := e.kindOf(item, field)
	if err != nil {
		return nil, nil, err
	}
	selector, err := decodeValue[metav1.LabelSelector](e, item["selector"], field.Child("selector"))
	if err != nil {
		return nil, nil, err
	}
	if err := e.checkSelector(*selector, field.Child("selector")); err != nil {
		return nil, nil, err
	}
	field = field.Child(kind)
	g, err := decodeValue[generator](e, item[kind], field)
	if err != nil {
		return nil, nil, err
	}
	if len(g.Generators) > 0 && depth == maxNesting {
		return nil, nil, e.fault(field, "matrix and merge generators are nested more than two deep", "split the ApplicationSet")
	}
	switch kind {
	case "list":
		sets, err = e.list(g, field)
	case "git":
		sets, err = e.git(ctx, g, field)
	case "clusters":
		sets, err = e.clusters(g, field)
	case "matrix":
		sets, err = e.matrix(ctx, g, field, depth)
	case "merge":
		sets, err = e.merge(ctx, g, field, depth)
	}
	if err != nil {
		return nil, nil, err
	}
	if e.generated += len(sets); e.generated > maxParameterSets {
		return nil, nil, e.fault(field, fmt.Sprintf("the generators give more than the limit of %d sets of parameters", maxParameterSets), "split the ApplicationSet")
	}
	if !selectsAll(*selector) {
		sets = slices.DeleteFunc(sets, func(parameters object) bool { return !selects(*selector, flatten(parameters)) })
	}
	return sets, g.Template, nil
}

func (e *expansion) kindOf(item object, field plan.FieldPath) (string, error) {
	keys := slices.Sorted(maps.Keys(item))
	var kinds []string
	for _, key := range keys {
		if asked, ok := serviceGenerators[key]; ok && item[key] != nil {
			return "", &Unavailable{fmt.Sprintf("its %s generator asks %s", key, asked)}
		}
		if slices.Contains(localGenerators, key) && item[key] != nil {
			kinds = append(kinds, key)
		}
	}
	if len(kinds) == 1 {
		return kinds[0], nil
	}
	if len(kinds) > 1 {
		return "", e.fault(field, fmt.Sprintf("one item holds both a %s and a %s generator", kinds[0], kinds[1]), "start each generator with a dash")
	}
	for _, key := range keys {
		if key == "selector" || item[key] == nil {
			continue
		}
		if meant := spelling.Nearest(key, localGenerators); meant != "" {
			return "", e.fault(field.Child(key), fmt.Sprintf("there is no generator %q", key), fmt.Sprintf("did you mean %q?", meant))
		}
		// A newer Argo CD may have it.
		return "", &Unavailable{fmt.Sprintf("preroll does not know its %q generator", key)}
	}
	return "", e.fault(field, "this item holds no generator", "indent its fields below list, git, clusters, matrix or merge; write `clusters: {}` for all clusters")
}

func decodeValue[T any](e *expansion, value any, field plan.FieldPath) (*T, error) {
	if value == nil {
		return new(T), nil
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, err
	}
	return decodeAt[T](e, data, field)
}

func (e *expansion) list(g *generator, field plan.FieldPath) ([]object, error) {
	sets := g.Elements
	if !e.Spec.GoTemplate {
		for i, element := range g.Elements {
			sets[i] = object{}
			for _, key := range slices.Sorted(maps.Keys(element)) {
				if values, ok := element[key].(object); ok && key == "values" {
					for name, value := range values {
						sets[i]["values."+name] = value
					}
				} else {
					sets[i][key] = element[key]
				}
			}
			for _, key := range slices.Sorted(maps.Keys(sets[i])) {
				if _, ok := sets[i][key].(string); !ok {
					return nil, e.fault(field.Child("elements").Index(i).Child(key), fmt.Sprintf("the parameter %q is not a string", key), "put it in quotes, or set goTemplate: true")
				}
			}
		}
	}
	more, err := fromYAML[[]object](g.ElementsYAML)
	if err != nil {
		return nil, e.fault(field.Child("elementsYaml"), "elementsYaml is not a YAML list of mappings", "pass a parameter through toJson")
	}
	return append(sets, more...), nil
}

// withValues adds a generator's values, which may use its other parameters.
func (e *expansion) withValues(parameters object, g *generator, field plan.FieldPath) (object, error) {
	if len(g.Values) == 0 {
		return parameters, nil
	}
	values := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(g.Values)) {
		var err error
		if values[key], err = e.templates.fill(g.Values[key], parameters); err != nil {
			return nil, e.templateFault(field.Child("values").Key(key), err)
		}
	}
	added := object{"values": values}
	if !e.Spec.GoTemplate {
		added = flattened(added)
	}
	return overlay(parameters, added), nil
}

func (e *expansion) checkSelector(selector metav1.LabelSelector, field plan.FieldPath) error {
	for i, expression := range selector.MatchExpressions {
		switch expression.Operator {
		case metav1.LabelSelectorOpIn, metav1.LabelSelectorOpNotIn, metav1.LabelSelectorOpExists, metav1.LabelSelectorOpDoesNotExist:
		default:
			return e.fault(field.Child("matchExpressions").Index(i).Child("operator"), fmt.Sprintf("a selector has no operator %q", expression.Operator), "use In, NotIn, Exists or DoesNotExist")
		}
	}
	return nil
}

func selectsAll(selector metav1.LabelSelector) bool {
	return len(selector.MatchLabels)+len(selector.MatchExpressions) == 0
}

// selects differs from Kubernetes' selectors in taking any value, such as a URL.
func selects(selector metav1.LabelSelector, labels map[string]string) bool {
	for key, want := range selector.MatchLabels {
		if value, ok := labels[key]; !ok || value != want {
			return false
		}
	}
	return !slices.ContainsFunc(selector.MatchExpressions, func(expression metav1.LabelSelectorRequirement) bool {
		value, exists := labels[expression.Key]
		listed := exists && slices.Contains(expression.Values, value)
		switch expression.Operator {
		case metav1.LabelSelectorOpIn:
			return !listed
		case metav1.LabelSelectorOpNotIn:
			return listed
		case metav1.LabelSelectorOpExists:
			return !exists
		default:
			return exists
		}
	})
}
