package crd

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/crdschema"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var volumeFieldDropped = &validation.Rule{
	ID: "volume-field-dropped", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
	Title: "Every field of a volume should be one that volumes have, with a value of its type",
	Why:   "Argo Rollouts' CRDs do not check volumes, and the controller drops what it cannot read. A volume left with no source is an empty folder.",
}

// Rules lists the rules that Argo Rollouts' CRDs can raise.
func Rules() []*validation.Rule {
	return []*validation.Rule{crdschema.ValueUnsupported, crdschema.EntryRepeated, volumeFieldDropped}
}

// Revise turns the findings of decoding raw into those that its CRD raises.
func Revise(schema *crdschema.Schema, findings []validation.Finding, raw stores.Raw) []validation.Finding {
	for i, f := range findings {
		if f.Rule != decode.LimitExceeded.ID && strings.Contains(f.Field.String(), ".spec.volumes[") {
			findings[i] = decode.Finding(volumeFieldDropped, f.Field, f.Message+": the API server stores it, and the controller makes the pods without this value", f.Fix)
		}
	}
	if !raw.Strict {
		return findings
	}
	for _, found := range schema.Check(raw.JSON, findings) {
		// A misspelt field is missing too, which needs no second finding.
		explained := found.Rule == decode.FieldRequired.ID && slices.ContainsFunc(findings, func(f validation.Finding) bool {
			return f.Rule == decode.FieldUnknown.ID && f.Field.Parent() == found.Field.Parent()
		})
		if !explained {
			findings = append(findings, found)
		}
	}
	return findings
}
