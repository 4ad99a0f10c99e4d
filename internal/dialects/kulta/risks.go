package kulta

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// What runs, but not as its author expects.
var (
	weightsOutOfOrder = &validation.Rule{
		ID: "kulta-weights-out-of-order", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Weights should not go down, and no step should follow weight 100",
		Why:   "Pods and traffic move back to stable, or the steps go on after all traffic has moved.",
	}
	surgeIgnored = &validation.Rule{
		ID: "kulta-surge-ignored", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "maxSurge and maxUnavailable should allow what the strategy does",
		Why:   "The controller does not hold back for them.",
	}
	deadlineTooShort = &validation.Rule{
		ID: "kulta-deadline-too-short", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A stated deadline should outlast the pauses and the preview",
		Why:   "Its clock starts once and runs through every wait, and the Rollout is Failed when it runs out.",
	}
	selectorMismatch = &validation.Rule{
		ID: "kulta-selector-mismatch", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "The selector should match the template's labels",
		Why:   "The controller never reads the selector, so it names pods that this Rollout does not run.",
	}
	fieldInert = &validation.Rule{
		ID: "kulta-field-inert", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "Fields that the controller never reads should not be relied on",
		Why:   "They are documented and accepted, and do nothing.",
	}
)

// checkRisks needs a spec that checkSpec has passed.
func checkRisks(s *spec, l *layout, report *pipeline.Report) {
	if c := s.runningCanary(); c != nil {
		checkWeightOrder(c.Steps, report)
	}
	checkSurge(s, l, report)
	checkDeadline(s, l, report)
	if selector, err := metav1.LabelSelectorAsSelector(&s.Selector); err != nil || !selector.Matches(labels.Set(s.Template.Labels)) {
		report.Add(selectorMismatch, "spec.selector", "the selector does not match the pods, which the controller labels from the template alone").
			Fix("make it agree with spec.template.metadata.labels")
	}
	if inert := inertFields(&s.Strategy, l); len(inert) > 0 {
		report.Add(fieldInert, l.field.Child(inert[0]), "the controller never acts on %s", strings.Join(inert, ", ")).
			Fix("remove what is named, and do not rely on it")
	}
}

func checkWeightOrder(steps []step, report *pipeline.Report) {
	for i := 1; i < len(steps); i++ {
		switch before, weight := *steps[i-1].SetWeight, *steps[i].SetWeight; {
		case weight < before:
			report.Add(weightsOutOfOrder, stepField(i, "setWeight"), "the weight falls from %d to %d, so pods and traffic move back to stable", before, weight).
				Fix("put the steps in rising order")
		case before == fullWeight:
			report.Add(weightsOutOfOrder, stepField(i, "setWeight"), "this step follows weight 100, when nothing is left to move").
				Fix("remove the steps after the first with weight 100")
		}
	}
}

func checkSurge(s *spec, l *layout, report *pipeline.Report) {
	replicas := s.replicas()
	surge, _ := parseAllowance(ptr.Deref(s.MaxSurge, defaultSurge), replicas)
	unavailable, _ := parseAllowance(ptr.Deref(s.MaxUnavailable, defaultUnavailable), replicas)
	switch {
	case l.runsTwoFullSets() && s.MaxSurge != nil && surge < replicas:
		report.Add(surgeIgnored, "spec.maxSurge", "maxSurge allows %d more pods, but %s runs a second full set of %d", surge, l.strategy, replicas).
			Fix(`write "100%%", and leave room for twice the pods`)
	case l.strategy == plan.StrategyCanary && replicas > 0 && surge == 0 && unavailable == 0:
		report.Add(surgeIgnored, "spec.maxSurge", "maxSurge and maxUnavailable both come to 0, but the controller removes stable pods before their replacements exist").
			Fix("raise one of the two, and keep the steps small enough to bear the dip")
	}
}

func checkDeadline(s *spec, l *layout, report *pipeline.Report) {
	if s.ProgressDeadlineSeconds == nil {
		return
	}
	const at plan.FieldPath = "spec.progressDeadlineSeconds"
	if l.strategy == plan.StrategyBlueGreen {
		report.Add(deadlineTooShort, at, "the deadline of %d s covers the preview, which lasts until someone promotes it", s.deadline()).
			Fix("promote within that time, or raise the deadline")
	}
	c := s.runningCanary()
	if c == nil {
		return
	}
	var timed int64
	for i, st := range c.Steps {
		switch gate := st.gate(); gate.Kind {
		case plan.GateManual:
			report.Add(deadlineTooShort, at, "the deadline of %d s covers the open-ended pause of step %d", s.deadline(), i).
				Fix("give that pause a duration, or raise the deadline")
			return
		default:
			timed += gate.Seconds
		}
	}
	if timed > s.deadline() {
		report.Add(deadlineTooShort, at, "the pauses take %d s, so the deadline of %d s passes before the last step", timed, s.deadline()).
			Fix("raise it above %d", timed)
	}
}

// inertFields returns paths below the strategy.
func inertFields(st *strategy, l *layout) (fields []string) {
	add := func(set bool, format string, args ...any) {
		if set {
			fields = append(fields, fmt.Sprintf(format, args...))
		}
	}
	switch l.strategy {
	case plan.StrategySimple:
		add(st.Simple.Analysis != nil, "analysis")
	case plan.StrategyBlueGreen:
		// A preview waits for the annotation, which is just what false asks for.
		add(ptr.Deref(st.BlueGreen.AutoPromotionEnabled, false), "autoPromotionEnabled")
		add(st.BlueGreen.AutoPromotionSeconds != nil, "autoPromotionSeconds")
		add(st.BlueGreen.Analysis != nil, "analysis")
	case plan.StrategyABTesting:
		if a := st.ABTesting.Analysis; a != nil {
			add(len(a.Metrics) > 0, "analysis.metrics")
			add(a.Prometheus.Address != "", "analysis.prometheus.address")
		}
	default:
		if st.Canary == nil || st.Canary.Analysis == nil {
			break
		}
		a := st.Canary.Analysis
		add(a.FailurePolicy != "", "analysis.failurePolicy")
		add(a.Prometheus.Address != "", "analysis.prometheus.address")
		for i, metric := range a.Metrics {
			add(metric.Interval != nil, "analysis.metrics[%d].interval", i)
			add(metric.FailureThreshold != nil, "analysis.metrics[%d].failureThreshold", i)
			add(metric.MinSampleSize != nil, "analysis.metrics[%d].minSampleSize", i)
		}
	}
	return fields
}
