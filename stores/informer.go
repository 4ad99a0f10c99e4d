package stores

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/input/kubeapi"
)

// staleAfter is far longer than the routine renewal of a watch takes, which
// must not show in verdicts.
const staleAfter = 2 * time.Second

// InformerConfig says what an Informer watches, and where it puts it.
type InformerConfig struct {
	Cluster *rest.Config
	Catalog *Catalog
	Store   *Store
	// Namespaces limits what is watched; the rest is unknown. Empty means all.
	Namespaces []string
	// Progress is optional, and is kept up to date.
	Progress *Progress
	// Logger is optional.
	Logger *slog.Logger
}

// Informer keeps a Store equal to a cluster, for every kind of a catalog. A kind
// that the cluster does not serve is absent and one that may not or cannot be watched
// is unknown; both are looked for again every few seconds.
type Informer struct {
	config InformerConfig
	client *kubeapi.Client
	feeds  []*feed
	synced chan struct{}
}

// KindStatus is how an Informer stands with one kind.
type KindStatus struct {
	Kind schema.GroupKind
	// served is false if the cluster does not have the kind.
	served bool
	// Known is false if some of its objects cannot be read, or are not read yet.
	Known bool
	// StaleFor is how long changes have not been arriving; 0 if they are.
	StaleFor time.Duration
}

// NewInformer returns an Informer. It does not contact the cluster.
func NewInformer(config InformerConfig) (*Informer, error) {
	if config.Cluster == nil || config.Catalog == nil || config.Store == nil {
		return nil, errors.New("InformerConfig needs a Cluster, a Catalog and a Store")
	}
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	config.Namespaces = slices.Compact(slices.Sorted(slices.Values(config.Namespaces)))
	client, err := kubeapi.New(config.Cluster)
	if err != nil {
		return nil, err
	}
	i := &Informer{config: config, client: client, synced: make(chan struct{})}
	for _, kind := range config.Catalog.kinds {
		switch pool := new(Pool); {
		case !config.Catalog.Watches(kind):
		case kind.Group == "" && kind.Resource == "secrets":
			return nil, errors.New("the catalog holds Secrets, which preroll never reads")
		case kind.ClusterScoped || len(config.Namespaces) == 0:
			i.feeds = append(i.feeds, newFeed(i, kind, "", pool))
		default:
			for _, namespace := range config.Namespaces {
				i.feeds = append(i.feeds, newFeed(i, kind, namespace, pool))
			}
		}
	}
	return i, nil
}

// Run feeds the store until ctx ends, and then returns nil. Call it once.
func (i *Informer) Run(ctx context.Context) error {
	i.config.Store.Update(func(tx *Txn) {
		tx.Know(Scope{}) // for the kinds that are not read from a cluster
		for _, kind := range i.config.Catalog.kinds {
			if kind.Resource != "" && !i.config.Catalog.Watches(kind) {
				tx.Cover(Scope{Kind: kind.GroupKind()}, "preroll watches that kind only with "+string(kind.OptIn)+": true in its configuration")
			}
		}
		for _, f := range i.feeds {
			tx.Cover(Scope{Kind: f.kind.GroupKind()}, "it has not been read yet")
		}
	})
	var group sync.WaitGroup
	defer group.Wait()
	for _, f := range i.feeds {
		group.Go(func() { f.run(ctx) })
	}
	group.Go(func() { i.triage(ctx) })
	for _, f := range i.feeds {
		select {
		case <-f.settled:
		case <-ctx.Done():
			return nil
		}
	}
	close(i.synced)

	ticker := time.NewTicker(staleAfter / 4)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if reason := i.whyStale(); reason != i.config.Store.Snapshot().Stale() {
				i.config.Store.Update(func(tx *Txn) { tx.setStale(reason) })
			}
		case <-ctx.Done():
			return nil
		}
	}
}

// Synced is closed once every kind has been read, or found absent or unknown.
func (i *Informer) Synced() <-chan struct{} { return i.synced }

// Status returns an entry for each kind that is read from the cluster.
func (i *Informer) Status() []KindStatus {
	var all []KindStatus
	for _, f := range i.feeds {
		status := f.status()
		if n := len(all) - 1; n >= 0 && all[n].Kind == status.Kind { // another namespace
			all[n].served = all[n].served || status.served
			all[n].Known = all[n].Known && status.Known
			all[n].StaleFor = max(all[n].StaleFor, status.StaleFor)
		} else {
			all = append(all, status)
		}
	}
	return all
}

func (i *Informer) whyStale() string {
	var kinds []string
	for _, status := range i.Status() {
		if status.StaleFor > 0 {
			kinds = append(kinds, status.Kind.Kind)
		}
	}
	const named = 3
	switch {
	case len(kinds) == 0:
		return ""
	case len(kinds) > named:
		return fmt.Sprintf("the watches on %s and %d more kinds are down", strings.Join(kinds[:named], ", "), len(kinds)-named)
	}
	return "the watch is down for " + strings.Join(kinds, ", ")
}

// Fresh is a FreshStoreProvider: its Fetch asks the API server, not the store.
func (i *Informer) Fresh(context.Context) (StoreProvider, error) { return fresh{i}, nil }

type fresh struct{ *Informer }

func (p fresh) Snapshot() *Snapshot { return p.config.Store.Snapshot() }

func (p fresh) Fetch(ctx context.Context, key Key) (*Object, error) {
	n := slices.IndexFunc(p.feeds, func(f *feed) bool {
		return f.kind.GroupKind() == key.GroupKind() && (f.namespace == "" || f.namespace == key.Namespace)
	})
	if n < 0 {
		return p.config.Store.Fetch(ctx, key)
	}
	if len(rest.IsValidPathSegmentName(key.Name))+len(rest.IsValidPathSegmentName(key.Namespace)) > 0 {
		return nil, nil // a reference can hold a name that no object can have
	}
	f := p.feeds[n]
	for _, version := range f.likelyVersions() {
		from := f.collection(version)
		from.Namespace = key.Namespace
		document, err := p.client.Get(ctx, from, key.Name)
		switch {
		case err == nil:
			return f.decode(from, document), nil
		case apierrors.IsForbidden(err) && !f.status().served:
			// Nobody grants rights on a kind that does not exist.
		case !apierrors.IsNotFound(err):
			return nil, fmt.Errorf("reading %s: %w", key, err)
		}
	}
	return nil, nil
}

// Document reads a watched object whole from the API server, in one API version. It
// returns nil if the object is absent, and false for a kind that is not watched whole.
func (i *Informer) Document(ctx context.Context, key Key, version string) (document []byte, watched bool, err error) {
	kind := i.config.Catalog.Kind(key.GroupKind())
	if kind == nil || kind.Resource == "" || kind.MetadataOnly || key.Group == "" && key.Kind == "ConfigMap" || !slices.Contains(kind.Versions, version) {
		return nil, false, nil
	}
	resource := schema.GroupVersionResource{Group: kind.Group, Version: version, Resource: kind.Resource}
	document, err = i.client.Get(ctx, kubeapi.Collection{GroupVersionResource: resource, Kind: kind.Kind, Namespace: key.Namespace}, key.Name)
	if apierrors.IsNotFound(err) {
		return nil, true, nil
	}
	return document, true, err
}
