package decode

import "github.com/preroll-dev/preroll/pkg/validation"

// KeyRepeated is found by the reader of the file, since decoding sees only the
// value that counts.
var KeyRepeated = &validation.Rule{
	ID: "key-repeated", Severity: validation.SeverityWarning, Class: validation.ClassSpec, Unwaivable: true,
	Title: "A key must not be written twice with different values",
	Why:   "kubectl and Helm keep the later value and drop the earlier in silence. In a Rollout's own spec, and in a Policy, this is an error.",
}
