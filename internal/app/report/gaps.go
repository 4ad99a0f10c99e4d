package report

import (
	"strings"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// A line names this many unchecked things, and this many objects that they concern.
const (
	gapThings  = 4
	gapObjects = 2
)

// splitReason relies on the form that most reasons have, "WHAT: WHY".
func splitReason(gap *validation.Gap) (what, why string) {
	if what, why, ok := strings.Cut(gap.Reason, ": "); ok {
		return what, why
	}
	return gap.Reason, ""
}

func countGaps(gaps []validation.Gap) int {
	return len(groupBy(gaps, func(gap *validation.Gap) string { return gap.Reason }))
}

// groupGaps gathers what went unchecked for one cause. Without cluster state,
// that is every object that any Rollout refers to.
func groupGaps(gaps []validation.Gap, verbose bool) [][]*validation.Gap {
	return groupBy(gaps, func(gap *validation.Gap) string {
		if _, why := splitReason(gap); why != "" && !verbose {
			return why
		}
		return gap.Reason
	})
}

// gapText gives a cause once, with what it hid and the objects that this
// concerns. cut says that one of the lists was cut short.
func gapText(group []*validation.Gap, verbose bool) (text string, cut bool) {
	var things, objects []string
	seen := map[string]bool{"": true}
	add := func(list []string, item string) []string {
		if seen[item] {
			return list
		}
		seen[item] = true
		return append(list, item)
	}
	for _, gap := range group {
		what, _ := splitReason(gap)
		things = add(things, what)
		if verbose {
			objects = add(objects, joinPresent(" ", objectName(gap.Object), gap.Field.String()))
		} else {
			objects = add(objects, objectName(gap.Object))
		}
	}
	objectLimit := gapObjects
	if verbose {
		objectLimit = len(objects)
	}
	_, why := splitReason(group[0])
	text = joinPresent(": ", some(things, gapThings), why)
	if len(objects) > 0 {
		text += " (for " + some(objects, objectLimit) + ")"
	}
	return text, len(things) > gapThings+1 || len(objects) > objectLimit+1
}

// gapLines says what was not checked, a line for each cause.
func gapLines(gaps []validation.Gap, verbose bool) (lines []string, cut bool) {
	for _, group := range groupGaps(gaps, verbose) {
		line, short := gapText(group, verbose)
		lines, cut = append(lines, line), cut || short
	}
	return lines, cut
}
