// Package live wires a validator that keeps up with a cluster or with files:
// the store and what fills it, the baseline, the services and the event bus.
package live

import (
	"context"
	"errors"
	"log/slog"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/state/baseline"
	"github.com/preroll-dev/preroll/internal/state/cluster"
	"github.com/preroll-dev/preroll/internal/state/landing"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// busBacklog covers the moment between building the parts and running them.
const busBacklog = 1024

// Config says what to keep up with. With neither State nor Cluster, everything
// in the cluster is unknown.
type Config struct {
	State []string
	// StateFiles is more State, in memory.
	StateFiles []manifest.File
	Cluster    *rest.Config
	// Namespaces limits what is read from Cluster.
	Namespaces []string
	// Progress is optional, and is as in stores.InformerConfig.
	Progress *stores.Progress
	// Versions go before those that are detected.
	Versions stores.Versions
	// Engine adds to what preroll ships. It and OnPublish are optional.
	Engine    pipeline.Config
	OnPublish func()
	Logger    *slog.Logger
}

// Validator is the wired parts.
type Validator struct {
	Pipeline *pipeline.Pipeline
	Store    *stores.Store
	Baseline *baseline.Reconciler
	Bus      *events.EventBus
	// Informer and Fresh are nil without a cluster.
	Informer *stores.Informer
	Fresh    func(context.Context) (stores.StoreProvider, error)
	// Proposals tells the truth about the cluster. Admissions may withhold a
	// rejected revision, so that one broken object does not freeze its users.
	Proposals, Admissions *proposalvalidator.Service

	installation *cluster.Follower
	files        *stores.FileProvider
	component    *proposalvalidator.Component
}

// New reads the state files, if any. It does not contact a cluster.
func New(ctx context.Context, c Config) (*Validator, error) {
	p, err := engine.Extend(c.Engine)
	if err != nil {
		return nil, err
	}
	v := &Validator{Pipeline: p, Store: stores.NewStore(), Bus: events.NewEventBus(busBacklog)}
	switch {
	case c.Cluster != nil && len(c.State)+len(c.StateFiles) > 0:
		err = errors.New("the state is either files or a cluster; give one of them")
	case c.Cluster != nil:
		v.Informer, err = stores.NewInformer(stores.InformerConfig{Cluster: c.Cluster, Catalog: p.Catalog(), Store: v.Store, Namespaces: c.Namespaces, Progress: c.Progress, Logger: c.Logger})
		if v.Fresh = v.Informer.Fresh; err == nil {
			v.installation, err = cluster.NewFollower(c.Cluster, p.Catalog(), v.Store, c.Logger)
		}
	case len(c.State)+len(c.StateFiles) > 0:
		v.files, err = stores.NewFileProvider(ctx, stores.FileConfig{Catalog: p.Catalog(), Store: v.Store, Paths: c.State, Files: c.StateFiles, Logger: c.Logger})
	}
	if err != nil {
		return nil, err
	}
	v.Declare(c.Versions)
	v.Baseline = baseline.New(baseline.Config{Pipeline: p, Store: v.Store, Logger: c.Logger, OnPublish: c.OnPublish})

	service := proposalvalidator.ServiceConfig{
		Pipeline: p, BaseStoreProvider: v.Store, Logger: c.Logger,
		ObservedStoreProvider: v.Baseline.Observed, FreshStoreProvider: v.Fresh,
		AcceptedStoreProvider: v.Baseline.Accepted, FileLookupProvider: v.Baseline.FileLookup,
	}
	v.Proposals, v.component = proposalvalidator.NewService(&service), proposalvalidator.New(v.Bus, &service)
	service.AdmissionStoreProvider = v.Baseline.Admission
	v.Admissions = proposalvalidator.NewService(&service)
	return v, nil
}

// Run keeps up until ctx ends, and returns once all its parts have stopped.
func (v *Validator) Run(ctx context.Context) error {
	v.Bus.Start()
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return v.component.Start(ctx) })
	if v.files != nil {
		group.Go(func() error { return v.files.Run(ctx) })
	}
	if v.Informer != nil {
		group.Go(func() error { return v.Informer.Run(ctx) })
		select {
		case <-v.Informer.Synced():
		case <-ctx.Done():
			return group.Wait()
		}
		group.Go(func() error { return v.installation.Run(ctx) })
		v.installation.Wait(ctx)
	}
	group.Go(func() error { return v.Baseline.Run(ctx) })
	return group.Wait()
}

// Declare replaces the versions that go before the detected ones.
func (v *Validator) Declare(versions stores.Versions) {
	v.Store.Update(func(tx *stores.Txn) { tx.Declare(versions) })
}

// Read is a landing.Reader for the state. Of a cluster it reads only the kinds that are
// watched whole, since its rights end there.
func (v *Validator) Read(ctx context.Context, ref plan.ObjectRef) ([]byte, error) {
	key := stores.KeyOf(ref)
	switch {
	case v.Informer != nil:
		document, watched, err := v.Informer.Document(ctx, key, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind).Version)
		if err != nil {
			return nil, cluster.Unreadable(ref, err)
		} else if watched {
			return document, nil
		}
	case v.files != nil:
		// The files have an object of the state whose document is not kept.
		stored, _ := v.Store.Snapshot().Get(key)
		if document := v.files.Document(key); document != nil || stored == nil {
			return document, nil
		}
	}
	return nil, landing.ErrNotRead
}

// Ready says what decisions still wait for, or returns nil.
func (v *Validator) Ready() error {
	switch {
	case closed(v.Baseline.Ready()):
		return nil
	case v.Informer != nil && !closed(v.Informer.Synced()):
		return errors.New("the cluster has not been read yet")
	}
	return errors.New("no baseline is published yet")
}

func closed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
