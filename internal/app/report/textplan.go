package report

import (
	"slices"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// plans draws the first few courses in full, and the others on a line each.
func (p *page) plans(verdict *validation.Verdict) {
	o := outlookOf(verdict)
	routine, plans := o.setRoutineApart(verdict.Plans, p.Verbose)
	if !p.Verbose {
		var broken []*plan.Plan
		plans, broken = o.split(plans)
		p.brokenPlans(broken)
	}
	groups := o.groups(plans, p.Verbose)
	detailed, left := capped(groups, manyPlans-1, p.Verbose)
	if left > 0 {
		// With that many different courses, an overview says more than the tables.
		detailed = detailed[:2]
	}
	for _, group := range detailed {
		p.gap()
		p.planHeading(group, o)
		p.planBody(group)
	}
	if left > 0 {
		p.otherPlans(groups[len(detailed):], o)
	}
	p.routinePlans(routine, o)
}

func (p *page) routinePlans(routine []*plan.Plan, o outlook) {
	shown, left := capped(routine, listLimit, false)
	p.gap()
	for _, r := range shown {
		p.flow(2, span{bold, planName(r) + " "}, span{cyan, o.future(r.Trigger, r.Assumed)}, span{plain, routineText(r)})
	}
	p.more(0, left, planNoun(routine))
}

// brokenPlans gives only what changed: the table of a plan that cannot run
// would just push the errors off the screen.
func (p *page) brokenPlans(broken []*plan.Plan) {
	group := slices.DeleteFunc(broken, func(p *plan.Plan) bool { return idle(p) && len(p.Changes) == 0 })
	if len(group) == 0 {
		return
	}
	p.gap()
	p.flow(2, span{bold, groupName(group) + " "}, span{boldRed, haveErrors(len(group))}, span{faint, " (--verbose shows the plan)"})
	if len(group) > 1 {
		p.members(group)
	} else {
		p.changes(group[0].Changes)
	}
}

func (p *page) planHeading(group []*plan.Plan, o outlook) {
	first := group[0]
	heading := []span{{bold, groupName(group) + " "}, {boldCyan, o.of(group)}}
	switch {
	case o.isBroken(first):
		heading[1].style = boldRed
	case idle(first):
		heading[1].style = plain
	case len(group) > 1:
		heading = append(heading, span{plain, " in the same way"})
	}
	if !idle(first) {
		heading = append(heading, span{faint, " (" + method(first) + ")"})
	}
	p.flow(2, heading...)
}

func (p *page) planBody(group []*plan.Plan) {
	first := group[0]
	if len(group) > 1 {
		p.folded = true
		p.members(group)
	} else {
		p.changes(first.Changes)
	}
	// A table of one row says no more about a scale than the line on pods does.
	if len(first.Steps) > 1 || len(first.Steps) == 1 && first.Trigger != plan.TriggerScale {
		p.gap()
		p.steps(first)
		p.gap()
	}
	notes := facts(first)
	if p.Verbose {
		if first.DeadlineSeconds != nil && !idle(first) {
			notes = append(notes, remark{"limit", duration(*first.DeadlineSeconds) + " without progress"})
		}
		notes = append(notes, writesText(first)...)
	}
	for _, r := range notes {
		p.flow(8, span{faint, "  " + padRight(r.Label, 5) + " "}, span{plain, r.Text})
	}
}

func (p *page) changes(changes []plan.Edit) {
	shown, left := capped(changes, listLimit, p.Verbose)
	for _, c := range shown {
		switch {
		case c.Old == "" && c.New == "":
			p.flow(4, span{yellow, "  ~ "}, span{plain, c.Field})
		case c.Old == "":
			p.flow(4, span{green, "  + "}, span{plain, c.Field + ": "}, span{green, c.New})
		case c.New == "":
			p.flow(4, span{red, "  - "}, span{plain, c.Field + ": "}, span{red, c.Old})
		default:
			p.flow(4, span{yellow, "  ~ "}, span{plain, c.Field + ": "}, span{red, c.Old}, span{plain, " → "}, span{green, c.New})
		}
	}
	p.more(2, left, "change")
}

// members lists the Rollouts that share a course, each with what changed in it.
func (p *page) members(group []*plan.Plan) {
	shown, left := capped(group, listLimit/2, false)
	size := nameWidth(shown)
	for _, member := range shown {
		p.flow(6, span{plain, "  " + padRight(planName(member), size) + "  " + changesText(member)})
	}
	p.more(2, left, planNoun(group))
}

func (p *page) otherPlans(groups [][]*plan.Plan, o outlook) {
	var plans []*plan.Plan
	// The list is cut short, and the odd one out is the likeliest mistake.
	slices.SortStableFunc(groups, func(a, b []*plan.Plan) int { return len(a) - len(b) })
	for _, group := range groups {
		plans = append(plans, group...)
	}
	p.folded = true
	p.gap()
	p.line(span{bold, count(len(plans), "other "+planNoun(plans))})
	shown, left := capped(plans, listLimit, false)
	size := nameWidth(shown)
	for _, other := range shown {
		p.flow(6, span{plain, "  " + padRight(planName(other), size) + "  "},
			span{cyan, o.future(other.Trigger, other.Assumed) + "  "}, span{plain, joinPresent(" · ", changesText(other), gist(other))})
	}
	p.more(2, left, planNoun(plans))
}

// maxNameWidth keeps one very long name from pushing all the others' text off the screen.
const maxNameWidth = 48

func nameWidth(plans []*plan.Plan) int {
	size := 0
	for _, p := range plans {
		size = max(size, columns(planName(p)))
	}
	return min(size, maxNameWidth)
}
