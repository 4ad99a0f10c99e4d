// Package finding holds what applies to the findings of every rule: when two are
// the same fault, how they are waived, and the rules that belong to no dialect.
package finding

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Identity identifies a way of failing a rule: by the rule, the field and the other
// objects named. A message has no part in it, since it may quote counts and
// positions that move while the fault stays.
type Identity struct {
	rule    string
	field   plan.FieldPath
	objects string
}

// IdentityOf returns the fault that a finding reports.
func IdentityOf(f validation.Finding) Identity {
	objects := make([]string, len(f.Related))
	for i, related := range f.Related {
		objects[i] = related.Object.String()
	}
	slices.Sort(objects)
	return Identity{f.Rule, f.Field, strings.Join(slices.Compact(objects), ",")}
}

// Statement identifies what a finding says of its fault. It serves to drop repeats.
type Statement struct {
	Identity
	message string
}

// StatementOf returns what a finding says.
func StatementOf(f validation.Finding) Statement { return Statement{IdentityOf(f), f.Message} }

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
	return a.Rule == b.Rule && a.Message == b.Message && IdentityOf(a) == IdentityOf(b)
}

// Added reports whether findings hold a fault that known does not, or hold it more often.
func Added(findings, known []validation.Finding) bool {
	left := make(map[Identity]int, len(known))
	for _, f := range known {
		left[IdentityOf(f)]++
	}
	return slices.ContainsFunc(findings, func(f validation.Finding) bool {
		id := IdentityOf(f)
		left[id]--
		return left[id] < 0
	})
}
