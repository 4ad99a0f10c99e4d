package migration

import "github.com/preroll-dev/preroll/pkg/validation"

// Rules returns the rules that Inspect reports.
func Rules() []*validation.Rule {
	return []*validation.Rule{losesPods, gap, keepsPods, scaledBack}
}

var losesPods = &validation.Rule{
	ID: "migration-loses-pods", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "A move between a Deployment and a Rollout must not end in one pod or none",
	Why: "Neither takes its replica count from the other, and a count that is left out is 1. " +
		"Nothing scales a Deployment back up when its Rollout goes.",
}

var gap = &validation.Rule{
	ID: "migration-has-gap", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "A move between a Deployment and its Rollout takes two changes",
	Why:   "If one change empties one side and fills the other, the old pods stop before any new one is ready.",
}

var keepsPods = &validation.Rule{
	ID: "workload-keeps-own-pods", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "The Deployment behind a workloadRef must end at zero replicas",
	Why: "Its pods run on top of the Rollout's, and take each new template at once, outside the steps. " +
		"workloadRef.scaleDown empties it only during the Rollout's first revision.",
}

var scaledBack = &validation.Rule{
	ID: "workload-scaled-back-down", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "A Deployment cannot be scaled up while workloadRef.scaleDown holds it at zero",
	Why:   "For as long as the Rollout is at its first revision, the controller sets the Deployment's replicas to 0 at every pass.",
}
