package proposalvalidator_test

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/preroll-dev/preroll/internal/app/proposal"
	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// onBus is a Component that is subscribed and not yet started.
type onBus struct {
	t         *testing.T
	config    *proposalvalidator.ServiceConfig
	bus       *events.EventBus
	verdicts  *events.Subscription[events.VerdictEvent]
	component *proposalvalidator.Component
}

func newOnBus(t *testing.T, adjust func(*onBus)) *onBus {
	before := goleak.IgnoreCurrent()
	t.Cleanup(func() { goleak.VerifyNone(t, before) })
	p, err := engine.New(nil)
	require.NoError(t, err)
	b := &onBus{t: t, bus: events.NewEventBus(8), config: &proposalvalidator.ServiceConfig{Pipeline: p, BaseStoreProvider: stores.NewSnapshot()}}
	adjust(b)
	b.verdicts = events.Subscribe[events.VerdictEvent](b.bus, "test", 1000)
	b.component = proposalvalidator.New(b.bus, b.config)
	return b
}

func (b *onBus) start() (stop func()) {
	ctx, cancel := context.WithCancel(b.t.Context())
	var running sync.WaitGroup
	running.Go(func() { assert.NoError(b.t, b.component.Start(ctx)) })
	b.bus.Start()
	stop = func() { cancel(); running.Wait() }
	b.t.Cleanup(stop)
	return stop
}

func (b *onBus) read(manifests string) *proposal.Decoded {
	documents, err := manifest.Parse("change.yaml", []byte(manifests))
	require.NoError(b.t, err)
	change, err := proposal.New(b.t.Context(), b.config.Pipeline.Catalog(), documents, nil, "shop")
	require.NoError(b.t, err)
	return change
}

func (b *onBus) ask(id string, rollout testmanifest.Rollout) {
	b.bus.Publish(events.ProposalValidationRequestedEvent{RequestID: id, Source: "test", Overlays: b.read(rollout.YAML()).Overlays})
}

func (b *onBus) next() events.VerdictEvent {
	for verdict := range b.verdicts.Events(b.t.Context()) {
		return verdict
	}
	return events.VerdictEvent{}
}

func TestComponentAnswersARequestFromBeforeItsStart(t *testing.T) {
	b := newOnBus(t, func(*onBus) {})
	b.ask("early", testmanifest.Rollout{Name: "cart"})
	b.component.HandleEvent(otherEvent{})
	b.start()

	verdict := b.next()
	assert.Equal(t, "early", verdict.RequestID)
	assert.Equal(t, "test", verdict.Source)
	assert.Equal(t, events.PathBackground, verdict.Path)
	require.True(t, verdict.Allowed, verdict.Err)
	assert.Len(t, verdict.Verdict.Plans, 1)
}

type otherEvent struct{}

func (otherEvent) EventType() string { return "other" }

func TestComponentRefusesWhatEqualsAnInvalidBaseline(t *testing.T) {
	broken := testmanifest.Rollout{Name: "cart", Service: "missing"}
	b := newOnBus(t, func(b *onBus) { b.config.BaseStoreProvider = stores.NewSnapshot(b.read(broken.YAML()).Written...) })
	_, result := proposalvalidator.NewService(b.config).ValidateSync(t.Context(), b.read(broken.YAML()).Overlays)
	require.True(t, result.Valid, "the synchronous path excuses it")

	b.start()
	b.ask("same", broken)
	verdict := b.next()
	assert.False(t, verdict.Allowed)
	assert.Equal(t, "service-missing", verdict.Verdict.Findings[0].Rule)
}

func TestComponentAnswersAfterAPanic(t *testing.T) {
	b := newOnBus(t, func(b *onBus) {
		b.config.AcceptedStoreProvider = func() (stores.StoreProvider, bool) { panic("boom") }
	})
	b.start()
	for i := range 5 { // more than there are workers
		id := fmt.Sprint("panic-", i)
		b.ask(id, testmanifest.Rollout{Name: "cart"})
		verdict := b.next()
		assert.Equal(t, id, verdict.RequestID)
		assert.False(t, verdict.Allowed)
		assert.ErrorContains(t, verdict.Err, "boom")
	}
}

func TestComponentAnswersOnceWhenOverloadedOrStopped(t *testing.T) {
	const requests = 2 * proposalvalidator.EventBufferSize
	entered, release := make(chan struct{}, requests), make(chan struct{})
	b := newOnBus(t, func(b *onBus) {
		b.config.AcceptedStoreProvider = func() (stores.StoreProvider, bool) {
			entered <- struct{}{}
			<-release
			return stores.NewSnapshot(), true
		}
	})
	stop := b.start()
	for i := range requests {
		b.ask(fmt.Sprint(i), testmanifest.Rollout{Name: "cart"})
	}
	<-entered
	overloaded := b.next()
	assert.ErrorContains(t, overloaded.Err, "overloaded")
	close(release)
	stop()
	b.ask("late", testmanifest.Rollout{Name: "cart"})

	answers := map[string]int{overloaded.RequestID: 1}
	verdict := b.next()
	for ; verdict.RequestID != "late"; verdict = b.next() {
		answers[verdict.RequestID]++
	}
	assert.ErrorContains(t, verdict.Err, "stopped")
	for i := range requests {
		assert.Equal(t, 1, answers[fmt.Sprint(i)], "request %d", i)
	}
}

func TestStoppingTheComponentCancelsARunningValidation(t *testing.T) {
	entered, release := make(chan struct{}), make(chan struct{})
	var held atomic.Bool
	b := newOnBus(t, func(b *onBus) {
		b.config.AcceptedStoreProvider = func() (stores.StoreProvider, bool) {
			if !held.Swap(true) {
				close(entered)
				<-release
			}
			return stores.NewSnapshot(), true
		}
	})
	stop := b.start()
	b.ask("running", testmanifest.Rollout{Name: "cart"})
	<-entered
	go stop()
	for cancelled := false; !cancelled; cancelled = b.next().Err != nil {
		b.component.HandleEvent(events.ProposalValidationRequestedEvent{RequestID: "probe"})
	}
	close(release)

	verdict := b.next()
	assert.Equal(t, "running", verdict.RequestID)
	assert.ErrorIs(t, verdict.Err, context.Canceled)
}

func TestComponentAnswersARequestThatIsAPointer(t *testing.T) {
	b := newOnBus(t, func(*onBus) {})
	defer b.start()()
	overlays := b.read(testmanifest.Rollout{}.YAML()).Overlays
	b.bus.Publish(&events.ProposalValidationRequestedEvent{RequestID: "published", Overlays: overlays})
	assert.Equal(t, "published", b.next().RequestID)
	b.component.HandleEvent(&events.ProposalValidationRequestedEvent{RequestID: "handed", Overlays: overlays})
	assert.Equal(t, "handed", b.next().RequestID)
}
