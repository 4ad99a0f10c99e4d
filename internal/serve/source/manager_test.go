package source

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func policyNamed(name string) string {
	return "---\n{apiVersion: preroll.dev/v1, kind: Policy, metadata: {name: " + name +
		"}, spec: {rules: [{name: r, expression: 'true', message: m}]}}\n"
}

// rig is a Manager with one source, whose requests the test answers.
type rig struct {
	*Manager
	t        *testing.T
	spec     config.Source
	body     atomic.Value
	requests *events.Subscription[events.ProposalValidationRequestedEvent]
}

func newRig(t *testing.T, body string) *rig {
	r := &rig{t: t}
	r.body.Store(body)
	var err error
	r.spec, err = config.ParseSource("team=" + serve(t, func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, r.body.Load().(string))
	}))
	require.NoError(t, err)
	p, err := pipeline.New(pipeline.Config{Checks: []pipeline.Check{policy.Check{}}})
	require.NoError(t, err)
	bus := events.NewEventBus(0)
	r.requests = events.Subscribe[events.ProposalValidationRequestedEvent](bus, "test", 8)
	r.Manager, err = NewManager(t.Context(), Config{
		Pipeline: p, Store: stores.NewStore(), Bus: bus, DataDir: t.TempDir(), Refresh: 10 * time.Millisecond, Logger: slog.New(slog.DiscardHandler),
	}, []config.Source{r.spec})
	require.NoError(t, err)
	bus.Start()
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(t, r.Run(t.Context())) })
	t.Cleanup(running.Wait)
	return r
}

func (r *rig) nextRequest() events.ProposalValidationRequestedEvent {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	defer cancel()
	for request := range r.requests.Events(ctx) {
		return request
	}
	r.t.Fatal("no request came")
	return events.ProposalValidationRequestedEvent{}
}

func (r *rig) answer(id string, path events.Path, allowed bool) {
	r.Bus.Publish(events.VerdictEvent{RequestID: id, Path: path, Allowed: allowed, Verdict: &validation.Verdict{Allowed: allowed}})
}

func (r *rig) reach(state State) *Status {
	r.t.Helper()
	require.Eventually(r.t, func() bool { return r.Statuses()[0].State == state }, time.Minute, time.Millisecond)
	return r.Statuses()[0]
}

func (r *rig) inForce() (names []string) {
	for _, o := range policy.Owned(r.Store.Snapshot(), "team") {
		if o.Key != policy.Missing("team")[0].Key {
			names = append(names, o.Key.Name)
		}
	}
	return names
}

func TestOnlyItsOwnVerdictPromotesARevision(t *testing.T) {
	r := newRig(t, policyNamed("first"))
	first := r.nextRequest()
	assert.Empty(t, r.inForce(), "a pending policy is not in force")
	r.answer(first.RequestID, events.PathBackground, true)
	r.reach(StateAccepted)

	r.body.Store(policyNamed("second"))
	second := r.nextRequest()
	assert.Empty(t, second.Overlays, "policies travel apart from manifests")
	assert.Equal(t, "second", second.HTTPContent.Modifications[0].Key.Name)
	assert.Equal(t, "first", second.HTTPContent.Deletions[0].Name)
	r.answer(first.RequestID, events.PathBackground, true)
	r.answer(second.RequestID, events.PathProposal, true)
	r.answer(second.RequestID, events.PathBackground, false)
	assert.Equal(t, policyNamed("first"), string(r.reach(StateRejected).Accepted.Content.Body))
	assert.Equal(t, []string{"first"}, r.inForce())

	r.ClusterChanged()
	r.answer(r.nextRequest().RequestID, events.PathBackground, true)
	r.reach(StateAccepted)
	assert.Equal(t, []string{"second"}, r.inForce())
}

func TestUndecidedOrUnstoredContentStaysPendingAndIsRetried(t *testing.T) {
	r := newRig(t, policyNamed("first"))
	r.Bus.Publish(events.VerdictEvent{RequestID: r.nextRequest().RequestID, Path: events.PathBackground, Err: io.ErrUnexpectedEOF})
	retry := r.nextRequest()
	assert.Equal(t, "undecided: unexpected EOF", r.reach(StatePending).Error)

	require.NoError(t, os.Remove(string(r.dir)))
	r.answer(retry.RequestID, events.PathBackground, true)
	retry = r.nextRequest()
	assert.Contains(t, r.reach(StatePending).Error, "cannot be written to the data folder")
	assert.Empty(t, r.inForce())

	require.NoError(t, os.Mkdir(string(r.dir), 0o700))
	r.answer(retry.RequestID, events.PathBackground, true)
	assert.Empty(t, r.reach(StateAccepted).Error)
}

func TestAVerdictGetsThroughAFloodOfOthers(t *testing.T) {
	r := newRig(t, policyNamed("first"))
	request := r.nextRequest()
	r.verdicts.Close() // Every verdict now overflows.
	r.answer(request.RequestID, events.PathBackground, true)
	assert.NotNil(t, r.reach(StateAccepted).Accepted)
}

func TestReconfiguring(t *testing.T) {
	r := newRig(t, policyNamed("first"))
	r.answer(r.nextRequest().RequestID, events.PathBackground, true)
	r.reach(StateAccepted)

	moved := r.spec
	moved.URL = serve(t, http.NotFound)
	r.Configure([]config.Source{moved})
	assert.NotNil(t, r.reach(StateUnreachable).Accepted)
	assert.Equal(t, []string{"first"}, r.inForce())

	r.Configure(nil)
	require.Eventually(t, func() bool { return len(r.Statuses()) == 0 }, time.Minute, time.Millisecond)
	assert.Empty(t, r.inForce())
}

func TestBackoff(t *testing.T) {
	for failures, want := range map[int]time.Duration{0: time.Minute, 1: time.Minute, 2: 2 * time.Minute, 3: 4 * time.Minute, 1000: maxBackoff} {
		assert.Equal(t, want, backoff(time.Minute, failures))
	}
	assert.Equal(t, time.Hour, backoff(time.Hour, 5))
}

func TestAServerThatAsksForAWaitIsLeftAlone(t *testing.T) {
	r := newRig(t, policyNamed("first"))
	var limited, other atomic.Int64
	slow, fast := r.spec, r.spec
	slow.URL = serve(t, func(w http.ResponseWriter, _ *http.Request) {
		limited.Add(1)
		w.Header().Set("Retry-After", "3600")
		w.WriteHeader(http.StatusTooManyRequests)
	})
	fast.Name, fast.URL = "zippy", serve(t, func(http.ResponseWriter, *http.Request) { other.Add(limited.Load()) })
	r.Configure([]config.Source{slow, fast})
	require.Eventually(t, func() bool { return other.Load() >= 20 }, time.Minute, time.Millisecond)
	assert.EqualValues(t, 1, limited.Load())
}

func TestAPolicyThatDoesNotCompileIsRejectedWhateverTheVerdict(t *testing.T) {
	r := newRig(t, strings.Replace(policyNamed("first"), "'true'", "'plan.'", 1))
	r.answer(r.nextRequest().RequestID, events.PathBackground, true)
	assert.Contains(t, r.reach(StateRejected).Error, "does not compile")
	assert.ErrorContains(t, r.Ready(), "the policies of the source team may be missing: it is rejected")
}
