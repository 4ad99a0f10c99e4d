package flux

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/pkg/plan"
)

type valuesReference struct {
	reference
	ValuesKey  string `json:"valuesKey"`
	TargetPath string `json:"targetPath"`
	Optional   bool   `json:"optional"`
	Literal    bool   `json:"literal"`
}

type values struct {
	layers []helm.Layer
	// unknown names an object whose values are missing as a whole.
	unknown string
}

// values are those of valuesFrom in their order, then the inline ones. A value
// with a targetPath wins over those too.
func (r release) values(scope *discover.Scope, output *discover.Output) (v values, err error) {
	var inline, targeted []helm.Layer
	var inlineKeys map[string]json.RawMessage
	if len(r.spec.Values) > 0 {
		if json.Unmarshal(r.spec.Values, &inlineKeys) != nil {
			return v, faultAt(r.Document, "spec.values", "the values are not a mapping", "write them as keys and values")
		}
		plain, replaced := withPlaceholders(r.spec.Values, nil)
		if replaced {
			assume(output, "placeholders stand for the encrypted values of a HelmRelease")
		}
		inline = []helm.Layer{helm.ValuesObject(helm.Place{Origin: r.Origin, Field: "spec.values"}, plain)}
	}
	for i, from := range r.spec.ValuesFrom {
		layer, found, err := r.layerOf(scope, from, plan.FieldPath("spec.valuesFrom").Index(i), &v, output)
		if err != nil {
			return v, err
		} else if !found {
			continue
		}
		top, _, _ := strings.Cut(strings.ReplaceAll(from.TargetPath, "[", "."), ".")
		if _, isInline := inlineKeys[top]; isInline && from.TargetPath != "" {
			targeted = append(targeted, layer)
		} else {
			v.layers = append(v.layers, layer)
		}
	}
	v.layers = append(append(v.layers, inline...), targeted...)
	return v, nil
}

func (r release) layerOf(scope *discover.Scope, from valuesReference, field plan.FieldPath, v *values, output *discover.Output) (layer helm.Layer, found bool, err error) {
	ref, key := reference{from.Kind, r.Namespace, from.Name}, cmp.Or(from.ValuesKey, "values.yaml")
	if ref.Kind != "ConfigMap" && ref.Kind != "Secret" {
		return layer, false, faultAt(r.Document, field, fmt.Sprintf("values cannot come from the kind %q", ref.Kind), "use ConfigMap or Secret")
	}
	data, document, exists := dataOf(scope, ref)
	text, hasKey := data[key]
	switch {
	case !hasKey && from.Optional:
		return layer, false, nil
	case !hasKey && exists && !document.Encrypted:
		return layer, false, faultAt(r.Document, field, fmt.Sprintf("%s has no key %s", ref, key), "correct valuesKey, or add the key")
	case !hasKey || isCiphertext(text):
		why := "encrypted"
		if !exists {
			why = "not in the repository"
		}
		if v.unknown = ref.String(); from.TargetPath == "" {
			assume(output, fmt.Sprintf("the chart is rendered without the values of %s, which is %s", ref, why))
			return layer, false, nil
		}
		assume(output, fmt.Sprintf("a placeholder stands for a value of %s, which is %s", ref, why))
		return helm.SetString(helm.Place{Origin: r.Origin, Field: field}, from.TargetPath+"="+placeholder), true, nil
	}
	at := helm.Place{Origin: document.Origin, Field: plan.FieldPath("data").Key(key)}
	if from.TargetPath != "" {
		layer = from.parameter(at, text)
	} else {
		plain, replaced := withPlaceholders([]byte(text), nil)
		if replaced {
			assume(output, "placeholders stand for the encrypted values of "+ref.String())
		}
		layer = helm.ValuesText(at, string(plain))
	}
	if ref.Kind == "Secret" {
		layer = layer.Private()
	}
	return layer, true, nil
}

// parameter reads a value as Helm's --set does, or as text if it is in quotes.
func (from valuesReference) parameter(at helm.Place, value string) helm.Layer {
	isQuoted := func(quote string) bool { return strings.HasPrefix(value, quote) && strings.HasSuffix(value, quote) }
	switch {
	case from.Literal:
		return helm.SetFile(at, from.TargetPath, []byte(value))
	case isQuoted(`"`), isQuoted(`'`):
		return helm.SetString(at, from.TargetPath+"="+strings.Trim(value, `"'`))
	}
	return helm.Set(at, from.TargetPath+"="+value)
}
