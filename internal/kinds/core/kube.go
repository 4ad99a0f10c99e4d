// Package core reads the Kubernetes kinds that several dialects share, and
// links pods to what selects them and what they need.
package core

import (
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Decoder makes a stores.Kind's Decode from the full type and a function that
// trims it to what is kept.
func Decoder[Full, Kept any](trim func(*Full) *Kept) func(stores.Raw) (any, []validation.Finding) {
	return func(raw stores.Raw) (any, []validation.Finding) {
		full, problems := decode.Into[Full](raw.JSON, raw.Strict)
		return trim(full), problems
	}
}

// Namespaces keeps only metadata, whose labels set the mode and Pod Security.
var Namespaces = &stores.Kind{
	Kind: "Namespace", Resource: "namespaces", Versions: []string{"v1"},
	ClusterScoped: true, MetadataOnly: true, PerDecision: true,
}
