package kulta

import (
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const refused = "KULTA's webhook refuses the Rollout, and its controller stops on a stored one."

// What KULTA itself refuses, or cannot carry out.
var (
	countNegative = &validation.Rule{
		ID: "kulta-count-negative", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "replicas and progressDeadlineSeconds must be 0 or more", Why: refused,
	}
	nameEmpty = &validation.Rule{
		ID: "kulta-name-empty", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "The names of Services and of the HTTPRoute must not be empty",
		Why:   "KULTA refuses such a canary. For blue-green and A/B, where it cannot route the traffic, the rule is admission-only.",
	}
	stepsEmpty = &validation.Rule{
		ID: "kulta-steps-empty", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A canary must have at least one step", Why: refused,
	}
	weightInvalid = &validation.Rule{
		ID: "kulta-weight-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Every step must have a setWeight from 0 to 100", Why: refused,
	}
	pauseInvalid = &validation.Rule{
		ID: "kulta-pause-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A pause's duration must be one whole number and one unit", Why: refused,
	}
	surgeInvalid = &validation.Rule{
		ID: "kulta-surge-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "maxSurge and maxUnavailable must be a count, or a percentage up to 100", Why: refused,
	}
	templateInvalid = &validation.Rule{
		ID: "kulta-template-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "Kubernetes must accept the pod template",
		Why:   "KULTA admits the Rollout, and the API server then refuses its ReplicaSets or their pods.",
	}
	metricUnknown = &validation.Rule{
		ID: "kulta-metric-unknown", Severity: validation.SeverityError, Class: validation.ClassSpec,
		Title: "A canary's metric must be error-rate or latency-p95",
		Why:   "The controller has no query for any other, so every pass after the warm-up fails and the steps stall.",
	}
)

// checkSpec reports what KULTA's own validation refuses.
func checkSpec(s *spec, report *pipeline.Report) {
	if s.replicas() < 0 {
		report.Add(countNegative, "spec.replicas", "KULTA refuses %d replicas", s.replicas()).Fix("write 0 or more")
	}
	if s.deadline() < 0 {
		report.Add(countNegative, "spec.progressDeadlineSeconds", "KULTA refuses a deadline of %d seconds", s.deadline()).
			Fix("write 0 or more")
	}
	checkAllowance(s.MaxSurge, "maxSurge", report)
	checkAllowance(s.MaxUnavailable, "maxUnavailable", report)

	// KULTA checks a canary even where another strategy takes precedence.
	c := s.Strategy.Canary
	if c == nil {
		return
	}
	l := c.layout()
	for _, at := range l.emptyNames() {
		report.Add(nameEmpty, at, "KULTA refuses an empty name").Fix("name an object in the Rollout's namespace")
	}
	if len(c.Steps) == 0 {
		report.Add(stepsEmpty, "spec.strategy.canary.steps", "KULTA refuses a canary without steps").
			Fix("add a step, such as setWeight: 100, or use the simple strategy")
	}
	for i, st := range c.Steps {
		checkStep(st, i, report)
	}
}

func checkAllowance(value *string, name string, report *pipeline.Report) {
	if value == nil {
		return
	}
	if _, ok := parseAllowance(*value, 0); !ok {
		report.Add(surgeInvalid, plan.FieldPath("spec").Child(name), "KULTA refuses %s %q", name, *value).
			Fix(`write a whole number of 0 or more, such as "2", or a percentage from "0%%" to "100%%"`)
	}
}

func (l *layout) emptyNames() (fields []plan.FieldPath) {
	for _, side := range l.sides {
		if side.service == "" && side.field != "" {
			fields = append(fields, side.field)
		}
	}
	if l.routed && l.route == "" {
		fields = append(fields, l.routeField())
	}
	return fields
}

func checkStep(st step, i int, report *pipeline.Report) {
	switch {
	case st.SetWeight == nil:
		report.Add(weightInvalid, stepField(i, "setWeight"), "KULTA refuses a step without setWeight").
			Fix("set a weight here; a pause belongs in the same step as its setWeight")
	case *st.SetWeight < 0 || *st.SetWeight > fullWeight:
		report.Add(weightInvalid, stepField(i, "setWeight"), "KULTA refuses weight %d", *st.SetWeight).Fix("write 0 to 100")
	}
	if st.Pause == nil || st.Pause.Duration == nil {
		return
	}
	if _, ok := parseDuration(*st.Pause.Duration); !ok {
		report.Add(pauseInvalid, stepField(i, "pause.duration"), "KULTA refuses the duration %q", *st.Pause.Duration).
			Fix("%s", durationFix(*st.Pause.Duration))
	}
}

func stepField(i int, rest string) plan.FieldPath {
	return plan.FieldPath("spec.strategy.canary.steps").Index(i).Child(rest)
}

func checkTemplate(s *spec, report *pipeline.Report) {
	stage, errs := podspec.Refusal(&s.Template, field.NewPath("spec", "template"))
	what := "ReplicaSets"
	if stage == podspec.AtPod {
		what = "pods"
	}
	for _, err := range errs {
		problem, fix := podspec.Explain(err)
		report.Add(templateInvalid, plan.FieldPath(err.Field), "%s; the API server refuses %s made from this template", problem, what).Fix("%s", fix)
	}
}

func checkMetrics(a *analysis, report *pipeline.Report) {
	known := []string{"error-rate", "latency-p95"}
	for i, metric := range a.Metrics {
		nearest := spelling.Nearest(metric.Name, known)
		if metric.Name != "" && nearest == metric.Name {
			continue
		}
		if nearest == "" {
			nearest = "error-rate or latency-p95"
		}
		report.Add(metricUnknown, plan.FieldPath("spec.strategy.canary.analysis.metrics").Index(i).Child("name"),
			"the controller has no query for %q, so the steps stall once the warm-up is over", metric.Name).Fix("use %s", nearest)
	}
}
