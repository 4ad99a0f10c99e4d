package policy

import (
	"errors"
	"slices"

	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Check applies the policies in force.
type Check struct{}

// Kinds implements pipeline.Check.
func (Check) Kinds() []*stores.Kind { return []*stores.Kind{Kind} }

// Rules implements pipeline.Check. The policies' own rules are not known yet.
func (Check) Rules() []*validation.Rule { return []*validation.Rule{invalid} }

// RulesIn returns the ids of the rules in force, which a waiver may name.
func (Check) RulesIn(view *stores.Snapshot) (ids []string) {
	for _, o := range inForce(view) {
		for _, r := range stores.ValueOf[policy](o).rules {
			ids = append(ids, r.ID)
		}
	}
	return ids
}

// Constrain holds a Rollout, stored or proposed, to the rules that are not
// admission-only. Its file knows no change, so they see a full update.
func (Check) Constrain(rollout *stores.Object, rendering pipeline.Rendering, view *stores.Snapshot, report *pipeline.Report) {
	rules := rulesFor(inForce(view), rollout.Key.Namespace, false)
	if len(rules) > 0 && judgeable(rendering, report) {
		apply(rules, variables(rendering.Plan, rendering.Plan, rollout, nil), report)
	}
}

// Inspect holds an edited Rollout to the admission-only rules that are in force
// both before and after the change. So a change never brings its own, and a rule
// cannot reject the content of a source that withdraws or repairs it.
func (Check) Inspect(change *pipeline.Change, report *pipeline.Report) {
	if !change.Subject || change.New == nil {
		return
	}
	reportMissing(change.Before, report)
	rules := lastingRules(change)
	if len(rules) == 0 || !judgeable(change.Rendering, report) {
		return
	}
	current := change.Prediction.Plan
	if current == nil || change.Old == change.New {
		// Asked whether the old object broke a rule already, "nothing starts" would
		// always say no.
		current = change.Rendering.Plan
	} else if change.Prediction.Held && (current.Trigger == plan.TriggerUpdate || current.Trigger == plan.TriggerScale) {
		current = change.Rendering.Plan // what the resume will set off
	}
	full := change.Rendering.Plan
	if full.Unsized && current.Starts() {
		full = current // a run from the start, sized from the live workload
	}
	apply(rules, variables(current, full, change.New, change.Old), report)
}

func lastingRules(change *pipeline.Change) []*rule {
	namespace := change.New.Key.Namespace
	rules := rulesFor(inForce(change.Before), namespace, true)
	if len(rules) == 0 {
		return nil
	}
	kept := rulesFor(inForce(change.After), namespace, true)
	if slices.Equal(rules, kept) {
		return rules
	}
	return slices.DeleteFunc(kept, func(r *rule) bool {
		return !slices.ContainsFunc(rules, func(old *rule) bool { return old.ID == r.ID && old.expression == r.expression })
	})
}

func judgeable(rendering pipeline.Rendering, report *pipeline.Report) bool {
	if rendering.Plan == nil {
		report.NotChecked("", "policies: the Rollout has no plan to hold to them")
	}
	return rendering.Plan != nil
}

func rulesFor(policies []*stores.Object, namespace string, admissionOnly bool) []*rule {
	var rules []*rule
	for _, o := range policies {
		if p := stores.ValueOf[policy](o); p != nil && p.covers(namespace) {
			rules = append(rules, p.rules...)
		}
	}
	return slices.DeleteFunc(rules, func(r *rule) bool { return r.AdmissionOnly != admissionOnly })
}

func apply(rules []*rule, variables map[string]any, report *pipeline.Report) {
	for _, r := range rules {
		switch holds, err := r.holds(variables); {
		case errors.Is(err, errUnsized):
			report.NotChecked("", "the policy rule %s: %v", r.ID, err)
		case err != nil:
			// Passing would call a Rollout compliant that nobody has looked at.
			report.Add(&r.Rule, "spec", "%s (the rule could not be evaluated: %v)", r.Title, err).
				Fix("set what the rule reads, or have its author guard that with has()")
		case !holds:
			report.Add(&r.Rule, "spec", "%s", r.Title).Fix("%s", r.fix)
		}
	}
}
