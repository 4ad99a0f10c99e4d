package config

import (
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/textfile"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Load is Read for a caller that cannot list the rules.
func Load(path string, knownRule func(id string) bool) (*Config, error) {
	var named struct{ Rules map[string]string }
	text, _ := textfile.Read(path) // Read reports what is wrong.
	if root, err := onlyDocument(path, text); err == nil {
		_ = root.Decode(&named)
	}
	var known []validation.Rule
	for _, id := range slices.Sorted(maps.Keys(named.Rules)) {
		if knownRule(id) {
			known = append(known, validation.Rule{ID: id})
		}
	}
	return Read(path, known)
}
