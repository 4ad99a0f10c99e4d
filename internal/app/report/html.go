package report

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"slices"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var (
	//go:embed html.tmpl
	htmlTemplate string
	//go:embed html.css
	htmlStyle string
)

// htmlPage is all that the template reads. The page has no script: folding is
// done by <details>, so it works wherever a CI system serves artifacts.
type htmlPage struct {
	Style    template.CSS
	Version  string
	Served   bool
	Outcome  outcome
	Overview overview
	Weaker   []weakening
	Audit    auditView
	Findings [][]htmlFinding
	Plans    []htmlPlan
	// AllGaps is set where Gaps cuts a list short.
	Gaps, AllGaps []string
	Explanation   *explanationView
	Deleted       []string
	Input         string
}

type htmlFinding struct {
	Severity, Rule, Title, Message, Place string
	Line                                  int
	Source                                *excerpt
	Remarks                               []remark
}

type htmlPlan struct {
	Name, Trigger, Future, Method, Gist, Changed string
	Open, Broken                                 bool
	Changes                                      []plan.Edit
	Courses                                      []htmlCourse
	Writes                                       []remark
}

// htmlCourse is one chart with its table: the proposed plan, or the published.
type htmlCourse struct {
	Caption string
	Chart   *chart
	Steps   []htmlStep
	Facts   []remark
}

type htmlStep struct {
	Number, Action, Traffic, Events string
	Old, New                        string
	Other                           int64
	// Differs marks a proposed step that the published plan lacks.
	Differs bool
}

func drawHTML(out *bytes.Buffer, verdict *validation.Verdict, options Options) error {
	page := htmlPage{
		Style: template.CSS(htmlStyle), Version: options.Version, Served: options.Served, Weaker: weakeningsOf(verdict), Audit: auditOf(verdict, true),
		Outcome: outcomeOf(verdict, options), Overview: overviewOf(verdict), Deleted: deletedLines(verdict), Input: inputSummary(verdict, options.Verbose),
	}
	page.Explanation = explanationOf(verdict)
	titles := map[string]string{}
	for _, rule := range options.Rules {
		titles[rule.ID] = rule.Title
	}
	for _, group := range groupFindings(besidesWeakenings(verdict.Findings), options.Verbose) {
		var findings []htmlFinding
		for _, f := range group {
			findings = append(findings, htmlFindingOf(f, titles[f.Rule]))
		}
		page.Findings = append(page.Findings, findings)
	}
	o := outlookOf(verdict)
	for i, group := range o.groups(pointersTo(verdict.Plans), true) {
		view := htmlPlanOf(group[0])
		view.Future, view.Broken = o.of(group), o.isBroken(group[0])
		view.Open = options.Verbose || !o.isRoutine(group[0]) && (i == 0 || len(verdict.Plans) <= manyPlans)
		if page.Explanation != nil {
			view.Future, view.Open = page.Explanation.Ahead, true
		}
		page.Plans = append(page.Plans, view)
	}
	var cut bool
	if page.Gaps, cut = gapLines(verdict.NotChecked, options.Verbose); cut {
		page.AllGaps, _ = gapLines(verdict.NotChecked, true)
	}

	// Parsed for each report, so that the other commands never pay for it.
	parsed, err := template.New("page").Funcs(template.FuncMap{"text": inline, "hasPrefix": strings.HasPrefix}).Parse(htmlTemplate)
	if err != nil {
		return fmt.Errorf("parsing the template: %w", err)
	}
	if err := parsed.Execute(out, page); err != nil {
		return fmt.Errorf("filling the template: %w", err)
	}
	return nil
}

func htmlFindingOf(f *validation.Finding, title string) htmlFinding {
	view := htmlFinding{
		Severity: string(f.Severity), Rule: f.Rule, Title: title, Message: f.Message,
		Place: place(f.Location), Line: f.Line, Remarks: remarks(f),
	}
	if worthQuoting(f) {
		quote := excerptOf(f.Location, 160)
		view.Source = &quote
	}
	return view
}

func htmlPlanOf(p *plan.Plan) htmlPlan {
	view := htmlPlan{
		Name: planName(p), Trigger: string(p.Trigger), Method: method(p),
		Gist: gist(p), Changed: changesText(p), Changes: p.Changes, Writes: writesText(p),
	}
	if p.Published == nil {
		view.Courses = []htmlCourse{htmlCourseOf("", p, mostPods(p))}
		return view
	}
	// Side by side, the two charts must share a scale.
	top := max(mostPods(p), mostPods(p.Published))
	published := htmlCourseOf("Published: a full update before this change", p.Published, top)
	proposed := htmlCourseOf("Proposed", p, top)
	for i, step := range proposed.Steps {
		if p.Published.Unsized {
			step.Old, step.New = podCount(p.Published, 0), podCount(p.Published, 0)
		}
		proposed.Steps[i].Differs = !slices.Contains(published.Steps, step)
	}
	view.Courses = []htmlCourse{published, proposed}
	return view
}

func htmlCourseOf(caption string, p *plan.Plan, top int64) htmlCourse {
	course := htmlCourse{Caption: caption, Facts: facts(p)}
	if !idle(p) && !p.Unsized {
		course.Chart = chartOf(p, top)
	}
	for i := range p.Steps {
		step := &p.Steps[i]
		course.Steps = append(course.Steps, htmlStep{
			Number: stepNumber(step), Action: step.Action, Traffic: trafficAt(p, step).String(), Events: stepEvents(p, i),
			Old: podCount(p, step.StableReplicas), New: podCount(p, step.CanaryReplicas), Other: step.OtherReplicas,
		})
	}
	return course
}

// stepTip is what a chart's column says when the pointer rests on it.
func stepTip(p *plan.Plan, i int) string {
	step := &p.Steps[i]
	var share, other string
	if t := trafficAt(p, step); t.known {
		share = t.String() + " of traffic"
	}
	if step.OtherReplicas > 0 {
		other = strconv.FormatInt(step.OtherReplicas, 10) + " other"
	}
	pods := fmt.Sprintf("%d old, %d new", step.StableReplicas, step.CanaryReplicas)
	return step.Action + ": " + joinPresent(", ", pods, other, share, stepEvents(p, i))
}
