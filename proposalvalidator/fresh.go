package proposalvalidator

import (
	"context"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// One denial must not flood the API server: 50 reads, 8 at a time, take well
// under a second of a webhook's three.
const (
	maxFreshReads    = 50
	freshReadsAtOnce = 8
)

// retryFresh reads the other objects that the errors name from the API server
// and tries again, so that a lagging cache denies nothing. A fresh object can
// name a further one, hence the loop.
func (d *decision) retryFresh(ctx context.Context, a *attempt) (*attempt, error) {
	if d.FreshStoreProvider == nil {
		return a, nil
	}
	settled := map[stores.Key]bool{}
	for _, change := range d.proposal.Changes {
		settled[change.Key] = true
	}
	var provider stores.StoreProvider
	for budget := maxFreshReads; !a.valid(); {
		keys := d.blamed(a.findings, settled, budget)
		if len(keys) == 0 {
			break
		}
		budget -= len(keys)
		var err error
		if provider == nil {
			if provider, err = d.FreshStoreProvider(ctx); err != nil {
				return d.unconfirmed(ctx, a, err)
			}
		}
		newer, readErr := readNewer(ctx, provider, a.base, keys)
		if len(newer) > 0 {
			if a, err = d.attempt(ctx, a.base.With(newer), excuseUnchanged); err != nil {
				return nil, err
			}
		}
		if readErr != nil && !a.valid() {
			return d.unconfirmed(ctx, a, readErr)
		}
	}
	return a, nil
}

// unconfirmed lets a denial stand on the cache alone, and says so.
func (d *decision) unconfirmed(ctx context.Context, a *attempt, cause error) (*attempt, error) {
	d.Logger.WarnContext(ctx, "cannot confirm a denial with the API server", "error", cause)
	a.gaps = append(a.gaps, validation.Gap{Reason: "whether the API server holds newer objects than the cache: " + cause.Error()})
	return a, ctx.Err()
}

// blamed returns up to limit objects that the errors name, and settles them.
func (d *decision) blamed(findings []validation.Finding, settled map[stores.Key]bool, limit int) []stores.Key {
	var keys []stores.Key
	add := func(key stores.Key) {
		kind := d.Pipeline.Catalog().Kind(key.GroupKind())
		if len(keys) < limit && !settled[key] && kind != nil && kind.Resource != "" && key.Name != "" {
			settled[key] = true
			keys = append(keys, key)
		}
	}
	for _, f := range findings {
		if !f.IsError() {
			continue
		}
		add(stores.KeyOf(f.Object))
		for _, related := range f.Related {
			add(stores.KeyOf(related.Object))
		}
	}
	return keys
}

// readNewer fetches keys and returns those that differ from the cached ones,
// also if some of the reads failed.
func readNewer(ctx context.Context, provider stores.StoreProvider, cached *stores.Snapshot, keys []stores.Key) (map[stores.Key]*stores.Object, error) {
	objects, read := make([]*stores.Object, len(keys)), make([]bool, len(keys))
	err := parallel.Limited(ctx, len(keys), freshReadsAtOnce, func(i int) (err error) {
		objects[i], err = provider.Fetch(ctx, keys[i])
		read[i] = err == nil
		return err
	})
	newer := map[stores.Key]*stores.Object{}
	for i, key := range keys {
		if old, _ := cached.Get(key); read[i] && !sameRevision(old, objects[i]) {
			newer[key] = objects[i]
		}
	}
	return newer, err
}

func sameRevision(a, b *stores.Object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.UID == b.UID && a.Revision == b.Revision
}
