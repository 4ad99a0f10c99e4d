package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/kubeapi"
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
	pool     stores.Pool
	served   []*stores.Kind
	versions map[*stores.Kind]string

	// namespaces holds those in which every kind is wanted.
	namespaces map[string]bool
	wanted     map[list]bool
	// forChange is true if what is read serves one change, and not whichever may come.
	forChange bool

	mu sync.Mutex
	// unread has an entry for every list that was asked for: why it could not be
	// read, or "" if it was.
	unread map[list]string
	// broken says why a kind is asked for no more: its discovery failed, or a list hung.
	broken map[*stores.Kind]string
	// documents is nil if none are kept.
	documents map[stores.Key][]byte
	// only, unless it is nil, has the keys whose documents are kept.
	only map[stores.Key]bool
}

func newReader(client *kubeapi.Client, catalog *stores.Catalog) *reader {
	return &reader{
		client: client, catalog: catalog, store: stores.NewStore(), versions: map[*stores.Kind]string{},
		namespaces: map[string]bool{}, wanted: map[list]bool{}, unread: map[list]string{}, broken: map[*stores.Kind]string{},
	}
}

func (r *reader) discover(ctx context.Context) error {
	kinds := slices.DeleteFunc(r.catalog.Kinds(), func(kind *stores.Kind) bool { return kind.Resource == "" })
	versions := make([]string, len(kinds))
	failures := make([]error, len(kinds))
	// One round, or a group that hangs would be waited for in each.
	err := parallel.Limited(ctx, len(kinds), len(kinds), func(i int) error {
		resource := schema.GroupResource{Group: kinds[i].Group, Resource: kinds[i].Resource}
		versions[i], failures[i] = r.client.ServedVersion(ctx, resource, kinds[i].Versions)
		if failures[i] != nil && !r.concernsOneKind(ctx, failures[i]) {
			return fmt.Errorf("asking the cluster whether it has %s: %w", resource, failures[i])
		}
		return nil
	})
	for i, kind := range kinds {
		if failures[i] != nil {
			r.broken[kind] = fmt.Sprintf("the cluster does not say whether it has %s: %s", r.collection(list{kind: kind}).GroupResource(), brief(failures[i]))
		}
		if versions[i] != "" || failures[i] != nil {
			r.served, r.versions[kind] = append(r.served, kind), versions[i]
		}
	}
	return err
}

// concernsOneKind tells a failure that leaves a kind unknown from one that ends
// the reading: the cluster is gone, or no longer accepts the credentials.
func (r *reader) concernsOneKind(ctx context.Context, failure error) bool {
	if ctx.Err() != nil || apierrors.IsUnauthorized(failure) {
		return false
	}
	if _, answered := errors.AsType[*apierrors.StatusError](failure); answered {
		return true
	}
	return r.client.Answers(ctx)
}

// brief leaves out the server's message, which can quote any object, since the
// reason goes into reports and snapshots.
func brief(failure error) string {
	status, answered := errors.AsType[*apierrors.StatusError](failure)
	switch {
	case answered && strings.Contains(status.ErrStatus.Message, "conversion webhook"):
		return "its conversion webhook fails"
	case answered:
		return fmt.Sprintf("the API server answers %d %s", status.ErrStatus.Code, http.StatusText(int(status.ErrStatus.Code)))
	case errors.Is(failure, kubeapi.ErrNoAnswer):
		return failure.Error()
	}
	return "the API server's answer cannot be read"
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
	covered, why := r.wasRead(list{l.kind, everywhere}), r.broken[l.kind]
	r.mu.Unlock()
	from := r.collection(l)
	switch {
	case covered, why != "":
	case l.namespace != everywhere && !validNamespace(l.namespace):
		// It cannot exist, and the object that names it has a finding of its own.
	case isNamespace(l.kind) && l.namespace != everywhere:
		var document []byte
		if document, err = r.client.Get(ctx, from, l.namespace); err == nil {
			r.keep(document)
		}
	default:
		_, err = r.client.List(ctx, from, func(document []byte) { r.keep(r.catalog.Trimmed(l.kind, document)) })
	}
	switch {
	case err == nil, apierrors.IsNotFound(err):
	case apierrors.IsForbidden(err) && isNamespace(l.kind):
		why = forbidden + "read namespaces"
	case apierrors.IsForbidden(err):
		why = forbidden + "list " + from.String()
	case r.concernsOneKind(ctx, err):
		why = "cannot list " + from.String() + ": " + brief(err)
	default:
		return fmt.Errorf("cannot read %s: %w", from, err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.unread[l] = why
	if errors.Is(err, kubeapi.ErrNoAnswer) {
		r.broken[l.kind] = why
	}
	return nil
}

func (r *reader) wasRead(l list) bool {
	why, asked := r.unread[l]
	return asked && why == ""
}

func (r *reader) keep(document []byte) {
	o, err := r.catalog.Decode(document, stores.DecodeOptions{Pool: &r.pool})
	if err != nil || o == nil {
		return // cannot happen: the collection has named its kind
	}
	r.store.Update(func(tx *stores.Txn) { tx.Put(o) })
	if r.documents != nil && (r.only == nil || r.only[o.Key]) {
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
		MetadataOnly:         r.catalog.ReadsMetadataOnly(l.kind),
	}
}

func validNamespace(name string) bool { return len(validation.IsDNS1123Label(name)) == 0 }
