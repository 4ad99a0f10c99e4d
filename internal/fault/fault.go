// Package fault says when two findings on one object report the same fault, which
// is how an old error is told from a new one.
package fault

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// ID identifies a way of failing a rule: by the rule, the field and the other
// objects named. A message has no part in it, since it may quote counts and
// positions that move while the fault stays.
type ID struct{ rule, field, objects string }

// Of returns the fault that a finding reports.
func Of(f validation.Finding) ID {
	objects := make([]string, len(f.Related))
	for i, related := range f.Related {
		objects[i] = related.Object.String()
	}
	slices.Sort(objects)
	return ID{f.Rule, f.Field, strings.Join(slices.Compact(objects), ",")}
}

// Statement identifies what a finding says of its fault. It serves to drop repeats.
type Statement struct {
	ID
	message string
}

// StatementOf returns what a finding says.
func StatementOf(f validation.Finding) Statement { return Statement{Of(f), f.Message} }

// Statements returns all that findings say.
func Statements(findings []validation.Finding) map[Statement]bool {
	said := make(map[Statement]bool, len(findings))
	for _, f := range findings {
		said[StatementOf(f)] = true
	}
	return said
}

// Same reports whether two findings say the same of one fault.
func Same(a, b validation.Finding) bool {
	return a.Rule == b.Rule && a.Message == b.Message && Of(a) == Of(b)
}

// Added reports whether findings hold a fault that known does not, or hold it more often.
func Added(findings, known []validation.Finding) bool {
	left := make(map[ID]int, len(known))
	for _, f := range known {
		left[Of(f)]++
	}
	return slices.ContainsFunc(findings, func(f validation.Finding) bool {
		id := Of(f)
		left[id]--
		return left[id] < 0
	})
}
