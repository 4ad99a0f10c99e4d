package report

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// A finding takes about 7 lines and a plan about 15, so past these numbers a
// report no longer fits on two screens, and is folded.
const (
	manyFindings = 10
	manyPlans    = 5
	// listLimit bounds a list of one-line entries in a folded report.
	listLimit = 10
)

// groupBy groups items by key, in order of first appearance.
func groupBy[T any, K comparable](items []T, key func(*T) K) [][]*T {
	return groupPointers(pointersTo(items), key)
}

func pointersTo[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

func groupPointers[T any, K comparable](items []*T, key func(*T) K) [][]*T {
	var groups [][]*T
	positions := map[K]int{}
	for _, item := range items {
		k := key(item)
		position, ok := positions[k]
		if !ok {
			position, positions[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[position] = append(groups[position], item)
	}
	return groups
}

func singly[T any](items []*T) [][]*T { return slices.Collect(slices.Chunk(items, 1)) }

// groupFindings puts errors first. A report shows the first of each group in
// full. Findings that say the same of the same line form a group, as when a
// shared template breaks several Rollouts; among many, so do those of one rule.
func groupFindings(findings []validation.Finding, verbose bool) [][]*validation.Finding {
	switch {
	case verbose:
		return gravestFirst(singly(pointersTo(findings)))
	case len(findings) > manyFindings:
		return groupByRule(findings)
	}
	return gravestFirst(groupBy(findings, func(f *validation.Finding) [6]string {
		return [6]string{f.Rule, string(f.Severity), f.Message, f.Fix, f.Excused, place(f.Location)}
	}))
}

func groupByRule(findings []validation.Finding) [][]*validation.Finding {
	return gravestFirst(groupBy(findings, func(f *validation.Finding) [3]string {
		return [3]string{f.Rule, string(f.Severity), strconv.FormatBool(f.NextRelease)}
	}))
}

func gravestFirst(groups [][]*validation.Finding) [][]*validation.Finding {
	rank := func(f *validation.Finding) int {
		if f.NextRelease {
			return 2*severityRank(f.Severity) + 1
		}
		return 2 * severityRank(f.Severity)
	}
	slices.SortStableFunc(groups, func(a, b []*validation.Finding) int { return rank(a[0]) - rank(b[0]) })
	return groups
}

func severityRank(severity validation.Severity) int {
	switch severity {
	case validation.SeverityError:
		return 0
	case validation.SeverityWarning:
		return 1
	default:
		return 2
	}
}

// repeatText is a folded finding on one line, less what it shares with the first.
func repeatText(f, first *validation.Finding) string {
	field, at, message := f.Field, place(f.Location), f.Message
	if at == place(first.Location) {
		at = ""
	}
	if field == first.Field {
		field = ""
	}
	if message == first.Message || strings.ReplaceAll(message, f.Object.Name, first.Object.Name) == first.Message {
		message = ""
	}
	return joinPresent(": ", on(subject(f.Object, field.String(), at), f.Destination), message)
}

// groupPlans orders the plans by trigger. Among many plans, those that take the
// same course form a group.
func groupPlans(plans []*plan.Plan, verbose bool) [][]*plan.Plan {
	groups := singly(plans)
	if !verbose && len(plans) > manyPlans {
		groups = groupPointers(plans, course)
	}
	order := triggerOrder()
	slices.SortStableFunc(groups, func(a, b []*plan.Plan) int {
		return cmp.Or(slices.Index(order, a[0].Trigger)-slices.Index(order, b[0].Trigger), len(b)-len(a))
	})
	return groups
}

// course is equal for plans that would be drawn alike, but for name and changes.
func course(p *plan.Plan) string {
	var key strings.Builder
	fmt.Fprintf(&key, "%s %q", p.Trigger, facts(p))
	if !idle(p) {
		key.WriteString(method(p))
	}
	for i := range p.Steps {
		step := &p.Steps[i]
		fmt.Fprintf(&key, "|%s %q %d %d %d %s %q", stepNumber(step), step.Action,
			step.StableReplicas, step.CanaryReplicas, step.OtherReplicas, trafficAt(p, step), stepEvents(p, i))
	}
	return key.String()
}

// groupName names a group of plans.
func groupName(group []*plan.Plan) string {
	if len(group) == 1 {
		return planName(group[0])
	}
	return count(len(group), planNoun(group))
}

// capped splits a list into what is shown and the number left out.
func capped[T any](items []T, limit int, verbose bool) ([]T, int) {
	if verbose || len(items) <= limit+1 {
		return items, 0
	}
	return items[:limit], len(items) - limit
}
