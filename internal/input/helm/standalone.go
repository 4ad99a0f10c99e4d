package helm

import (
	"context"
	"maps"
	"strings"
	gotemplate "text/template"

	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// parseBytes is about what it takes to copy the functions for one more text.
const parseBytes = 32 << 10

// Templates run Go templates that belong to no chart, with Sprig's functions.
// Together they have the limits of one render, and they are as repeatable. They are
// not safe for concurrent use.
type Templates struct {
	budget *budget
	base   *gotemplate.Template
	parsed map[[2]string]*gotemplate.Template
}

// NewTemplates takes functions to add, whose work must grow only with their operands.
func NewTemplates(ctx context.Context, more gotemplate.FuncMap) *Templates {
	b := &budget{ctx: ctx}
	functions := maps.Clone(sprigFunctions())
	for _, added := range []gotemplate.FuncMap{more, b.meters(), b.bounded(), repeatable{b, map[string]int{}}.functions()} {
		maps.Copy(functions, added)
	}
	for _, name := range []string{"env", "expandenv", "getHostByName"} {
		delete(functions, name)
	}
	return &Templates{b, gotemplate.New("").Funcs(functions), map[[2]string]*gotemplate.Template{}}
}

// Execute runs a text with a value for text/template's option missingkey. Past a
// limit, and for text that does not parse, the error is a *manifest.Error with no file.
func (t *Templates) Execute(text, missingKey string, data any) (string, error) {
	parsed, err := t.parse(text, missingKey)
	if err != nil {
		return "", err
	}
	var output strings.Builder
	t.budget.calls = 0 // An earlier text may have failed within a call.
	if err = parsed.Execute(&output, data); t.budget.refusal != nil {
		return "", t.budget.refusal
	}
	return output.String(), err
}

func (t *Templates) parse(text, missingKey string) (*gotemplate.Template, error) {
	key := [2]string{text, missingKey}
	if parsed, ok := t.parsed[key]; ok {
		return parsed, nil
	}
	if err := t.budget.spend(tplSteps, parseBytes); err != nil {
		return nil, err
	}
	metered, err := rewrite("", []byte(text), marking{})
	if err != nil {
		return nil, err
	}
	parsed, err := t.base.Clone()
	if err != nil {
		return nil, err
	}
	// The rewriter turns each template action into an include.
	include := func(name string, data any) (string, error) {
		var output strings.Builder
		err := parsed.ExecuteTemplate(&output, name, data)
		return output.String(), err
	}
	if _, err := parsed.Funcs(gotemplate.FuncMap{"include": include}).Option("missingkey=" + missingKey).Parse(string(metered.text)); err != nil {
		return nil, err
	}
	t.parsed[key] = parsed
	return parsed, nil
}

// ToJSON converts a YAML file of settings, unless its aliases blow it up.
func ToJSON(name string, text []byte) ([]byte, error) {
	if fault := checkSize(name, text); fault != nil {
		return nil, fault
	}
	data, err := yaml.YAMLToJSON(text)
	if err == nil {
		return data, nil
	}
	if fault := syntaxFault(name, text); fault != nil {
		return nil, fault
	}
	return nil, &manifest.Error{File: name, Line: 1, Cause: "the file has a key or a value that JSON cannot hold", Fix: "put it in quotes"}
}
