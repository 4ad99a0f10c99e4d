package crd

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// The demands of the CRDs that package decode has no rule for.
var (
	valueUnsupported = &validation.Rule{
		ID: "field-value-unsupported", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A field with a fixed set of values must hold one of them",
		Why:   "The API server refuses the object.",
	}
	entryRepeated = &validation.Rule{
		ID: "list-entry-repeated", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Containers, env names, ports and mount paths must not repeat",
		Why:   "Argo Rollouts' CRDs make these lists maps, so the API server refuses a repeat that it lets pass in a Deployment.",
	}
	volumeFieldDropped = &validation.Rule{
		ID: "volume-field-dropped", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Every field of a volume should be one that volumes have, with a value of its type",
		Why:   "Argo Rollouts' CRDs do not check volumes, and the controller drops what it cannot read. A volume left with no source is an empty folder.",
	}
)

// Rules lists the rules of this package.
func Rules() []*validation.Rule {
	return []*validation.Rule{valueUnsupported, entryRepeated, volumeFieldDropped}
}

// Revise turns the problems of decoding into those that the CRD raises. spec
// points to the Spec that was decoded from raw.
func (s *Schema) Revise(problems []validation.Finding, spec any, raw stores.Raw) []validation.Finding {
	for i, p := range problems {
		if p.Rule != decode.LimitExceeded.ID && strings.Contains(p.Field.String(), ".spec.volumes[") {
			problems[i] = decode.Finding(volumeFieldDropped, p.Field, p.Message+": the API server stores it, and the controller makes the pods without this value", p.Fix)
		}
	}
	if !raw.Strict || len(decode.PastLimit(problems)) > 0 {
		return problems
	}
	for _, found := range s.check(spec, raw.JSON) {
		// A misspelt or mistyped field is missing too, which needs no second finding.
		explained := found.Rule == decode.FieldRequired.ID && slices.ContainsFunc(problems, func(p validation.Finding) bool {
			return p.Rule == decode.FieldUnknown.ID && parent(p.Field.String()) == parent(found.Field.String())
		})
		if !explained {
			problems = append(problems, found)
		}
	}
	return problems
}

func parent(field string) string { return field[:strings.LastIndexByte(field, '.')+1] }
