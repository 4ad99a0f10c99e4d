package stores

import (
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/preroll-dev/preroll/internal/input/kubeapi"
)

// Progress counts the objects that an Informer has read, and those that its first lists
// have announced and not yet delivered.
type Progress struct{ Read, Unread atomic.Int64 }

// mirror writes what one reflector sees straight into the store, so that there
// is no second copy in an informer's cache.
type mirror struct {
	feed *feed
	from kubeapi.Collection
	// listed waits until the watch is open too. With the right to list but not to
	// watch, the kind would otherwise flap between known and unknown.
	listed  []*Object
	pending bool
	// unread is this mirror's part of Progress.Unread.
	unread atomic.Int64
	// connected is set once a watch has opened.
	connected atomic.Bool
	// ended silences the watch that a shutdown cuts, and the goroutines that outlive
	// the reflector by a moment.
	ended func() bool
}

func (m *mirror) Decode(document []byte) *Object {
	if m.feed.Progress != nil {
		m.feed.Progress.Read.Add(1)
	}
	return m.feed.decode(m.from, document)
}

// Expect leaves out a later list, which brings few objects that are not held already.
func (m *mirror) Expect(unread int64) {
	if m.feed.Progress != nil && (unread == 0 || !m.feed.status().Known) {
		m.feed.Progress.Unread.Add(unread - m.unread.Swap(unread))
	}
}

func (m *mirror) Replace(all []*Object) { m.listed, m.pending = all, true }

func (m *mirror) Put(o *Object) {
	m.feed.Store.Update(func(tx *Txn) {
		if !m.ended() { // The feed may have given the kind up, and emptied the store.
			tx.Put(o)
		}
	})
}

func (m *mirror) Delete(o *Object) { m.feed.Store.Update(func(tx *Txn) { tx.Delete(o.Key) }) }

func (m *mirror) Connected() {
	m.connected.Store(true)
	m.feed.mu.Lock()
	defer m.feed.mu.Unlock()
	switch {
	case m.ended():
	case m.pending:
		m.feed.becomeLocked(feedWatching, m.from.Version, "", m.listed)
		m.listed, m.pending = nil, false
	default:
		m.feed.resumeLocked()
	}
}

func (m *mirror) Interrupted(cause error) {
	switch {
	case m.ended():
	case apierrors.IsInternalError(cause) && !m.feed.status().Known:
		// There is no state to lose, so readiness need not wait for the triage.
		m.feed.interrupt(cause)
		m.feed.setState(feedUnreadable, m.from.Version, m.feed.whyFailing(), nil)
	default:
		m.feed.interrupt(cause)
	}
}
