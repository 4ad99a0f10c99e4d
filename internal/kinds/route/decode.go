package route

import (
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// decodeSpec reads the part of a spec that T has. Other projects' kinds gain
// fields with every release, so unknown ones are no fault.
func decodeSpec[T any](raw stores.Raw) (*T, []validation.Finding) {
	document, findings := decode.Into[struct {
		Spec T `json:"spec"`
	}](raw.JSON, false)
	return &document.Spec, findings
}

// specOnly is the stores.Kind.Decode of a kind that needs nothing but decodeSpec.
func specOnly[T any](raw stores.Raw) (any, []validation.Finding) { return decodeSpec[T](raw) }
