package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/preroll-dev/preroll/internal/kubeapi"
	"github.com/preroll-dev/preroll/internal/parallel"
	"github.com/preroll-dev/preroll/stores"
)

// readsAtOnce covers most kinds of a namespace in one round trip.
const readsAtOnce = 16

// list is one request: a kind in a namespace, or everywhere. For Namespaces it
// is the one of that name, which needs no cluster-wide right.
type list struct {
	kind      *stores.Kind
	namespace string
}

// reader gathers a cluster's state in rounds: want, read, follow the links.
type reader struct {
	client   *kubeapi.Client
	catalog  *stores.Catalog
	store    *stores.Store
	served   []*stores.Kind
	versions map[*stores.Kind]string

	// namespaces holds those in which every kind is wanted.
	namespaces map[string]bool
	wanted     map[list]bool

	mu sync.Mutex
	// forbidden has an entry for every list that was asked for.
	forbidden map[list]bool
	documents map[stores.Key][]byte // nil unless they are to be kept
}

func newReader(client *kubeapi.Client, catalog *stores.Catalog) *reader {
	return &reader{
		client: client, catalog: catalog, store: stores.NewStore(), versions: map[*stores.Kind]string{},
		namespaces: map[string]bool{}, wanted: map[list]bool{}, forbidden: map[list]bool{},
	}
}

func (r *reader) discover(ctx context.Context) error {
	kinds := slices.DeleteFunc(r.catalog.Kinds(), func(kind *stores.Kind) bool { return kind.Resource == "" })
	versions := make([]string, len(kinds))
	err := parallel.Limited(ctx, len(kinds), readsAtOnce, func(i int) (err error) {
		resource := schema.GroupResource{Group: kinds[i].Group, Resource: kinds[i].Resource}
		if versions[i], err = r.client.ServedVersion(ctx, resource, kinds[i].Versions); err != nil {
			return fmt.Errorf("asking the cluster whether it has %s: %w", resource, err)
		}
		return nil
	})
	for i, kind := range kinds {
		if versions[i] != "" {
			r.served, r.versions[kind] = append(r.served, kind), versions[i]
		}
	}
	return err
}

func (r *reader) wantsMore() bool { return len(r.wanted) > 0 }

// read fetches what is wanted. Lists across the cluster go first, since each
// that is allowed spares those of single namespaces.
func (r *reader) read(ctx context.Context) error {
	for _, wide := range [...]bool{true, false} {
		lists := slices.DeleteFunc(slices.Collect(maps.Keys(r.wanted)), func(l list) bool {
			return (l.namespace == everywhere) != wide
		})
		if err := parallel.Limited(ctx, len(lists), readsAtOnce, func(i int) error { return r.fetch(ctx, lists[i]) }); err != nil {
			return err
		}
	}
	clear(r.wanted)
	r.store.Update(func(tx *stores.Txn) {
		for scope, reason := range r.coverage() {
			tx.Cover(scope, reason)
		}
	})
	return nil
}

func (r *reader) fetch(ctx context.Context, l list) error {
	var err error
	r.mu.Lock()
	covered := r.wasRead(list{l.kind, everywhere})
	r.mu.Unlock()
	from := r.collection(l)
	switch {
	case covered:
	case l.namespace != everywhere && !validNamespace(l.namespace):
		// It cannot exist, and the object that names it has a finding of its own.
	case isNamespace(l.kind) && l.namespace != everywhere:
		var document []byte
		if document, err = r.client.Get(ctx, from, l.namespace); err == nil {
			r.keep(document)
		}
	default:
		_, err = r.client.List(ctx, from, r.keep)
	}
	if err != nil && !apierrors.IsForbidden(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("cannot read %s: %w", from, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.forbidden[l] = apierrors.IsForbidden(err)
	return nil
}

func (r *reader) wasRead(l list) bool {
	forbidden, asked := r.forbidden[l]
	return asked && !forbidden
}

func (r *reader) keep(document []byte) {
	o, err := r.catalog.Decode(document, stores.DecodeOptions{})
	if err != nil || o == nil {
		return // cannot happen: the collection has named its kind
	}
	r.store.Update(func(tx *stores.Txn) { tx.Put(o) })
	if r.documents != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.documents[o.Key] = document
	}
}

func (r *reader) collection(l list) kubeapi.Collection {
	return kubeapi.Collection{
		GroupVersionResource: schema.GroupVersionResource{Group: l.kind.Group, Version: r.versions[l.kind], Resource: l.kind.Resource},
		Kind:                 l.kind.Kind,
		Namespace:            l.kind.Key(l.namespace, "").Namespace,
		MetadataOnly:         l.kind.MetadataOnly,
	}
}

func validNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
