package redact

import (
	"encoding/json"
	"fmt"
	"strings"
)

// DigestPrefix starts what stands for a private value in a snapshot.
const DigestPrefix = "masked:"

// IsDigest reports whether a value came masked from a snapshot, so that its text is unknown.
func IsDigest(value string) bool { return strings.Contains(value, DigestPrefix) }

// Rewrite replaces each private value in JSON that was decoded with UseNumber,
// in place. What validation reads is kept: keys, empty values, the scheme and
// host of a URL, and an argument that is a small number or a duration.
func Rewrite(tree any, replace func(value string) string) any {
	asText := func(value any) string { return replace(fmt.Sprint(value)) }
	return rewriter{asText, asText}.rewrite(Place{}, tree)
}

// Digest is Rewrite for a copy that will be judged. digest is given each string
// or json.Number whose equality to another a verdict may rest on, and the other
// private values become Mask.
func Digest(tree any, digest func(value any) string) any {
	return rewriter{digest, plainMask}.rewrite(Place{}, tree)
}

func plainMask(any) string { return Mask }

type rewriter struct{ replace, replaceUncompared func(any) string }

func (r rewriter) rewrite(at Place, node any) any {
	switch node := node.(type) {
	case []any:
		for i, item := range node {
			node[i] = r.rewrite(at.Item(), item)
		}
	case map[string]any:
		r.rewriteFields(at, node)
	case json.Number:
		if at.zone == secret || at.zone == entry {
			return r.replace(node)
		}
	case string:
		return at.rewriteText(node, r.replace)
	}
	return node
}

func (r rewriter) rewriteFields(at Place, mapping map[string]any) {
	_, named := mapping["name"]
	var stray string
	for key, value := range mapping {
		field := at.Field(key)
		if named && key == "value" && field.zone == ordinary { // An entry of a list that is not known by name.
			field.zone = secret
		}
		switch text, isText := value.(string); {
		case isText && at.name == "args" && amount.MatchString(text):
		case value == nil && (at.zone == entry || at.name == "value") && !at.ShowsKey(key): // A value that a slip has made a key.
			delete(mapping, key)
			stray = r.replaceUncompared(key)
		case neverCompared(at, field):
			mapping[key] = rewriter{r.replaceUncompared, r.replaceUncompared}.rewrite(field, value)
		default:
			mapping[key] = r.rewrite(field, value)
		}
	}
	if stray != "" {
		mapping[stray] = nil
	}
}

func (p Place) rewriteText(text string, replace func(any) string) string {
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
