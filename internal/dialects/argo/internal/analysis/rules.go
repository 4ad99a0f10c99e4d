package analysis

import "github.com/preroll-dev/preroll/pkg/validation"

var (
	templateMissing = &validation.Rule{
		ID: "analysis-template-missing", Severity: validation.SeverityError, Class: validation.ClassMissing,
		Title: "Every analysis template that a Rollout reaches must exist",
		Why:   "The controller marks the Rollout InvalidSpec. If only an experiment names the template, the update is aborted at that step.",
	}
	templateCycle = &validation.Rule{
		ID: "analysis-template-cycle", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "Analysis templates must not include each other in a cycle",
		Why:   "The controller recurses until its process dies, which stops every Rollout in the cluster.",
	}
	templateUnusable = &validation.Rule{
		ID: "analysis-template-unusable", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A proposed analysis template should hold only metrics that can be measured",
		Why:   "It is stored without complaint, and aborts the next update of every Rollout that uses it.",
	}
	empty = &validation.Rule{
		ID: "analysis-empty", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "An analysis must have something to measure",
		Why:   "With no template the Rollout waits for a run that never starts; with no metric the API server refuses the run.",
	}
	argumentMissing = &validation.Rule{
		ID: "analysis-argument-missing", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "Every template argument without a default must be passed",
		Why:   "The controller marks the Rollout InvalidSpec, or cannot start the analysis and aborts the update.",
	}
	argumentUndeclared = &validation.Rule{
		ID: "analysis-argument-undeclared", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "Every {{placeholder}} in a metric must be an argument that its template declares",
		Why:   "The controller takes all double braces as its own, and refuses the analysis if it cannot fill one in.",
	}
	argumentInvalid = &validation.Rule{
		ID: "analysis-argument-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Every analysis argument must have one value that the controller can read",
		Why:   "The controller marks the Rollout InvalidSpec, or fails each time that it tries to start the analysis.",
	}
	metricRepeated = &validation.Rule{
		ID: "analysis-metric-repeated", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "The metrics of one analysis must have different names",
		Why:   "The controller merges the templates into one run, and refuses two metrics of one name.",
	}
	metricInvalid = &validation.Rule{
		ID: "analysis-metric-invalid", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A metric needs one provider, durations that parse, and limits that fit its count",
		Why:   "The Rollout is accepted, and its update is aborted when the analysis starts.",
	}
	metricUnmatched = &validation.Rule{
		ID: "analysis-metric-pattern-invalid", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "Every dryRun and measurementRetention entry must be unique and match a metric",
		Why:   "A repeated entry makes the Rollout InvalidSpec; one that matches nothing aborts the update.",
	}
	providerInvalid = &validation.Rule{
		ID: "analysis-provider-invalid", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A provider's settings must allow a measurement",
		Why:   "Every measurement ends in an error, and after a few the update is aborted.",
	}
	conditionInvalid = &validation.Rule{
		ID: "analysis-condition-invalid", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A condition must compile, fit the provider's result, and give true or false",
		Why:   "Every measurement ends in an error, and after a few the update is aborted.",
	}
	neverEnds = &validation.Rule{
		ID: "analysis-never-ends", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "An analysis that the Rollout waits for must end",
		Why:   "A metric with an interval and no count measures for ever, which only a background analysis may do.",
	}
	endsEarly = &validation.Rule{
		ID: "analysis-ends-early", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A background analysis should last as long as the steps",
		Why:   "Once its metrics reach their count it succeeds and is not run again, so the later steps go unwatched.",
	}
	neverStarts = &validation.Rule{
		ID: "analysis-never-starts", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A background analysis should name a template and a step that exists",
		Why:   "Otherwise it is never started, and updates are promoted unwatched.",
	}
	runMetadataInvalid = &validation.Rule{
		ID: "analysis-metadata-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The name, labels and annotations of an analysis run must be well formed",
		Why:   "The API server refuses the AnalysisRun, so the update cannot pass the analysis.",
	}
)

// Rules lists the rules of this package.
func Rules() []*validation.Rule {
	return []*validation.Rule{
		templateMissing, templateCycle, templateUnusable, empty, argumentMissing, argumentUndeclared, argumentInvalid, metricRepeated,
		metricInvalid, metricUnmatched, providerInvalid, conditionInvalid, neverEnds, endsEarly, neverStarts, runMetadataInvalid,
	}
}
