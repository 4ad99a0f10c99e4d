package pipeline

import "github.com/preroll-dev/preroll/pkg/validation"

// Severity returns the configured severity of a rule, or "" if it has its own.
func (p *Pipeline) Severity(rule string) validation.Severity { return p.config.Severity(rule) }
