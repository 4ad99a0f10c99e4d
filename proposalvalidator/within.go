package proposalvalidator

import (
	"context"

	"github.com/preroll-dev/preroll/stores"
)

// Within returns a Service that judges on what one reader may see, or s itself
// if visible is nil. The other namespaces are unknown to it, so their objects
// neither deny a change nor show in its result.
func (s *Service) Within(visible stores.Visibility) *Service {
	if visible == nil {
		return s
	}
	limited := *s
	limited.config.ObservedStoreProvider = func(ctx context.Context, _ stores.StoreProvider) (stores.StoreProvider, error) {
		observed, err := s.observed(ctx)
		if err != nil {
			return nil, err
		}
		return observed.Within(visible), nil
	}
	if s.config.FreshStoreProvider != nil {
		limited.config.FreshStoreProvider = func(ctx context.Context) (stores.StoreProvider, error) {
			fresh, err := s.config.FreshStoreProvider(ctx)
			return freshWithin{fresh, visible}, err
		}
	}
	return &limited
}

// freshWithin keeps a second try from reading what the first could not.
type freshWithin struct {
	stores.StoreProvider
	visible stores.Visibility
}

func (p freshWithin) Fetch(ctx context.Context, key stores.Key) (*stores.Object, error) {
	if home := key.Home(); home != "" && !p.visible(home) {
		return nil, nil // as the cache has it, so nothing is newer
	}
	return p.StoreProvider.Fetch(ctx, key)
}
