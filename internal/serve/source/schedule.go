package source

import (
	"bytes"
	"cmp"
	"context"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	// Keeps replicas, and sources on one server, from polling in step.
	jitter = 0.1
	// A failing source is polled at least this often, unless its refresh is longer.
	maxBackoff = 5 * time.Minute
	// Long enough for a file server's file to be written to its end.
	confirmAfter = 2 * time.Second
	// The least rest between two reviews.
	minRest = time.Second
	// A busy cluster changes all the time, so a review is followed by a rest this
	// many times as long. That keeps it to a twentieth of the time.
	restFactor = 20
)

func (s *source) start(ctx context.Context, running *sync.WaitGroup) {
	ctx, cancel := context.WithCancel(ctx)
	done := make(chan struct{})
	s.stop = func() {
		cancel()
		<-done
	}
	running.Go(func() {
		defer close(done)
		defer cancel()
		s.run(ctx)
	})
}

func (s *source) clusterChanged() { signal(s.changed) }

func signal(channel chan<- struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// polled is a finished fetch, with the fetcher as it left it.
type polled struct {
	fetched
	fetcher fetcher
	// entry is the source's entry in the Secret when the fetch began.
	entry []byte
}

func (s *source) run(ctx context.Context) {
	poll := time.NewTimer(0)
	defer poll.Stop()
	// A fetch runs apart, so that a server that hangs does not keep this replica
	// from taking what another has accepted.
	var fetching sync.WaitGroup
	defer fetching.Wait()
	answers := make(chan polled, 1)
	var review <-chan time.Time // nil unless one is due
	failures, rest := 0, minRest
	s.clusterChanged() // Restored policies have not been surveyed yet.
	for {
		changed := s.changed
		if review != nil {
			changed = nil
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
			review = time.After(rest)
			continue
		case <-review:
			review, rest = nil, s.review(ctx)
		case <-s.shared:
			s.follow(ctx)
		case <-poll.C:
			s.follow(ctx) // in case the watch is broken
			p := polled{fetcher: s.fetcher, entry: s.peers.entry}
			fetching.Go(func() {
				p.fetched = p.fetcher.fetch(ctx)
				answers <- p
			})
		case p := <-answers:
			// Content that was on its way may be older than what was accepted meanwhile.
			if p.err != nil || bytes.Equal(p.entry, s.peers.entry) {
				if p.err == nil {
					s.fetcher = p.fetcher
				}
				s.receive(ctx, p.fetched)
			}
			if failures++; s.fetchErr == nil {
				failures = 0
			}
			poll.Reset(wait.Jitter(max(s.untilNextPoll(failures), p.retryAfter), jitter))
			if s.judgeable() && s.state == StatePending {
				s.publish()
				s.judge(ctx)
			}
		}
		s.publish()
		if review == nil && (s.judgeable() && s.state == StatePending || s.peers.err != nil) {
			// Undecided or not stored: that may pass without any change.
			review = time.After(rest)
		}
	}
}

func (s *source) untilNextPoll(failures int) time.Duration {
	refresh := cmp.Or(s.spec.Refresh, s.Refresh)
	if s.unconfirmed && failures == 0 {
		return min(refresh/2, confirmAfter)
	}
	return backoff(refresh, failures)
}

// review redoes what depends on the cluster, and returns how long to rest.
func (s *source) review(ctx context.Context) time.Duration {
	started := time.Now()
	if s.peers.err != nil {
		s.follow(ctx)
	}
	s.survey(ctx)
	if s.judgeable() {
		s.judge(ctx)
	}
	return min(max(minRest, restFactor*time.Since(started)), maxBackoff)
}

// backoff doubles the wait for each failure after the first.
func backoff(refresh time.Duration, failures int) time.Duration {
	delay := refresh
	for ; failures > 1 && delay < maxBackoff; failures-- {
		delay = min(2*delay, maxBackoff)
	}
	return delay
}
