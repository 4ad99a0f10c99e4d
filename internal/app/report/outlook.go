package report

import (
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// triggerOrder puts first what a reviewer most needs to see.
func triggerOrder() []plan.Trigger {
	return []plan.Trigger{plan.TriggerRollback, plan.TriggerUpdate, plan.TriggerInitial, plan.TriggerScale, plan.TriggerNone}
}

// outlook knows which plans will be carried out.
type outlook struct {
	allowed bool
	// broken holds the objects whose errors would stop the controller. A breach
	// of policy would not: there, the plan is what the error is about.
	broken map[deployed]bool
	// doubted holds those with a finding of which their plan may show the cause.
	doubted map[deployed]bool
}

// deployed is an object in one cluster.
type deployed struct {
	object      plan.ObjectRef
	destination string
}

func (o outlook) isBroken(p *plan.Plan) bool { return o.broken[deployed{p.Object, p.Destination}] }

func outlookOf(verdict *validation.Verdict) outlook {
	o := outlook{allowed: verdict.Allowed, broken: map[deployed]bool{}, doubted: map[deployed]bool{}}
	for i := range verdict.Findings {
		f, marked := &verdict.Findings[i], o.doubted
		switch {
		case f.Severity == validation.SeverityInfo:
			continue
		case f.IsError() && f.Class != validation.ClassPolicy:
			marked = o.broken
		}
		marked[deployed{f.Object, f.Destination}] = true
		for _, other := range f.Also {
			marked[deployed{other.ObjectRef, other.Destination}] = true
		}
	}
	return o
}

// split sets the plans of broken objects apart.
func (o outlook) split(all []*plan.Plan) (sound, broken []*plan.Plan) {
	for _, p := range all {
		if o.isBroken(p) {
			broken = append(broken, p)
		} else {
			sound = append(sound, p)
		}
	}
	return sound, broken
}

// groups is groupPlans with the broken plans first, in groups of their own.
func (o outlook) groups(all []*plan.Plan, verbose bool) [][]*plan.Plan {
	sound, broken := o.split(all)
	return append(groupPlans(broken, verbose), groupPlans(sound, verbose)...)
}

// of completes a sentence whose subject is the group's name.
func (o outlook) of(group []*plan.Plan) string {
	if o.isBroken(group[0]) {
		return haveErrors(len(group))
	}
	return o.future(group[0].Trigger, group[0].Assumed)
}

func haveErrors(n int) string {
	if n == 1 {
		return "has errors"
	}
	return "have errors"
}

func (o outlook) verb(assumed bool) string {
	switch {
	case assumed:
		return "may "
	case o.allowed:
		return "will "
	}
	return "would "
}

// future says what a Rollout will do, or would do if the change were allowed.
func (o outlook) future(trigger plan.Trigger, assumed bool) string {
	verb := o.verb(assumed)
	switch trigger {
	case plan.TriggerInitial:
		return verb + "be created"
	case plan.TriggerRollback:
		return verb + "roll back"
	case plan.TriggerNone:
		return verb + "start nothing new"
	default:
		return verb + string(trigger)
	}
}

// effect counts the plans by what they do.
func effect(verdict *validation.Verdict) string {
	o := outlookOf(verdict)
	const stopped = "cannot proceed"
	outlooks := map[string][]*plan.Plan{}
	for i := range verdict.Plans {
		p, what := &verdict.Plans[i], stopped
		if !o.isBroken(p) {
			what = o.future(p.Trigger, p.Assumed)
		}
		outlooks[what] = append(outlooks[what], p)
	}
	var parts []string
	var said string
	add := func(what string) {
		switch plans := outlooks[what]; {
		case len(plans) == 0:
		case planNoun(plans) == said:
			parts = append(parts, strconv.Itoa(len(plans))+" "+what)
		default:
			said = planNoun(plans)
			parts = append(parts, count(len(plans), said)+" "+what)
		}
	}
	add(stopped)
	for _, trigger := range triggerOrder() {
		for _, what := range []string{o.future(trigger, false), o.future(trigger, true)} {
			add(what)
		}
	}
	switch {
	case len(parts) > 0:
		return strings.Join(parts, ", ") + "."
	case len(verdict.Deleted) > 0:
		return count(len(verdict.Deleted), "object") + " " + o.verb(false) + "be deleted."
	case verdict.Allowed && len(verdict.Findings)+len(verdict.NotChecked) == 0:
		return "No Rollout is affected."
	}
	return ""
}
