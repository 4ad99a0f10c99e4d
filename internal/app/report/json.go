package report

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func drawJSON(out *bytes.Buffer, verdict *validation.Verdict, _ Options) error {
	// The contract promises lists, never null.
	document := *verdict
	document.NotChecked = append([]validation.Gap{}, verdict.NotChecked...)
	document.Findings = append([]validation.Finding{}, verdict.Findings...)
	document.Plans = append([]plan.Plan{}, verdict.Plans...)
	for i := range document.Plans {
		if document.Plans[i].Steps == nil {
			document.Plans[i].Steps = []plan.Step{}
		}
	}
	return encodeJSON(out, document)
}

func encodeJSON(out *bytes.Buffer, value any) error {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return fmt.Errorf("encoding JSON: %w", err)
	}
	out.WriteString(escapeJSON(encoded.String()))
	return nil
}
