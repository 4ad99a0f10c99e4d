package manifest

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	sopsKey    = "sops"
	sopsPrefix = "ENC["
)

// isSOPS recognises the record that SOPS adds to a document it encrypts.
func (e *extractor) isSOPS(fields []field) bool {
	return lookup(e.entries(lookup(fields, sopsKey)), "mac") != nil
}

// withoutSOPS returns the fields as they are once decrypted, if all that is
// encrypted is text that no rule looks into. Otherwise it returns false.
func withoutSOPS(fields []field) ([]field, bool) {
	plain := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.name == sopsKey })
	return plain, !slices.ContainsFunc(plain, func(f field) bool {
		return f.name != "data" && f.name != "stringData" && f.name != "binaryData" && hasCiphertext(f.value)
	})
}

// hasCiphertext follows no aliases, since SOPS writes none.
func hasCiphertext(node *yaml.Node) bool {
	return strings.HasPrefix(node.Value, sopsPrefix) || slices.ContainsFunc(node.Content, hasCiphertext)
}

// blankCiphertext empties the names that SOPS has encrypted.
func (d *Document) blankCiphertext() {
	for _, name := range []*string{&d.APIVersion, &d.Kind, &d.Namespace, &d.Name} {
		if strings.HasPrefix(*name, sopsPrefix) {
			*name = ""
		}
	}
}
