package api

import (
	"sync"

	"github.com/preroll-dev/preroll/internal/serve/auth"
)

// slots bounds the requests of one sort that are in flight, in such a way that
// no caller can take them all. The zero value is ready.
type slots struct {
	mu    sync.Mutex
	taken int
	// held counts by the caller's name, and has no zero entries.
	held map[string]int
}

// take returns the function that frees the slot, or nil if there is none to have.
// The last quarter is kept for callers that hold none. Where no token is needed,
// callers cannot be told apart and nothing is kept.
func (s *slots) take(caller *auth.Caller, limit int) (free func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var name string
	if caller != nil {
		if name = caller.Name; s.held[name] > 0 {
			limit -= max(1, limit/4)
		}
	}
	if s.taken >= limit {
		return nil
	}
	if s.held == nil {
		s.held = map[string]int{}
	}
	s.taken++
	s.held[name]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.taken--
		if s.held[name]--; s.held[name] == 0 {
			delete(s.held, name)
		}
	}
}
