// Package finding holds what applies to the findings of every rule: when two are
// the same fault, how they are waived, and the rules that belong to no dialect.
package finding

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// Fault identifies a way of failing a rule: by the rule, the field and the other
// objects named. A message has no part in it, since it may quote counts and
// positions that move while the fault stays.
type Fault struct{ rule, field, objects string }

// FaultOf returns the fault that a finding reports.
func FaultOf(f validation.Finding) Fault {
	objects := make([]string, len(f.Related))
	for i, related := range f.Related {
		objects[i] = related.Object.String()
	}
	slices.Sort(objects)
	return Fault{f.Rule, f.Field, strings.Join(slices.Compact(objects), ",")}
}

// Statement identifies what a finding says of its fault. It serves to drop repeats.
type Statement struct {
	Fault
	message string
}

// StatementOf returns what a finding says.
func StatementOf(f validation.Finding) Statement { return Statement{FaultOf(f), f.Message} }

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
	return a.Rule == b.Rule && a.Message == b.Message && FaultOf(a) == FaultOf(b)
}

// Added reports whether findings hold a fault that known does not, or hold it more often.
func Added(findings, known []validation.Finding) bool {
	left := make(map[Fault]int, len(known))
	for _, f := range known {
		left[FaultOf(f)]++
	}
	return slices.ContainsFunc(findings, func(f validation.Finding) bool {
		id := FaultOf(f)
		left[id]--
		return left[id] < 0
	})
}
