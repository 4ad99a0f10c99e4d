package appset

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const (
	// maxFilledBytes bounds what one ApplicationSet reads and makes. An Application
	// with a page of Helm values counts about 10 kB, so this is enough for 13,000.
	maxFilledBytes = 128 << 20
	// valueBytes is what a key or a value counts as, besides its text.
	valueBytes = 32
)

// templates fill parameters into text, in one of the two syntaxes.
type templates struct {
	// goSyntax is nil for the older syntax, which only replaces {{name}}.
	goSyntax   *helm.Templates
	missingKey string
	spent      int
}

func newTemplates(ctx context.Context, goSyntax bool, options []string) (*templates, error) {
	t := &templates{missingKey: "default"}
	if !goSyntax {
		return t, nil
	}
	t.goSyntax = helm.NewTemplates(ctx, functions())
	for _, option := range options {
		if !slices.Contains([]string{"missingkey=invalid", "missingkey=default", "missingkey=zero", "missingkey=error"}, option) {
			return nil, fmt.Errorf("there is no template option %q", option)
		}
		t.missingKey = strings.TrimPrefix(option, "missingkey=")
	}
	return t, nil
}

func (t *templates) spend(size int) error {
	if t.spent += size + valueBytes; t.spent > maxFilledBytes {
		return &manifest.Error{Cause: fmt.Sprintf("the Applications and their parameters are larger than the limit of %d MiB", maxFilledBytes>>20), Fix: "split the ApplicationSet"}
	}
	return nil
}

var tag = regexp.MustCompile(`(?s)\{\{.*?\}\}`)

func (t *templates) fill(text string, parameters object) (string, error) {
	return t.fillWith(text, t.missingKey, parameters)
}

func (t *templates) fillWith(text, missingKey string, parameters object) (filled string, err error) {
	if err = t.spend(len(text)); err != nil || !strings.Contains(text, "{{") {
		return text, err
	}
	if t.goSyntax != nil {
		return t.goSyntax.Execute(text, missingKey, parameters)
	}
	// What is no parameter stays, since it may be meant for Helm.
	filled = tag.ReplaceAllStringFunc(text, func(found string) string {
		value, ok := parameters[strings.TrimSpace(found[2:len(found)-2])].(string)
		if err = t.spend(len(value)); !ok || err != nil {
			return found
		}
		return value
	})
	return filled, err
}

// fill fills in every key and string of a template.
func (e *expansion) fill(template, parameters object, field plan.FieldPath) (object, error) {
	filled := make(object, len(template))
	for _, key := range slices.Sorted(maps.Keys(template)) {
		at := decode.Join(field, key)
		name, err := e.templates.fill(key, parameters)
		if err != nil {
			return nil, e.templateFault(at, err)
		}
		if filled[name], err = e.fillValue(template[key], parameters, at); err != nil {
			return nil, err
		}
	}
	return filled, nil
}

func (e *expansion) fillValue(value any, parameters object, field plan.FieldPath) (any, error) {
	switch typed := value.(type) {
	case object:
		return e.fill(typed, parameters, field)
	case []any:
		filled := make([]any, len(typed))
		for i, item := range typed {
			var err error
			if filled[i], err = e.fillValue(item, parameters, field.Index(i)); err != nil {
				return nil, err
			}
		}
		return filled, nil
	case string:
		filled, err := e.templates.fill(typed, parameters)
		return filled, e.templateFault(field, err)
	}
	return value, e.templateFault(field, e.templates.spend(0))
}

// fillGenerator fills the parameters of a matrix's first generator into its second.
// An entry of values that uses other parameters waits for those of its own generator.
func (e *expansion) fillGenerator(item, parameters object, field plan.FieldPath) (object, error) {
	if len(parameters) == 0 {
		return item, nil
	}
	filled := object{}
	for _, kind := range slices.Sorted(maps.Keys(item)) {
		g, ok := item[kind].(object)
		if !ok {
			filled[kind] = item[kind]
			continue
		}
		rest := maps.Clone(g)
		delete(rest, "values")
		rest, err := e.fill(rest, parameters, field.Child(kind))
		if err != nil {
			return nil, err
		}
		values := maps.Clone(child(g, "values"))
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if text, ok := values[key].(string); ok {
				if early, err := e.templates.fillWith(text, "error", parameters); err == nil {
					values[key] = early
				}
			}
		}
		rest["values"], filled[kind] = values, rest
	}
	return filled, nil
}

// templatePosition is how text/template names a place in the text that it was
// given, which is not quite the text that the user wrote.
var templatePosition = regexp.MustCompile(`^template: :[\d:]+ (executing "[^"]*" )?|_(value|items|yaml) `)

func (e *expansion) templateFault(field plan.FieldPath, err error) error {
	if err == nil || errors.Is(err, context.Canceled) || errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	if explained, ok := errors.AsType[*manifest.Error](err); ok {
		return e.fault(field, explained.Cause, explained.Fix)
	}
	cause, fix := templatePosition.ReplaceAllString(err.Error(), ""), "correct the template"
	switch {
	case strings.Contains(cause, "no entry for key"):
		fix = "give every generator this parameter, or read it with dig and a default"
	case strings.Contains(cause, "not defined"):
		fix = "with goTemplate, a parameter starts with a dot, as in {{.name}}; env, expandenv and getHostByName do not exist"
	}
	return e.fault(field, "the template cannot be filled in: "+cause, fix)
}
