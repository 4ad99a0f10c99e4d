package proposalvalidator

import (
	"context"

	"github.com/preroll-dev/preroll/stores"
)

// Within returns a Service that judges on what one reader may see. The other
// namespaces are unknown to it, so their objects neither deny a change nor show
// in its result.
func (s *Service) Within(visible stores.Visibility) *Service {
	limited := *s
	limited.config.ObservedStoreProvider = func(ctx context.Context, _ stores.StoreProvider) (stores.StoreProvider, error) {
		observed, err := s.observed(ctx)
		if err != nil {
			return nil, err
		}
		return observed.Within(visible), nil
	}
	return &limited
}
