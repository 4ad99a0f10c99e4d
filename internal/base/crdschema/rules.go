package crdschema

import "github.com/preroll-dev/preroll/pkg/validation"

// The demands of a CRD that package decode has no rule for. A dialect lists those
// that its schemas can raise.
var (
	ValueUnsupported = &validation.Rule{
		ID: "field-value-unsupported", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A field with a fixed set of values must hold one of them",
		Why:   "The API server refuses the object.",
	}
	EntryRepeated = &validation.Rule{
		ID: "list-entry-repeated", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Containers, env names, ports and mount paths must not repeat",
		Why:   "The CRD makes these lists maps, so the API server refuses a repeat that it lets pass in a Deployment.",
	}
)
