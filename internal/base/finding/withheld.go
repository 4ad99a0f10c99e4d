package finding

import "github.com/preroll-dev/preroll/pkg/validation"

// Withheld warns of a change that is valid only without somebody else's broken revision.
var Withheld = &validation.Rule{
	ID: "revision-withheld", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "The objects that an update relies on should be valid as they are stored",
	Why: "The webhook admits the update against their last accepted revision, so that one broken shared object freezes nobody. " +
		"The controller still sees the broken one, and stops until it is repaired.",
}
