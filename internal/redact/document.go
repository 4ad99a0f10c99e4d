package redact

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
)

// DigestPrefix starts what stands for a private value in a snapshot.
const DigestPrefix = "masked:"

// IsDigest reports whether a value came masked from a snapshot, so that its text is unknown.
func IsDigest(value string) bool { return strings.Contains(value, DigestPrefix) }

// Document returns a JSON document with Mask in place of each private value.
func Document(document []byte) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var tree any
	if err := decoder.Decode(&tree); err != nil {
		return nil, fmt.Errorf("masking a document: %w", err)
	}
	return json.Marshal(Rewrite(tree, func(string) string { return Mask }))
}

// Rewrite replaces each private value in JSON that was decoded with UseNumber,
// in place. What validation reads is kept: keys, empty values, the scheme and
// host of a URL, and an argument that is a small number or a duration.
func Rewrite(tree any, replace func(value string) string) any {
	return Place{}.rewrite(tree, replace)
}

func (p Place) rewrite(node any, replace func(string) string) any {
	switch node := node.(type) {
	case []any:
		for i, item := range node {
			node[i] = p.Item().rewrite(item, replace)
		}
	case map[string]any:
		_, named := node["name"]
		for key, value := range node {
			field := p.Field(key)
			if named && key == "value" && field.zone == ordinary { // An entry of a list that is not known by name.
				field.zone = secret
			}
			if text, ok := value.(string); !ok || p.name != "args" || !amount.MatchString(text) {
				node[key] = field.rewrite(value, replace)
			}
		}
	case json.Number:
		if p.zone == secret || p.zone == entry {
			return replace(node.String())
		}
	case string:
		return p.rewriteText(node, replace)
	}
	return node
}

func (p Place) rewriteText(text string, replace func(string) string) string {
	switch {
	case text == "":
		return ""
	case p.zone == address:
		return rewriteURL(text, replace)
	case p.Private(), p.zone == entryName && strings.Contains(text, "="), credentialInURL.MatchString(text),
		strings.Contains(text, `"apiVersion"`): // Apply tools keep a copy of the object in an annotation.
		return replace(text)
	}
	return text
}
