package analysis

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const (
	// maxListed is for each list of a template. A large one has a few dozen metrics.
	maxListed = 250
	// maxMembers is for the templates of one analysis, where a handful is usual.
	maxMembers = 50
	// maxNameLength is that of an object's name. Every pattern is tried on it.
	maxNameLength = 253
)

// What all the analyses of one object may come to, counting a template each time
// that it is used. The allowance is for 100 steps that each take 20 metrics and 50
// arguments, and is used up in well under a second.
const (
	maxEntries  = 20_000
	maxText     = 16 << 20
	maxAllTerms = 250_000
)

const simplify = "simplify it, or split it among several metrics"

// limit empties a template that is past a limit, so that nothing compiles it, and
// otherwise records what one use of it costs.
func (t *template) limit() []validation.Finding {
	spec := t.spec
	findings := slices.Concat(
		decode.LimitList(&spec.Metrics, "spec.metrics", maxListed),
		decode.LimitList(&spec.Args, "spec.args", maxListed),
		decode.LimitList(&spec.Templates, "spec.templates", maxListed),
		decode.LimitList(&spec.DryRun, plan.FieldPath("spec").Child(dryRun), maxListed),
		decode.LimitList(&spec.MeasurementRetention, plan.FieldPath("spec").Child(retention), maxListed),
	)
	t.size = decode.SizeOf(spec)
	measure := func(field plan.FieldPath, text string, l language) {
		if text == "" || t.terms > maxAllTerms {
			return
		}
		terms, excess := l.terms(text)
		if t.terms += terms; excess != "" {
			findings = append(findings, decode.Exceeded(field, excess, simplify))
		}
	}
	for i := range spec.Metrics {
		m, at := metric{Metric: &spec.Metrics[i]}, plan.FieldPath("spec.metrics").Index(i)
		if len(m.Name) > maxNameLength {
			findings = append(findings, decode.Exceeded(at.Child("name"), nameTooLong(), "shorten it"))
		}
		for _, s := range m.sources() {
			measure(at.Child(s.field), s.text, s.language)
		}
	}
	for _, p := range patternsOf(spec.DryRun, spec.MeasurementRetention, nil, "spec") {
		measure(p.field(), p.text, regexpLanguage)
	}
	if t.terms > maxAllTerms {
		findings = append(findings, decode.Exceeded("spec.metrics", fmt.Sprintf("the expressions have more than the limit of %d terms together", maxAllTerms), "use fewer or simpler ones"))
	}
	if len(findings) > 0 {
		*spec = v1alpha1.AnalysisTemplateSpec{}
	}
	return findings
}

func nameTooLong() string {
	return fmt.Sprintf("the metric's name is longer than the limit of %d bytes", maxNameLength)
}

// workDone is what the analyses of one object have come to so far.
type workDone struct {
	decode.Size
	terms int
	// stopped is true once a limit has been reported.
	stopped bool
}

// spend returns false, and reports it once, if the work is not to be done.
func (r *run) spend(size decode.Size, terms int) bool {
	s := r.spent
	s.Entries, s.Text, s.terms = s.Entries+size.Entries, s.Text+size.Text, s.terms+terms
	const counted = "with each template counted at each use, the analyses have more than the limit of "
	const fix = "use fewer analyses, or smaller templates and arguments"
	switch {
	case s.stopped:
	case s.Entries > maxEntries:
		r.stop(fmt.Sprintf(counted+"%d list entries", maxEntries), fix)
	case s.Text > maxText:
		r.stop(fmt.Sprintf(counted+"%d MiB of text once the arguments are filled in", maxText>>20), fix)
	case s.terms > maxAllTerms:
		r.stop(fmt.Sprintf(counted+"%d terms in their conditions and patterns", maxAllTerms), fix)
	}
	return !s.stopped
}

func (r *run) stop(excess, fix string) {
	r.spent.stopped = true
	finding := r.report.Add(decode.LimitExceeded, r.field, "%s", decode.Exceeded(r.field, excess, fix).Message).Fix("%s", fix)
	if len(r.members) > 0 && r.kind != standaloneRun {
		r.relateOthers(finding.Class(validation.ClassConflict), nil)
	}
}

// affordsArguments measures what the arguments make of the metrics, before any
// text is filled in and compiled.
func (r *run) affordsArguments() bool {
	for i := range r.members {
		own := ownValues(r.members[i].spec)
		longest := max(r.args.longest(), own.longest())
		for _, m := range r.members[i].metrics {
			filled := 0
			for tag, count := range m.tags() {
				name, isArg := strings.CutPrefix(tag, "args.")
				length := max(len(r.args[name].text), len(own[name].text))
				if !isArg || strings.ContainsAny(name, `\"`) {
					length = longest // the tags are read from JSON, so this one may be spelt otherwise in its field
				}
				filled += count * length
			}
			if !r.spend(decode.Size{Text: filled}, 0) {
				return false
			}
		}
	}
	names := 0
	for m := range r.metrics {
		name, _ := r.args.expand(m.Name)
		if names += len(name) + 1; len(name) > maxNameLength {
			r.stop(fmt.Sprintf("in %s, with its arguments filled in, %s", m, nameTooLong()), "pass a shorter argument")
			return false
		}
		if !r.affordsSources(m) {
			return false
		}
	}
	return r.affordsPatterns(names)
}

// affordsSources measures the expressions that hold an argument. The others were
// measured with their template.
func (r *run) affordsSources(m templateMetric) bool {
	if len(m.tags()) == 0 {
		return true
	}
	for _, s := range m.sources() {
		text, known := r.args.expand(s.text)
		if !known || text == s.text {
			continue
		}
		terms, excess := s.language.terms(text)
		if excess != "" {
			r.stop(fmt.Sprintf("in %s of %s, with its arguments filled in, %s", s.field, m, excess), simplify)
		}
		if !r.spend(decode.Size{}, terms) {
			return false
		}
	}
	return true
}

// affordsPatterns compiles the patterns. names is the length of all the metrics' names.
func (r *run) affordsPatterns(names int) bool {
	r.patterns = slices.Concat(r.templatePatterns(), r.use.patterns())
	for i := range r.patterns {
		p := &r.patterns[i]
		terms, excess := regexpLanguage.terms(p.text)
		if excess != "" {
			r.stop(fmt.Sprintf("in %s, %s", p.field(), excess), "shorten it")
		}
		// Matching takes a step for each term and byte, and a hundred steps take as long as a term to check.
		if !r.spend(decode.Size{}, terms+terms*names/100) {
			return false
		}
		p.compile()
	}
	return true
}

func (v values) longest() (length int) {
	for _, arg := range v {
		length = max(length, len(arg.text))
	}
	return length
}
