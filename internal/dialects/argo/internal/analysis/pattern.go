package analysis

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var metricUnmatched = &validation.Rule{
	ID: "analysis-metric-pattern-invalid", Severity: validation.SeverityError, Class: validation.ClassConflict,
	Title: "Every dryRun and measurementRetention entry must be unique and match a metric",
	Why:   "A repeated entry makes the Rollout InvalidSpec; one that matches nothing aborts the update.",
}

// The lists whose entries pick metrics by a regular expression.
const (
	dryRun    = "dryRun"
	retention = "measurementRetention"
)

// pattern is an entry of such a list, in a template or, if in is nil, in the Rollout.
type pattern struct {
	list, text string
	in         *member
	holder     plan.FieldPath
	index      int
	// compiled is nil until compile is called, and if the text is not valid.
	compiled *regexp.Regexp
}

func (p pattern) field() plan.FieldPath {
	return p.holder.Child(p.list).Index(p.index).Child("metricName")
}

func (p pattern) repeats(other pattern) bool { return p.list == other.list && p.text == other.text }

func (p *pattern) compile() { p.compiled, _ = regexp.Compile(p.text) }

// matches looks for the pattern anywhere in name. One that does not compile
// matches nothing.
func (p pattern) matches(name string) bool { return p.compiled != nil && p.compiled.MatchString(name) }

func patternsOf(dry []v1alpha1.DryRun, kept []v1alpha1.MeasurementRetention, in *member, holder plan.FieldPath) (patterns []pattern) {
	for i, entry := range dry {
		patterns = append(patterns, pattern{dryRun, entry.MetricName, in, holder, i, nil})
	}
	for i, entry := range kept {
		patterns = append(patterns, pattern{retention, entry.MetricName, in, holder, i, nil})
	}
	return patterns
}

func (u *use) patterns() []pattern {
	return patternsOf(u.DryRun, u.MeasurementRetention, nil, u.holder)
}

func (r *run) templatePatterns() (patterns []pattern) {
	for i := range r.members {
		m := &r.members[i]
		patterns = append(patterns, patternsOf(m.spec.DryRun, m.spec.MeasurementRetention, m, "spec")...)
	}
	return patterns
}

func (r *run) isDryRun(m templateMetric) bool {
	name, _ := r.args.expand(m.Name)
	return slices.ContainsFunc(r.patterns, func(p pattern) bool {
		return p.list == dryRun && p.matches(name)
	})
}

func stepPatterns(uses []use) (patterns []pattern) {
	for i := range uses {
		if uses[i].role == gate {
			patterns = append(patterns, uses[i].patterns()...)
		}
	}
	return patterns
}

// checkPatterns judges the dryRun and measurementRetention entries.
func (r *run) checkPatterns(ofSteps []pattern) {
	patterns := r.patterns
	inTemplates := patterns[:len(patterns)-len(r.DryRun)-len(r.MeasurementRetention)]
	inStep := r.role == gate && r.ro.Spec.Strategy.BlueGreen == nil
	for i, p := range patterns {
		if first := slices.IndexFunc(patterns[:i], p.repeats); first >= 0 {
			r.repeated(p, patterns[first], p.in != nil || inStep)
		} else if !r.partial && !r.anyMetricMatches(p) {
			finding := r.addPattern(p, false, fmt.Sprintf("the %s entry %q matches no metric", p.list, p.text))
			r.relateOthers(finding.Fix("write the name of a metric, or a regular expression such as .*"), p.in)
		}
	}
	if len(inTemplates) == 0 || r.role == trial || r.ro.Spec.Strategy.BlueGreen != nil {
		return
	}
	// The controller validates these templates with the entries of every step,
	// not only with those of the step that uses them.
	for _, p := range ofSteps {
		if first := slices.IndexFunc(inTemplates, p.repeats); first >= 0 && p.holder != r.holder {
			r.repeated(p, inTemplates[first], true)
		}
	}
}

func (r *run) repeated(p, first pattern, upFront bool) {
	problem := fmt.Sprintf("the %s entry %q is listed twice", p.list, p.text)
	if first.in != nil && first.in != p.in {
		problem = fmt.Sprintf("the %s entry %q is also listed in %s", p.list, p.text, first.in.key)
	}
	finding := r.addPattern(p, upFront, problem).Fix("keep one of the two")
	if first.in != nil {
		finding.Related(first.in.key, first.field())
	} else {
		finding.Class(validation.ClassSpec)
	}
}

func (r *run) addPattern(p pattern, upFront bool, problem string) *pipeline.FindingBuilder {
	if p.in != nil {
		return r.add(metricUnmatched, p.in, p.field(), upFront, fmt.Sprintf("in %s, %s", p.in.key, problem))
	}
	return r.warnIfNeverRun(upFront, r.report.Add(metricUnmatched, p.field(), "%s, %s", problem, r.whenChecked(upFront)))
}

func (r *run) anyMetricMatches(p pattern) bool {
	for m := range r.metrics {
		if name, known := r.args.expand(m.Name); !known || p.matches(name) {
			return true
		}
	}
	return false
}
