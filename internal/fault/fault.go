// Package fault says when two findings on one object are the same fault, which is
// how an old error is told from a new one.
package fault

import "github.com/preroll-dev/preroll/pkg/validation"

// ID identifies a way of failing a rule.
type ID struct{ rule, field, message string }

// Of returns the fault that a finding reports.
func Of(f validation.Finding) ID { return ID{f.Rule, f.Field, f.Message} }

// Same reports whether two findings report one fault.
func Same(a, b validation.Finding) bool { return Of(a) == Of(b) }
