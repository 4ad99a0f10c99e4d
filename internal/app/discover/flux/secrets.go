package flux

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	ciphertextPrefix = "ENC[AES256_GCM,"
	// placeholder is valid as a name, a label, a host and an image's tag.
	placeholder = "placeholder"
)

func isCiphertext(value string) bool { return strings.HasPrefix(value, ciphertextPrefix) }

// dataOf returns the values of a ConfigMap or a Secret of this destination, and
// the object. A value may be ciphertext.
func dataOf(scope *discover.Scope, ref reference) (map[string]string, manifest.Document, bool) {
	document, found := scope.Object("", ref.Kind, ref.Namespace, ref.Name)
	var object struct {
		Data       map[string]string `json:"data"`
		StringData map[string]string `json:"stringData"`
	}
	_ = json.Unmarshal(document.JSON, &object) // The API server would refuse what has the wrong type.
	for key, value := range object.Data {
		if decoded, err := base64.StdEncoding.DecodeString(value); ref.Kind == "Secret" && err == nil {
			object.Data[key] = string(decoded)
		}
	}
	return merged(object.Data, object.StringData), document, found
}

// withPlaceholders replaces what SOPS has encrypted in YAML or JSON by values of
// the same types. It gives up if a key's value may not be replaced.
func withPlaceholders(text []byte, replaceable func(key string) bool) (plain []byte, replaced bool) {
	if !bytes.Contains(text, []byte(ciphertextPrefix)) {
		return text, false
	}
	var tree map[string]any
	if yaml.Unmarshal(text, &tree, func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }) != nil {
		return text, false
	}
	delete(tree, "sops")
	refused := false
	var replace func(key string, value any) any
	replace = func(key string, value any) any {
		switch value := value.(type) {
		case map[string]any:
			for key, item := range value {
				value[key] = replace(key, item)
			}
		case []any:
			for i, item := range value {
				value[i] = replace(key, item)
			}
		case string:
			if isCiphertext(value) {
				replaced, refused = true, refused || replaceable != nil && !replaceable(key)
				return placeholderFor(value)
			}
		}
		return value
	}
	plain, err := json.Marshal(replace("", tree))
	if err != nil || refused || !replaced {
		return text, false
	}
	return plain, true
}

func placeholderFor(ciphertext string) any {
	switch {
	case strings.HasSuffix(ciphertext, "type:int]"), strings.HasSuffix(ciphertext, "type:float]"):
		return 1
	case strings.HasSuffix(ciphertext, "type:bool]"):
		return false
	}
	return placeholder
}

// withEnvPlaceholders makes an object fit to be judged if all that is encrypted
// in it is values such as those of env, on which no rule depends.
func withEnvPlaceholders(document manifest.Document) (manifest.Document, bool) {
	if !document.Encrypted {
		return document, false
	}
	plain, replaced := withPlaceholders(document.JSON, func(key string) bool { return key == "value" })
	document.JSON, document.Encrypted = plain, !replaced
	return document, replaced
}
