package proposalvalidator

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/pkg/validation"
)

const (
	// ComponentName is the Component's name on the bus.
	ComponentName = "proposal-validator"
	// EventBufferSize is how many requests may wait. Any more are answered at
	// once, as undecided.
	EventBufferSize = 64

	// Two, so that one large request does not hold up all others, and background
	// work still leaves the cores to admissions most of the time.
	componentWorkers = 2
	// Many times what a policy over 10,000 Rollouts takes.
	backgroundTimeout = time.Minute
)

// Component judges the ProposalValidationRequestedEvents on a bus, and answers
// each with exactly one VerdictEvent.
type Component struct {
	service  *Service
	bus      *events.EventBus
	requests *events.Subscription[events.ProposalValidationRequestedEvent]

	// lifetime ends with Start's context. HandleEvent has none of its own.
	lifetime context.Context
	stop     context.CancelFunc
}

// New returns a Component that is subscribed already, so that no request
// published from now on is missed.
func New(bus *events.EventBus, config *ServiceConfig) *Component {
	c := &Component{service: NewService(config), bus: bus}
	c.lifetime, c.stop = context.WithCancel(context.Background())
	c.requests = events.Subscribe[events.ProposalValidationRequestedEvent](bus, ComponentName, EventBufferSize)
	c.requests.OnDrop(func(request events.ProposalValidationRequestedEvent) {
		err := errors.New("the validator is overloaded")
		if c.lifetime.Err() != nil {
			err = errors.New("the validator has stopped")
		}
		c.answer(request, nil, err, 0)
	})
	return c
}

// Start judges requests until ctx ends, which cancels those that are running.
// It returns nil once they are answered; later requests are undecided.
func (c *Component) Start(ctx context.Context) error {
	var workers sync.WaitGroup
	for range componentWorkers {
		workers.Go(func() {
			for request := range c.requests.Events(ctx) {
				c.HandleEvent(request)
			}
		})
	}
	<-ctx.Done()
	c.stop()
	workers.Wait()
	c.requests.Close()
	return nil
}

// HandleEvent judges one request on the caller's goroutine and publishes the
// verdict. It ignores other events.
func (c *Component) HandleEvent(event events.Event) {
	request, ok := event.(events.ProposalValidationRequestedEvent)
	if pointer, _ := event.(*events.ProposalValidationRequestedEvent); pointer != nil {
		request = *pointer
	} else if !ok {
		return
	}
	started := time.Now()
	verdict, err := c.judge(request)
	c.answer(request, verdict, err, time.Since(started))
}

func (c *Component) judge(request events.ProposalValidationRequestedEvent) (verdict *validation.Verdict, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			c.service.config.Logger.Error("panic in validation", "request", request.RequestID, "cause", cause, "stack", string(debug.Stack()))
			verdict, err = nil, fmt.Errorf("internal error: %v", cause)
		}
	}()
	ctx, cancel := context.WithTimeout(c.lifetime, backgroundTimeout)
	defer cancel()
	output, result := c.service.validateBackground(ctx, request.Overlays, request.HTTPContent)
	if result.Undecided() {
		return nil, result.Error
	}
	return NewVerdict(output, result), nil
}

func (c *Component) answer(request events.ProposalValidationRequestedEvent, verdict *validation.Verdict, err error, took time.Duration) {
	c.bus.Publish(events.VerdictEvent{
		RequestID: request.RequestID, Path: events.PathBackground, Source: request.Source,
		Allowed: verdict != nil && verdict.Allowed, Verdict: verdict, Err: err, Duration: took,
	})
}
