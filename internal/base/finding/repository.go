package finding

import "github.com/preroll-dev/preroll/pkg/validation"

// These rules are about a repository's applications, not about one object.
var (
	SourceFailed = &validation.Rule{
		ID: "source-failed", Severity: validation.SeverityError, Class: validation.ClassSpec, Unwaivable: true,
		Title: "An application that a change touches must render",
		Why:   "The sync tool stops at a source that it cannot render, and applies no later change to that application, not even a fix for something else.",
	}
	ApplicationConflict = &validation.Rule{
		ID: "application-conflict", Severity: validation.SeverityError, Class: validation.ClassConflict, Unwaivable: true,
		Title: "Two applications must not disagree about one object",
		Why:   "Each sync undoes the other's, so the object keeps changing, and a Rollout starts over each time.",
	}
)
