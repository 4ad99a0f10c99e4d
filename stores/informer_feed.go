package stores

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/input/kubeapi"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// lookAgain is how soon a new CRD or a new right is noticed. Asking costs all
// the kinds together one small request, and needs no right to watch CRDs.
const lookAgain = 5 * time.Second

// catchUp is how long a resumed watch must last to count. The server accepts it
// before it sends what was missed, or says that the version has expired.
const catchUp = staleAfter / 2

type feedState int

const (
	feedStarting feedState = iota
	feedWatching
	feedNotServed
	feedUnreadable
)

// feed keeps one kind current in one namespace, or in all.
type feed struct {
	*InformerConfig
	client    *kubeapi.Client
	kind      *Kind
	namespace string
	pool      *Pool
	log       *slog.Logger
	settled   chan struct{} // closed when the state first leaves feedStarting

	mu          sync.Mutex
	state       feedState
	version     string
	interrupted time.Time // when changes last stopped arriving; zero after a list
	resumed     time.Time // when a watch opened since then, if it is still open
	failed      time.Time // the last error of this interruption that counts against the kind
	lastError   time.Time
	firstRetry  time.Time // the first failure after the API server's last outage
	complained  bool      // since the kind was last followed
	whyUnknown  string
	// stopFollowing ends the present round of follow.
	stopFollowing context.CancelFunc
}

func newFeed(i *Informer, kind *Kind, namespace string, pool *Pool) *feed {
	log := i.config.Logger.With("kind", kind.GroupKind().String())
	if namespace != "" {
		log = log.With("namespace", namespace)
	}
	return &feed{InformerConfig: &i.config, client: i.client, kind: kind, namespace: namespace, pool: pool, log: log, settled: make(chan struct{})}
}

func (f *feed) run(ctx context.Context) {
	for {
		if err := f.follow(ctx); err != nil && ctx.Err() == nil {
			f.interrupt(err)
		}
		// Feeds wake together, so that they share one look at the API groups.
		select {
		case <-time.After(time.Until(time.Now().Truncate(lookAgain).Add(lookAgain))):
		case <-ctx.Done():
			return
		}
	}
}

// follow watches the kind for as long as it is served and may be read.
//
// An API server that is starting forbids everything until it has read the roles,
// and lacks the CRDs for a while. So objects are given up only on the word of a
// server that was ready before it was asked.
func (f *feed) follow(ctx context.Context) error {
	var doubt error
	if status := f.status(); status.served && status.Known {
		doubt = f.client.Unready(ctx)
	}
	version, err := f.client.ServedVersion(ctx, f.collection("").GroupResource(), f.kind.Versions)
	if err != nil {
		return err
	}
	if version == "" {
		if doubt == nil {
			f.setState(feedNotServed, "", "", nil)
		}
		return doubt
	}
	from := f.collection(version)
	from.Protobuf = f.kind.DecodeProtobuf != nil
	following, end := context.WithCancel(ctx)
	f.mu.Lock()
	f.stopFollowing = end
	f.mu.Unlock()
	m := &mirror{feed: f, from: from, ended: func() bool { return following.Err() != nil }}
	err = kubeapi.Follow[*Object](following, f.client, from, m)
	givenUp := following.Err() != nil
	end()
	if givenUp {
		return nil //nolint:nilerr // The error only says that we ended the watch.
	}
	if apierrors.IsForbidden(err) && doubt == nil && !m.connected.Load() {
		f.setState(feedUnreadable, version, "preroll may not list and watch "+from.String(), nil)
		return nil
	}
	// If the right or the CRD is gone, or only this version of it, the next round will tell.
	return err
}

// setState moves to a state in which the store holds just objects. unknown is the
// reason why there may be others, if there is one.
func (f *feed) setState(state feedState, version, unknown string, objects []*Object) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.becomeLocked(state, version, unknown, objects)
}

func (f *feed) becomeLocked(state feedState, version, unknown string, objects []*Object) {
	was, wasUnknown := f.state, f.whyUnknown
	f.state, f.version, f.whyUnknown = state, version, unknown
	if state != feedUnreadable {
		f.resumeLocked()
	}
	f.interrupted, f.failed = time.Time{}, time.Time{}
	if state == was && unknown == wasUnknown && state != feedWatching {
		return
	}
	f.Store.Update(func(tx *Txn) {
		f.replace(tx, objects)
		if f.namespace != "" {
			tx.Cover(Scope{Kind: f.kind.GroupKind()}, f.whyLimited(state))
		}
		tx.Cover(Scope{Kind: f.kind.GroupKind(), Namespace: f.namespace}, unknown)
	})
	switch {
	case state == feedUnreadable:
		f.log.Warn("cannot read a kind, so what depends on it is not checked", "reason", unknown)
	case was != feedStarting && was != state:
		f.log.Info("a kind's availability changed", "served", state == feedWatching)
	}
	if was == feedStarting {
		close(f.settled)
	}
}

func (f *feed) whyLimited(state feedState) string {
	if state == feedNotServed {
		return ""
	}
	return "preroll watches only the namespaces in its configuration"
}

func (f *feed) replace(tx *Txn, objects []*Object) {
	gone := map[Key]bool{}
	for o := range f.Store.Snapshot().Scan(f.kind.GroupKind(), f.namespace) {
		gone[o.Key] = true
	}
	for _, o := range objects {
		delete(gone, o.Key)
		tx.Put(o)
	}
	for key := range gone {
		tx.Delete(key)
	}
}

// interrupt notes that changes have stopped arriving. The objects stay, unless
// the triage finds that the fault is this kind's alone.
func (f *feed) interrupt(cause error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.currentLocked() {
		f.interrupted, f.failed, f.lastError = time.Now(), time.Time{}, time.Time{}
	}
	f.resumed = time.Time{}
	if cause == nil || apierrors.IsResourceExpired(cause) {
		return
	}
	// One lost connection says nothing about a kind, so it counts only when the
	// next request fails too.
	f.failed, f.lastError = f.lastError, time.Now()
	if _, answered := errors.AsType[*apierrors.StatusError](cause); answered || errors.Is(cause, kubeapi.ErrNoAnswer) {
		f.failed = f.lastError
	}
	if !f.complained && !apierrors.IsNotFound(cause) {
		f.complained = true
		f.log.Warn("cannot watch a kind; trying again", "error", cause)
	}
}

func (f *feed) resumeLocked() {
	if f.complained {
		f.log.Info("in touch with the API server again")
	}
	f.resumed, f.complained = time.Now(), false
}

func (f *feed) currentLocked() bool {
	return f.interrupted.IsZero() || !f.resumed.IsZero() && time.Since(f.resumed) > catchUp
}

func (f *feed) status() KindStatus {
	f.mu.Lock()
	defer f.mu.Unlock()
	status := KindStatus{Kind: f.kind.GroupKind(), served: f.state != feedNotServed, Known: f.state == feedWatching || f.state == feedNotServed}
	if down := time.Since(f.interrupted); f.state == feedWatching && !f.currentLocked() && down > staleAfter {
		status.StaleFor = down
	}
	return status
}

// likelyVersions returns the version in use, or else all: the CRD may have been
// installed since the last look.
func (f *feed) likelyVersions() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.version == "" {
		return f.kind.Versions
	}
	return []string{f.version}
}

func (f *feed) collection(version string) kubeapi.Collection {
	return kubeapi.Collection{
		GroupVersionResource: schema.GroupVersionResource{Group: f.kind.Group, Version: version, Resource: f.kind.Resource},
		Kind:                 f.kind.Kind, Namespace: f.namespace, MetadataOnly: f.Catalog.ReadsMetadataOnly(f.kind),
	}
}

// decode returns the object that the store already has, if it is that revision,
// so that listing again doubles no memory and changes nothing.
func (f *feed) decode(from kubeapi.Collection, object []byte) (o *Object) {
	defer func() {
		if cause := recover(); cause != nil {
			o = f.unreadable(from.MetadataOf(object), cause)
		}
	}()
	options := DecodeOptions{Stored: f.Store.Snapshot(), Pool: f.pool}
	var err error
	if kubeapi.IsProtobuf(object) {
		o, err = f.Catalog.decodeProtobuf(f.kind, from.Version, object, options)
	} else {
		o, err = f.Catalog.Decode(f.Catalog.Trimmed(f.kind, object), options)
	}
	if err != nil {
		return f.unreadable(from.MetadataOf(object), err)
	}
	if held, _ := options.Stored.Get(o.Key); held != o {
		f.pool.pack(o)
	}
	return o
}

// unreadable stands in for an object that made its kind's decoder panic. One
// stored object must not keep every replica from starting.
func (f *feed) unreadable(metadata []byte, cause any) *Object {
	o, _ := f.Catalog.Decode(metadata, DecodeOptions{})
	f.log.Error("cannot decode an object", "object", o.Key.String(), "error", fmt.Sprint(cause))
	o.Findings = withObjectRef(o, []validation.Finding{decode.Finding(decode.FieldType, "spec",
		"preroll failed to read this object", "report this as a fault in preroll, with the line in its log")})
	return o
}
