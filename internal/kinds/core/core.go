// Package core reads Services, Namespaces and what pods need to start, and links
// pods to the selectors that take them in.
package core

import (
	"slices"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Decoder makes a stores.Kind's Decode from the full type and a function that
// trims it to what is kept.
func Decoder[Full, Kept any](trim func(*Full) *Kept) func(stores.Raw) (any, []validation.Finding) {
	return func(raw stores.Raw) (any, []validation.Finding) {
		full, findings := decode.Into[Full](raw.JSON, raw.Strict)
		return trim(full), findings
	}
}

// Namespaces keeps only metadata, whose labels set the mode and Pod Security.
var Namespaces = &stores.Kind{
	Kind: "Namespace", Resource: "namespaces", Versions: []string{"v1"},
	ClusterScoped: true, MetadataOnly: true, PerDecision: true, Webhook: stores.NoWrites,
}

// AffectingOfKind returns the objects of one kind that affect key.
func AffectingOfKind(view *stores.Snapshot, key stores.Key, kind *stores.Kind) []*stores.Object {
	return slices.DeleteFunc(view.Affecting(key), func(o *stores.Object) bool { return o.Kind != kind })
}
