package proposalvalidator

import "github.com/preroll-dev/preroll/pkg/validation"

// Severity returns the configured severity of a rule, or "" if it has its own.
// It is for findings that only the reader of the files can make.
func (s *Service) Severity(rule string) validation.Severity {
	if s.config.Pipeline == nil {
		return ""
	}
	return s.config.Pipeline.Severity(rule)
}
