package kulta

import (
	"fmt"
	"math"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pipeline"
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

// fault is a breach of one of these rules.
type fault struct {
	rule                *validation.Rule
	field, message, fix string
}

type faults []fault

func (f *faults) add(rule *validation.Rule, field, message, fix string) {
	*f = append(*f, fault{rule, field, message, fix})
}

func checkStrategy(s *spec, l *layout, report *pipeline.Report) {
	for _, f := range strategyFaults(&s.Strategy, l) {
		report.Add(f.rule, f.field, "%s", f.message).Fix("%s", f.fix).AdmissionOnly()
	}
	if c := s.runningCanary(); c != nil && c.Analysis != nil {
		checkMetrics(c.Analysis, report)
	}
}

// strategyFaults holds the strategy that runs to the admission-only rules.
func strategyFaults(st *strategy, l *layout) faults {
	var f faults
	f.oneStrategy(st, l)
	f.layout(l)
	switch {
	case st.Simple != nil:
		f.warmup(st.Simple.Analysis, l)
	case st.BlueGreen != nil:
		f.warmup(st.BlueGreen.Analysis, l)
		if seconds := st.BlueGreen.AutoPromotionSeconds; seconds != nil && *seconds < 0 {
			f.add(valueOutOfRange, l.field+".autoPromotionSeconds", fmt.Sprintf("a delay cannot be %d seconds", *seconds), "write 0 or more")
		}
	case st.ABTesting != nil:
		f.experiment(st.ABTesting, l)
	case st.Canary != nil:
		f.warmup(st.Canary.Analysis, l)
	}
	return f
}

func (f *faults) oneStrategy(st *strategy, l *layout) {
	count := 0
	for _, present := range [...]bool{st.Simple != nil, st.BlueGreen != nil, st.ABTesting != nil, st.Canary != nil} {
		if present {
			count++
		}
	}
	switch {
	case count == 0:
		f.add(strategyAmbiguous, "spec.strategy", "without a strategy all pods run as stable and the Rollout never gets a phase",
			"add one of canary, blueGreen, abTesting and simple")
	case count > 1:
		f.add(strategyAmbiguous, "spec.strategy", fmt.Sprintf("of %d strategies the controller runs only %s", count, l.strategy), "keep one of them")
	}
}

func (f *faults) layout(l *layout) {
	if l.sides[0].field == "" {
		return // The strategy has no Services.
	}
	if l.doubles() {
		for _, at := range l.emptyNames() {
			f.add(nameEmpty, at, "the controller cannot route traffic through an empty name", "name an object in the Rollout's namespace")
		}
	}
	if first, second := l.sides[0], l.sides[1]; first.service != "" && first.service == second.service {
		f.add(servicesSame, second.field,
			fmt.Sprintf("Service %s stands for both the %s and the %s pods, so no traffic moves between them", first.service, first.role, second.role),
			fmt.Sprintf("name a second Service, which selects %s: %s", typeLabel, second.role))
	}
	if !validPort(l.port) {
		f.add(valueOutOfRange, l.field+".port", fmt.Sprintf("%d is no port, so no route can point at it", l.port), "write 1 to 65535")
	}
}

func validPort(port int32) bool { return port >= 1 && port <= math.MaxUint16 }

func (f *faults) experiment(ab *abTesting, l *layout) {
	if ab.VariantBMatch.Header == nil && ab.VariantBMatch.Cookie == nil {
		f.add(matchEmpty, l.field+".variantBMatch", "no request matches, so variant B gets no traffic", "add a header or a cookie")
	}
	f.duration(ab.MaxDuration, l.field+".maxDuration", "the experiment has no time limit")
	if ab.Analysis == nil {
		return
	}
	f.duration(ab.Analysis.MinDuration, l.field+".analysis.minDuration", "the experiment can end at once")
	if level := ab.Analysis.ConfidenceLevel; level != nil && (*level <= 0 || *level >= 1) {
		f.add(valueOutOfRange, l.field+".analysis.confidenceLevel",
			fmt.Sprintf("at a confidence level of %v every result is significant, or none is", *level), "write a fraction between 0 and 1, such as 0.95")
	}
}

func (f *faults) warmup(a *analysis, l *layout) {
	if a != nil {
		f.duration(a.WarmupDuration, l.field+".analysis.warmupDuration", "there is no warm-up")
	}
}

func (f *faults) duration(text *string, at, consequence string) {
	if text != nil && seconds(text) == 0 {
		f.add(durationIgnored, at, fmt.Sprintf("the controller cannot parse %s and ignores it, so %s", decode.Quote(at, *text), consequence), durationFix(*text))
	}
}
