package server

import (
	"slices"
	"sync"

	"github.com/preroll-dev/preroll/internal/policy"
)

// unknownRules holds the warnings that were last logged, so that none is repeated.
type unknownRules struct {
	sync.Mutex
	logged []string
}

// warnOfUnknownRules names the policy rules that the configuration gives a
// severity and no policy has. That is no error, as a source may yet bring them.
func (s *server) warnOfUnknownRules() {
	s.unknownRules.Lock()
	defer s.unknownRules.Unlock()
	settings, state := s.config.get(), s.live.Store.Snapshot()
	inForce := policy.RuleIDs(policy.Owned(state, policy.FileOwner))
	accepted := map[string]bool{}
	for _, status := range s.sources.Statuses() {
		accepted[status.Name] = status.Accepted != nil
	}
	for _, source := range settings.Sources {
		if !accepted[source.Name] {
			return // This is called again when it is.
		}
		inForce = append(inForce, policy.RuleIDs(policy.Owned(state, source.Name))...)
	}
	warnings := settings.UnknownPolicyRules(inForce)
	for _, warning := range warnings {
		if !slices.Contains(s.unknownRules.logged, warning) {
			s.Logger.Warn(warning)
		}
	}
	s.unknownRules.logged = warnings
}
