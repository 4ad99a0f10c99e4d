package flux

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxcd/pkg/envsubst"
	"github.com/fluxcd/pkg/envsubst/parse"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxSubstitutionCost bounds the bytes that one Kustomization's variables add or
	// search. It is twenty of the largest objects that the API server accepts.
	maxSubstitutionCost = 64 << 20
	// maxReferences bounds the parser's recursion in one object. The largest
	// dashboards have a few thousand.
	maxReferences = 50_000
)

type postBuild struct {
	Strategy   string            `json:"substituteStrategy"`
	Substitute map[string]string `json:"substitute"`
	From       []struct {
		reference
		Optional bool `json:"optional"`
	} `json:"substituteFrom"`
}

// variables are those of one Kustomization.
type variables struct {
	values map[string]string
	// encrypted names the object that has a variable's ciphertext.
	encrypted map[string]reference
	// absent are the objects that no application renders. They may be in the cluster.
	absent []reference
	// unset are the variables that were used, and have no value and no default.
	unset  []string
	cost   int
	output *discover.Output
}

var variableName = regexp.MustCompile(`^[_[:alpha:]][_[:alnum:]]*$`)

func (k kustomization) variables(scope *discover.Scope, output *discover.Output) (*variables, error) {
	v := &variables{values: map[string]string{}, encrypted: map[string]reference{}, output: output}
	add := func(values map[string]string, from reference) {
		for name, value := range values {
			delete(v.encrypted, name)
			if v.values[name] = strings.ReplaceAll(value, "\n", ""); isCiphertext(value) {
				v.encrypted[name] = from
			}
		}
	}
	for _, source := range k.spec.PostBuild.From {
		ref := reference{source.Kind, k.Namespace, source.Name}
		values, _, found := dataOf(scope, ref)
		// Secrets are seldom in the repository, so an optional one may well exist.
		if add(values, ref); !found && (!source.Optional || source.Kind == "Secret") {
			v.absent = append(v.absent, ref)
		}
	}
	add(k.spec.PostBuild.Substitute, reference{k.Kind, k.Namespace, k.Name})
	for _, name := range slices.Sorted(maps.Keys(v.values)) {
		if !variableName.MatchString(name) {
			return nil, faultAt(k.Document, "spec.postBuild", fmt.Sprintf("Flux refuses %q as the name of a variable", name), "use letters, digits and underscores")
		}
	}
	return v, nil
}

// substitute changes the documents but not their origins, so that a finding
// quotes the variable and never a Secret's value.
func (k kustomization) substitute(scope *discover.Scope, output *discover.Output) error {
	v, err := k.variables(scope, output)
	if build := k.spec.PostBuild; err != nil || len(v.values)+len(build.From) == 0 && build.Strategy != "Always" {
		return err
	}
	for i, document := range output.Documents {
		if !bytes.Contains(document.JSON, []byte("$")) || isExempt(document) {
			continue
		}
		unset := len(v.unset)
		output.Documents[i], err = v.apply(document)
		if len(v.unset) > unset && (err != nil || isStrict(scope)) {
			return faultAt(document, "", fmt.Sprintf("%s %s uses the variable %s, which the Kustomization %s does not set", document.Kind, document.Name, v.unset[unset], k.Name),
				"set it under postBuild, give it a default as in ${NAME:=value}, or write $${ for a literal ${")
		}
		if err != nil {
			return faultAt(document, "", fmt.Sprintf("the variables of %s %s cannot be substituted: %v", document.Kind, document.Name, err),
				"correct them, write $${ for a literal ${, or annotate the object with "+exemption+": disabled")
		}
	}
	if len(v.unset) > 0 {
		assume(output, "a variable that is set nowhere, such as "+slices.Min(v.unset)+", is taken to be empty")
	}
	return nil
}

const exemption = kustomizeGroup + "/substitute"

func isExempt(document manifest.Document) bool {
	metadata := metadataOf(document)
	return metadata.Labels[exemption] == "disabled" || metadata.Annotations[exemption] == "disabled"
}

var (
	strictGate        = regexp.MustCompile(`StrictPostBuildSubstitutions=(\w+)`)
	controllerVersion = regexp.MustCompile(`kustomize-controller:v1\.(\d+)`)
)

// isStrict reports whether the cluster's controller is known to refuse a
// variable that is not set, as it does by default from v1.9.
func isStrict(scope *discover.Scope) bool {
	controller, _ := scope.Object("apps", "Deployment", bootstrapName, "kustomize-controller")
	if gate := strictGate.FindSubmatch(controller.JSON); gate != nil {
		return string(gate[1]) == "true"
	}
	version := controllerVersion.FindSubmatch(controller.JSON)
	if version == nil {
		return false
	}
	minor, err := strconv.Atoi(string(version[1]))
	return err == nil && minor >= 9
}

// apply works on the text that kustomize prints, as Flux does. That has no
// quotes around ${NAME}, so the value decides the type.
func (v *variables) apply(document manifest.Document) (manifest.Document, error) {
	text, err := yaml.JSONToYAML(document.JSON)
	if err != nil {
		return document, err
	}
	if bytes.Count(text, []byte("${")) > maxReferences {
		return document, fmt.Errorf("there are more than the limit of %d", maxReferences)
	}
	tree, err := parse.Parse(string(text))
	if err != nil {
		return document, err
	}
	made := map[string]string{}
	for _, match := range numericField.FindAllSubmatch(text, -1) {
		made[string(match[1])] = "1"
	}
	if v.survey(tree.Root, made); v.cost > maxSubstitutionCost {
		return document, fmt.Errorf("they come to more than the limit of %d MiB", maxSubstitutionCost>>20)
	}
	result, err := envsubst.Eval(string(text), func(name string) (string, bool) { return v.valueOf(name, made), true })
	if err != nil {
		return document, err
	}
	parsed, err := manifest.Parse(document.Origin.File(), []byte(result))
	if err != nil || len(parsed) != 1 {
		return document, errors.New("with their values it is no longer one valid object")
	}
	parsed[0].Origin = document.Origin
	return parsed[0], nil
}

// numericField finds the variables for which a word would be a fault.
var numericField = regexp.MustCompile(`(?m)\b(?:\w*(?:[rR]eplicas|[pP]ort|[wW]eight|Seconds|Count|Limit)|number|cpu|memory|storage): \$\{(\w+)\}$`)

// valueOf takes the values that are made up for one object from made.
func (v *variables) valueOf(name string, made map[string]string) string {
	value, set := v.values[name]
	if _, encrypted := v.encrypted[name]; encrypted || !set && len(v.absent) > 0 {
		return made[name]
	}
	return value
}

// survey makes up the values that cannot be known, notes those that are not set,
// and returns the most bytes that a node can give.
func (v *variables) survey(node parse.Node, made map[string]string) (size int) {
	switch node := node.(type) {
	case *parse.TextNode:
		return len(node.Value)
	case *parse.ListNode:
		for _, item := range node.Nodes {
			size = min(size+v.survey(item, made), maxSubstitutionCost)
		}
	case *parse.FuncNode:
		for _, argument := range node.Args {
			size = min(size+v.survey(argument, made), maxSubstitutionCost)
		}
		v.use(node, made)
		value := len(v.valueOf(node.Param, made))
		cost := value + size
		switch size += value; node.Name {
		case "//":
			size = min(value+(value+1)*(size-value), maxSubstitutionCost)
			cost = size + 1
		case "#", "##", "%", "%%": // These match a pattern against every prefix.
			cost = min(value*value, maxSubstitutionCost) * (size - value + 1)
		}
		v.cost = min(v.cost+cost, 2*maxSubstitutionCost)
	}
	return size
}

func (v *variables) use(node *parse.FuncNode, made map[string]string) {
	name, hasDefault := node.Param, strings.ContainsAny(node.Name, "-+=?")
	from, encrypted := v.encrypted[name]
	switch _, set := v.values[name]; {
	case encrypted:
		assume(v.output, "placeholders stand for the encrypted variables of "+from.String())
	case set:
		return
	case len(v.absent) > 0:
		assume(v.output, "placeholders and defaults stand for the variables of "+v.absent[0].String()+", which is not in the repository")
		if hasDefault {
			return
		}
	default:
		if !hasDefault {
			v.unset = append(v.unset, name)
		}
		return
	}
	if made[name] == "" {
		// Names that differ must stay apart, as in two objects' names.
		made[name] = strings.TrimRight(placeholder+"-"+strings.ReplaceAll(strings.ToLower(name), "_", "-"), "-")
	}
}
