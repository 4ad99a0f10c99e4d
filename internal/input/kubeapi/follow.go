package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"time"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metainternal "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/klog/v2"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/parallel"
)

// Mirror is a copy of a collection that Follow keeps current. Its methods are
// called from several goroutines.
type Mirror[T any] interface {
	// Decode turns an object into what the mirror keeps of it.
	Decode(object []byte) T
	// Expect says how many objects a list has still to bring, and 0 once it has ended.
	Expect(unread int64)
	Replace(all []T)
	Put(T)
	Delete(T)
	// Connected says that changes are arriving.
	Connected()
	// Interrupted says that they no longer are. The cause is nil when the
	// server ended the watch, as it does every few minutes.
	Interrupted(cause error)
}

// Follow lists and watches a collection with client-go's reflector, the part
// of an informer that comes before its cache. It rides out restarts of the
// server and expired watches. It returns when ctx ends, or with the server's
// error when the collection is forbidden or not served.
func Follow[T any](ctx context.Context, c *Client, from Collection, mirror Mirror[T]) error {
	// The mirror hears of every failure, so client-go need not log them too.
	ctx, stop := context.WithCancelCause(klog.NewContext(ctx, klog.Logger{}))
	defer stop(nil)
	f := &follower[T]{client: c, from: from, mirror: mirror, stop: stop}
	cache.NewReflectorWithOptions(f, &arrival[T]{}, f, cache.ReflectorOptions{
		Name: from.Resource,
		// Verdicts are stale until we are back, so the ceiling is a sixth of client-go's.
		Backoff: &wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Jitter: 1, Steps: 6, Cap: 5 * time.Second},
	}).RunWithContext(ctx)
	return context.Cause(ctx)
}

// arrival carries a decoded value through the reflector, which reads only its
// resource version.
type arrival[T any] struct {
	metav1.PartialObjectMetadata
	value T
}

// follower is both the reflector's source and its store.
type follower[T any] struct {
	cache.ListerWatcher // unused: the reflector prefers the methods that take a context

	client *Client
	from   Collection
	mirror Mirror[T]
	stop   context.CancelCauseFunc
}

// IsWatchListSemanticsUnSupported makes the reflector list. A streamed list
// retries inside client-go without watching the context, and saves us nothing
// over decoding page by page.
func (*follower[T]) IsWatchListSemanticsUnSupported() bool { return true }

// ListWithContext ignores the reflector's wish for a cached answer, which
// might be older than what another API server already told us.
func (f *follower[T]) ListWithContext(ctx context.Context, _ metav1.ListOptions) (runtime.Object, error) {
	// All objects travel as one item, since a wrapper for each would outweigh many of them.
	all := &arrival[[]T]{}
	list := &metainternal.List{Items: []runtime.Object{all}}
	defer f.mirror.Expect(0)
	var err error
	list.ResourceVersion, err = f.client.list(ctx, f.from, f.mirror.Expect, func(object []byte) {
		parallel.Pause(ctx)
		all.value = append(all.value, f.mirror.Decode(object))
	})
	if err != nil {
		return nil, f.failed(err)
	}
	return list, nil
}

func (f *follower[T]) WatchWithContext(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	ctx, hangUp := unlessSilent(ctx, f.client.patience)
	// The reflector tries again by itself, and the mirror must hear of each refusal.
	stream, err := f.client.request(f.from, "PartialObjectMetadata").MaxRetries(0).
		Param("watch", "true").Param("allowWatchBookmarks", "true").
		Param("resourceVersion", options.ResourceVersion).
		Param("timeoutSeconds", strconv.FormatInt(*options.TimeoutSeconds, 10)).
		Stream(ctx)
	if err != nil {
		defer hangUp()
		return nil, f.failed(explain(ctx, err))
	}
	f.mirror.Connected()
	events := make(chan watch.Event)
	watcher := watch.NewProxyWatcher(events)
	go func() {
		defer close(events)
		defer hangUp()
		f.relay(stream, events, watcher.StopChan())
	}()
	go func() {
		select {
		case <-watcher.StopChan():
		case <-ctx.Done():
		}
		_ = stream.Close() // ends a blocked read
	}()
	return watcher, nil
}

// relay passes events on until the stream ends or the reflector stops reading.
func (f *follower[T]) relay(stream io.Reader, events chan<- watch.Event, stopped <-chan struct{}) {
	decoder := jsontext.NewDecoder(stream, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	for {
		event, err := f.next(decoder)
		if err != nil {
			if errors.Is(err, io.EOF) {
				err = nil
			}
			f.mirror.Interrupted(err)
			return
		}
		if event.Type == watch.Error {
			f.mirror.Interrupted(apierrors.FromObject(event.Object))
		}
		select {
		case events <- event:
		case <-stopped:
			return
		}
		if event.Type == watch.Error {
			return
		}
	}
}

func (f *follower[T]) next(decoder *jsontext.Decoder) (watch.Event, error) {
	var event struct {
		Type   watch.EventType `json:"type"`
		Object json.RawMessage `json:"object"`
	}
	if err := jsonv2.UnmarshalDecode(decoder, &event); err != nil {
		return watch.Event{}, err
	}
	if event.Type == watch.Error {
		status := &metav1.Status{}
		return watch.Event{Type: watch.Error, Object: status}, json.Unmarshal(event.Object, status)
	}
	var head struct {
		Metadata struct {
			ResourceVersion string `json:"resourceVersion"`
		} `json:"metadata"`
	}
	if err := decode.Unmarshal(event.Object, &head); err != nil {
		return watch.Event{}, fmt.Errorf("reading a watch event: %w", err)
	}
	object := &arrival[T]{}
	object.ResourceVersion = head.Metadata.ResourceVersion
	if event.Type != watch.Bookmark {
		object.value = f.mirror.Decode(f.from.document(event.Object))
	}
	return watch.Event{Type: event.Type, Object: object}, nil
}

func (f *follower[T]) failed(err error) error {
	if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
		f.stop(err)
	} else {
		f.mirror.Interrupted(err)
	}
	return err
}

func (f *follower[T]) Add(object any) error { return f.Update(object) }

func (f *follower[T]) Update(object any) error {
	f.mirror.Put(object.(*arrival[T]).value)
	return nil
}

func (f *follower[T]) Delete(object any) error {
	f.mirror.Delete(object.(*arrival[T]).value)
	return nil
}

func (f *follower[T]) Replace(objects []any, _ string) error {
	f.mirror.Replace(objects[0].(*arrival[[]T]).value)
	return nil
}

func (*follower[T]) Resync() error { return nil }
