package stores

import (
	"context"
	"time"
)

const (
	// probeTimeout is generous: both probes are answered from memory.
	probeTimeout = 5 * time.Second
	// warmUp is how long after an outage a failure is still put down to it. An API
	// server turns watches away while it fills its caches.
	warmUp = 5 * time.Second
)

// triage tells a kind that fails from a cluster that does, until ctx ends. In an
// outage the last state serves better than none. A kind that fails while the API
// server is well may do so for days, so it becomes unknown, and the answers that
// do not need it are as good as ever.
func (i *Informer) triage(ctx context.Context) {
	ticker := time.NewTicker(staleAfter / 8)
	defer ticker.Stop()
	for unwell := time.Now(); ; {
		select {
		case <-ticker.C:
		case <-ctx.Done():
			return
		}
		var failing []*feed
		for _, f := range i.feeds {
			if f.failing() {
				failing = append(failing, f)
			}
		}
		if len(failing) == 0 {
			continue
		}
		if !i.serverIsWell(ctx) {
			unwell = time.Now()
			continue
		}
		for _, f := range failing {
			f.giveUpIfStillFailing(unwell)
		}
	}
}

func (i *Informer) serverIsWell(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	return i.client.Unready(ctx) == nil && i.client.Answers(ctx)
}

// failing reports whether a request has failed since changes last arrived.
func (f *feed) failing() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failingLocked()
}

func (f *feed) failingLocked() bool {
	return f.state != feedUnreadable && !f.failed.IsZero() && !f.currentLocked()
}

// giveUpIfStillFailing acts just before the kind would count as stale, and not on
// one whose watch has just opened again. unwell is when the API server last was so.
func (f *feed) giveUpIfStillFailing(unwell time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	earliest := unwell.Add(warmUp)
	if f.interrupted.Before(unwell) {
		// A restarted API server begins to fill a custom kind's cache only when it is
		// first asked for it, however late that is.
		if !f.firstRetry.After(unwell) {
			f.firstRetry = f.failed
			return
		}
		earliest = f.firstRetry.Add(warmUp)
	}
	if f.failingLocked() && f.resumed.IsZero() && f.failed.After(earliest) && time.Since(f.interrupted) > staleAfter*3/4 {
		if f.stopFollowing != nil {
			f.stopFollowing() // Its watch must not resume without a list.
		}
		f.becomeLocked(feedUnreadable, f.version, f.whyFailing(), nil)
	}
}

// whyFailing leaves the server's message to the log: it can name any object.
func (f *feed) whyFailing() string {
	return "the API server fails to list and watch " + f.collection("").String()
}
