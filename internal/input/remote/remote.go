// Package remote fetches charts and git repositories that a repository names,
// with the user's usual credentials, and keeps them on the disk by digest.
//
// The names are untrusted. A credential goes only to the host that it is for,
// and every fetch is bounded in size and time.
package remote

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/input/git"
)

const (
	// fetchTimeout bounds one chart or repository. Helm gives a download as long.
	fetchTimeout = 2 * time.Minute
	// maxFetches is how many run at once, which is about what a browser allows itself for a host.
	maxFetches = 8
)

var (
	// ErrNoFetch marks a source that is not in the cache, when fetching is off.
	ErrNoFetch = errors.New("it is not in the cache, and --no-fetch is set")
	// ErrUnavailable marks a source that cannot be had from here, though a sync
	// tool may well reach it.
	ErrUnavailable = errors.New("it cannot be fetched from here")
)

// Error says why a source cannot be had. Unless it wraps ErrNoFetch or
// ErrUnavailable, the name that was asked for is at fault.
type Error struct {
	// Source is the URL, without its user and query.
	Source     string
	Cause, Fix string
	kind       error
}

func (e *Error) Error() string { return fmt.Sprintf("%s: %s\n  fix: %s", e.Source, e.Cause, e.Fix) }

func (e *Error) Unwrap() error { return e.kind }

// NotFetched is the ErrNoFetch for a URL.
func NotFetched(address string) *Error {
	return &Error{Source: display(address), Cause: ErrNoFetch.Error(), Fix: "run once without --no-fetch", kind: ErrNoFetch}
}

func unavailable(source, cause, fix string) *Error {
	return &Error{Source: source, Cause: cause, Fix: fix, kind: ErrUnavailable}
}

// Options configure a Client.
type Options struct {
	// NoFetch answers from the cache alone, however old.
	NoFetch bool
	// CacheDir defaults to $PREROLL_CACHE_DIR, or else to preroll in the user's cache folder.
	CacheDir string
}

// Client fetches each source once, so that a branch or a range of versions means
// the same to all who ask. It is safe for concurrent use, and must be closed.
type Client struct {
	options Options
	// ctx outlives any one caller's, since others may wait for the same fetch.
	ctx     context.Context
	cancel  context.CancelFunc
	running sync.WaitGroup
	slots   chan struct{}

	cache       *cache
	credentials *credentials
	charts      shared[*Archive]
	indexes     shared[index]
	commits     shared[string]
	trees       shared[*git.Tree]

	mu     sync.Mutex
	opened []*git.Tree
}

// New returns a Client. It touches neither the disk nor the network until it is asked for a source.
func New(options Options) *Client {
	c := &Client{options: options, slots: make(chan struct{}, maxFetches), cache: &cache{wanted: options.CacheDir}, credentials: newCredentials()}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

// Close ends the fetches that still run, and closes the repositories.
func (c *Client) Close() {
	c.mu.Lock()
	c.cancel()
	c.mu.Unlock()
	c.running.Wait()
	for _, tree := range c.opened {
		tree.Close()
	}
	c.credentials.close()
	c.cache.close()
}

// shared holds the one result for each key.
type shared[T any] struct{ calls sync.Map }

type call[T any] struct {
	done  chan struct{}
	value T
	err   error
}

func (s *shared[T]) get(ctx context.Context, c *Client, key string, work func() (T, error)) (none T, err error) {
	stored, started := s.calls.LoadOrStore(key, &call[T]{done: make(chan struct{})})
	result := stored.(*call[T])
	if !started {
		c.start(func() {
			defer close(result.done)
			result.value, result.err = parallel.Await(context.Background(), work) // It turns a panic into an error.
		})
	}
	select {
	case <-result.done:
		return result.value, result.err
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case <-c.ctx.Done():
		return none, c.ctx.Err()
	}
}

func (c *Client) start(work func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ctx.Err() == nil {
		c.running.Go(work)
	}
}

// online runs work that uses the network, in its turn and within the time limit.
func (c *Client) online(source string, work func(context.Context) error) error {
	if c.options.NoFetch {
		return NotFetched(source)
	}
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
	ctx, cancel := context.WithTimeout(c.ctx, fetchTimeout)
	defer cancel()
	err := work(ctx)
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return unavailable(source, fmt.Sprintf("fetching it takes longer than the limit of %v", fetchTimeout), "try again, or keep a copy in the repository")
	}
	return err
}

// display returns a URL without the parts that hold credentials.
func display(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.Host != "" && !strings.Contains(parsed.Path, "@") {
		return parsed.Scheme + "://" + parsed.Host + strings.TrimSuffix(parsed.EscapedPath(), "/")
	}
	if scpLike.MatchString(address) {
		return address
	}
	return redact.URL(address)
}
