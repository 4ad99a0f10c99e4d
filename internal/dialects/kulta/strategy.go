package kulta

import (
	"fmt"
	"math"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// What KULTA admits and then gets wrong in silence.
var (
	strategyAmbiguous = &validation.Rule{
		ID: "kulta-strategy-ambiguous", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "A Rollout must have exactly one strategy",
		Why:   "Of several the controller runs one and ignores the rest. With none, the Rollout never gets a phase.",
	}
	servicesSame = &validation.Rule{
		ID: "kulta-services-same", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "The two Services must differ",
		Why:   "One Service cannot tell the two sets of pods apart, so weights and matches have no effect.",
	}
	valueOutOfRange = &validation.Rule{
		ID: "kulta-value-out-of-range", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "port, confidenceLevel and autoPromotionSeconds must be within their ranges",
		Why:   "KULTA does not check them, and such a value has no meaning.",
	}
	durationIgnored = &validation.Rule{
		ID: "kulta-duration-ignored", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "maxDuration, minDuration and warmupDuration must be one whole number and one unit",
		Why:   "The controller ignores what it cannot parse, so 7d means no limit at all.",
	}
	matchEmpty = &validation.Rule{
		ID: "kulta-match-empty", Severity: validation.SeverityError, Class: validation.ClassSpec, AdmissionOnly: true,
		Title: "variantBMatch must have a header or a cookie",
		Why:   "Variant B gets no traffic.",
	}
)

// strategyCheck holds a strategy to these rules, and hands each breach to add.
type strategyCheck struct {
	add func(rule *validation.Rule, field plan.FieldPath, message, fix string)
}

func checkStrategy(s *spec, l *layout, report *pipeline.Report) {
	strategyCheck{func(rule *validation.Rule, field plan.FieldPath, message, fix string) {
		report.Add(rule, field, "%s", message).Fix("%s", fix).AdmissionOnly()
	}}.run(&s.Strategy, l)
	if c := s.runningCanary(); c != nil && c.Analysis != nil {
		checkMetrics(c.Analysis, report)
	}
}

// strategyIsSound reports whether the strategy that runs keeps the admission-only rules.
func strategyIsSound(st *strategy, l *layout) bool {
	sound := true
	strategyCheck{func(*validation.Rule, plan.FieldPath, string, string) { sound = false }}.run(st, l)
	return sound
}

func (c strategyCheck) run(st *strategy, l *layout) {
	c.oneStrategy(st, l)
	c.layout(l)
	switch {
	case st.Simple != nil:
		c.warmup(st.Simple.Analysis, l)
	case st.BlueGreen != nil:
		c.warmup(st.BlueGreen.Analysis, l)
		if seconds := st.BlueGreen.AutoPromotionSeconds; seconds != nil && *seconds < 0 {
			c.add(valueOutOfRange, l.field.Child("autoPromotionSeconds"), fmt.Sprintf("a delay cannot be %d seconds", *seconds), "write 0 or more")
		}
	case st.ABTesting != nil:
		c.experiment(st.ABTesting, l)
	case st.Canary != nil:
		c.warmup(st.Canary.Analysis, l)
	}
}

func (c strategyCheck) oneStrategy(st *strategy, l *layout) {
	count := 0
	for _, present := range [...]bool{st.Simple != nil, st.BlueGreen != nil, st.ABTesting != nil, st.Canary != nil} {
		if present {
			count++
		}
	}
	switch {
	case count == 0:
		c.add(strategyAmbiguous, "spec.strategy", "without a strategy all pods run as stable and the Rollout never gets a phase",
			"add one of canary, blueGreen, abTesting and simple")
	case count > 1:
		c.add(strategyAmbiguous, "spec.strategy", fmt.Sprintf("of %d strategies the controller runs only %s", count, l.strategy), "keep one of them")
	}
}

func (c strategyCheck) layout(l *layout) {
	if l.sides[0].field == "" {
		return // The strategy has no Services.
	}
	if l.runsTwoFullSets() {
		for _, at := range l.emptyNames() {
			c.add(nameEmpty, at, "the controller cannot route traffic through an empty name", "name an object in the Rollout's namespace")
		}
	}
	if first, second := l.sides[0], l.sides[1]; first.service != "" && first.service == second.service {
		c.add(servicesSame, second.field,
			fmt.Sprintf("Service %s stands for both the %s and the %s pods, so no traffic moves between them", first.service, first.role, second.role),
			fmt.Sprintf("name a second Service, which selects %s: %s", typeLabel, second.role))
	}
	if !validPort(l.port) {
		c.add(valueOutOfRange, l.field.Child("port"), fmt.Sprintf("%d is no port, so no route can point at it", l.port), "write 1 to 65535")
	}
}

func validPort(port int32) bool { return port >= 1 && port <= math.MaxUint16 }

func (c strategyCheck) experiment(ab *abTesting, l *layout) {
	if ab.VariantBMatch.Header == nil && ab.VariantBMatch.Cookie == nil {
		c.add(matchEmpty, l.field.Child("variantBMatch"), "no request matches, so variant B gets no traffic", "add a header or a cookie")
	}
	c.duration(ab.MaxDuration, l.field.Child("maxDuration"), "the experiment has no time limit")
	if ab.Analysis == nil {
		return
	}
	c.duration(ab.Analysis.MinDuration, l.field.Child("analysis.minDuration"), "the experiment can end at once")
	if level := ab.Analysis.ConfidenceLevel; level != nil && (*level <= 0 || *level >= 1) {
		c.add(valueOutOfRange, l.field.Child("analysis.confidenceLevel"),
			fmt.Sprintf("at a confidence level of %v every result is significant, or none is", *level), "write a fraction between 0 and 1, such as 0.95")
	}
}

func (c strategyCheck) warmup(a *analysis, l *layout) {
	if a != nil {
		c.duration(a.WarmupDuration, l.field.Child("analysis.warmupDuration"), "there is no warm-up")
	}
}

func (c strategyCheck) duration(text *string, at plan.FieldPath, consequence string) {
	if text != nil && seconds(text) == 0 {
		c.add(durationIgnored, at, fmt.Sprintf("the controller cannot parse %s and ignores it, so %s", decode.Quote(at, *text), consequence), durationFix(*text))
	}
}
