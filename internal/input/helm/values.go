package helm

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/preroll-dev/preroll/internal/base/textfile"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Place is a field of a document in the repository. The zero value is nowhere.
type Place struct {
	Origin *manifest.Origin
	Field  plan.FieldPath
}

// position is a place in a file. Without a file it is unknown.
type position struct {
	file         string
	line, column int
}

func (p Place) position() position {
	at := p.Origin.Location(p.Field)
	return position{at.File, at.Line, at.Column}
}

// Layer is one source of values, and where it was written.
type Layer struct {
	// file names a values file. Any other layer has a place.
	file  string
	place Place
	// text is YAML, unless the layer has a parameter.
	text []byte
	// inline is whether text is the object at place, rather than a string there.
	inline    bool
	parameter func(into map[string]any) error
	// foreign marks a file that is not in the repository.
	foreign, private bool
}

// ValuesFile is Helm's --values, for a file of the repository.
func ValuesFile(name string, data []byte) Layer {
	if text, err := textfile.Decode(data); err == nil {
		data = text
	}
	return Layer{file: name, text: data}
}

// ValuesText is values that a document holds as a string of YAML.
func ValuesText(at Place, text string) Layer { return Layer{place: at, text: []byte(text)} }

// ValuesObject is values that a document holds as an object, given here as JSON.
func ValuesObject(at Place, json []byte) Layer { return Layer{place: at, text: json, inline: true} }

// Set is Helm's --set.
func Set(at Place, assignments string) Layer {
	return parameter(at, assignments, func(into map[string]any) error { return strvals.ParseInto(assignments, into) })
}

// SetString is Helm's --set-string.
func SetString(at Place, assignments string) Layer {
	return parameter(at, assignments, func(into map[string]any) error { return strvals.ParseIntoString(assignments, into) })
}

// SetFile is Helm's --set-file, given the file's content.
func SetFile(at Place, name string, content []byte) Layer {
	return parameter(at, name, func(into map[string]any) error {
		return strvals.ParseIntoFile(name+"=file", into, func([]rune) (any, error) { return string(content), nil })
	})
}

var listIndex = regexp.MustCompile(`\[(\d+)\][.=[]`)

func parameter(at Place, text string, apply func(map[string]any) error) Layer {
	return Layer{place: at, parameter: func(into map[string]any) error {
		// Helm bounds each index, but pads a list up to every one of them.
		items := 0
		for _, index := range listIndex.FindAllStringSubmatch(text+"=", -1) {
			n, _ := strconv.Atoi(index[1]) // Too many digits give the largest number.
			items += min(n, strvals.MaxIndex+1)
		}
		if items > strvals.MaxIndex {
			return strvals.ErrNotList
		}
		return apply(into)
	}}
}

// Private returns the layer as one whose values no message may quote.
func (l Layer) Private() Layer {
	l.private = true
	return l
}

// Foreign returns a values file as one of another repository, into which no finding points.
func (l Layer) Foreign() Layer {
	l.foreign = true
	return l
}

// merge lays the layers over each other, as Helm does with its flags.
func merge(layers []Layer) (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range layers {
		if layer.parameter != nil {
			if layer.parameter(merged) != nil { // Helm's error quotes the value.
				return nil, layer.placed(&manifest.Error{
					Cause: "Helm cannot set the parameter: it is malformed, or its name does not fit the values before it",
					Fix:   `write the name as a.b[0].c, and a backslash before each comma of the value`,
				})
			}
			continue
		}
		name := cmp.Or(layer.file, "values")
		if fault := checkSize(name, layer.text); fault != nil {
			return nil, layer.placed(fault)
		}
		values, err := loader.LoadValues(bytes.NewReader(layer.text))
		if err != nil {
			return nil, layer.placed(valuesFault(name, layer.text))
		}
		merged = loader.MergeMaps(merged, values)
	}
	return merged, nil
}

// placed moves a fault from its line of the layer's text to the line of a file.
func (l Layer) placed(fault *manifest.Error) *manifest.Error {
	at := l.at(fault.Line, 1)
	fault.File, fault.Line = cmp.Or(at.file, "values"), at.line
	return fault
}

// locate finds one of the layer's values.
func (l Layer) locate(path []string) position {
	if !l.inline {
		return l.at(positionIn(l.text, path))
	}
	field := l.place.Field
	for _, step := range path {
		field = field.Key(step) // It finds an index too.
	}
	return Place{l.place.Origin, field}.position()
}

// at converts a position in the layer's text.
func (l Layer) at(line, column int) position {
	if l.file != "" {
		return position{l.file, line, column}
	}
	at := l.place.position()
	if line > 0 && !l.inline && !l.private && l.place.Origin.IsLiteralBlock(l.place.Field) {
		// A block is indented by at least one more than its key, and by two as a rule.
		at.line, at.column = at.line+line, at.column+1+column
	}
	return at
}
