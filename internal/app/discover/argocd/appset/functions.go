package appset

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"text/template"

	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/input/helm"
)

// functions are those that Argo CD adds to Sprig's.
func functions() template.FuncMap {
	return template.FuncMap{
		"normalize": normalize, "slugify": slugify,
		"toYaml": toYAML, "fromYaml": fromYAML[object], "fromYamlArray": fromYAML[[]any],
	}
}

func toYAML(value any) (string, error) {
	data, err := yaml.Marshal(value)
	return strings.TrimSuffix(string(data), "\n"), err
}

func fromYAML[T any](text string) (value T, err error) {
	if data, err := helm.ToJSON("", []byte(text)); err != nil || json.Unmarshal(data, &value) != nil {
		return value, errors.New("the text is not YAML of that shape") // The parser's error may quote a value.
	}
	return value, nil
}

var separators = regexp.MustCompile(`[.-]+`)

// slugify takes an optional length, an optional wish to cut between words, and a name.
func slugify(arguments ...any) (string, error) {
	name, length, betweenWords := "", 50, true
	for i, argument := range arguments {
		ok := true
		switch i {
		case len(arguments) - 1:
			name, ok = argument.(string)
		case 0:
			length, ok = argument.(int)
		case 1:
			betweenWords, ok = argument.(bool)
		}
		if !ok {
			return "", errors.New("the arguments are a length, true or false, and a name")
		}
	}
	slug := separators.ReplaceAllString(normalize(name), "-")
	if length <= 0 || len(slug) <= length {
		return slug, nil
	}
	if end := strings.LastIndex(slug[:length+1], "-"); betweenWords && end > 0 {
		return slug[:end], nil
	}
	return slug[:length], nil
}
