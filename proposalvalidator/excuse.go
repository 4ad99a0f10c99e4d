package proposalvalidator

import (
	"slices"
	"time"

	"github.com/preroll-dev/preroll/internal/waiver"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// excused returns an outcome's findings, with the errors that block nobody on
// any path lowered to warnings.
func excused(outcome *pipeline.Outcome, now time.Time) []validation.Finding {
	findings := slices.Concat(outcome.FileErrors, outcome.Findings)
	for i := range findings {
		f := &findings[i]
		switch {
		case !f.IsError():
		case f.Preexisting && outcome.Operation != pipeline.OperationEdit:
			excuse(f, "it was already so, and an old error blocks no "+string(outcome.Operation))
		case f.Class == validation.ClassPolicy && retreats(outcome.Operation):
			excuse(f, "no policy blocks a pause, an abort or a rollback")
		case outcome.Object != nil:
			waive(f, outcome.Object.Annotations[waiver.Annotation], now)
		}
	}
	return findings
}

func retreats(operation pipeline.Operation) bool {
	return operation == pipeline.OperationPause || operation == pipeline.OperationAbort || operation == pipeline.OperationRollback
}

// waive applies the object's waiver. One that is there and does not help is
// explained in the fix, where its author will look.
func waive(f *validation.Finding, annotation string, now time.Time) {
	if annotation == "" {
		return
	}
	w, err := waiver.Parse(annotation)
	switch {
	case err != nil:
		f.Fix += " (" + waiver.Annotation + " is ignored: " + err.Error() + ")"
	case !slices.Contains(w.Rules, f.Rule):
	case f.Unwaivable:
		f.Fix += " (its policy does not let this rule be waived)"
	case w.Expired(now):
		f.Fix += " (its waiver ended on " + w.Until.Format(time.DateOnly) + ")"
	default:
		excuse(f, "waived until "+w.Until.Format(time.DateOnly))
	}
}

func excuse(f *validation.Finding, reason string) {
	f.Severity, f.Excused = validation.SeverityWarning, reason
}

// passedOver says what was not checked of an invalid Rollout that a waiver or a
// configured severity lets through all the same, or returns "".
func passedOver(outcome *pipeline.Outcome, findings []validation.Finding) string {
	switch {
	case !outcome.Invalid || slices.ContainsFunc(findings, validation.Finding.IsError):
	case slices.ContainsFunc(outcome.Object.Problems, validation.Finding.IsError):
		return "its plan, and the policies and checks that need one: it has fields that cannot be read"
	case outcome.Plan.Starts():
		return "its quota, pods and traffic: these are judged only for a spec without errors"
	}
	return ""
}
