// Package events is preroll's typed in-process event bus, and the events that
// travel on it.
//
// Publishing never waits for a subscriber: each has a bounded buffer, and what
// does not fit is dropped and counted.
package events

import (
	"maps"
	"slices"
	"sync"
)

// Event is a value that can travel on the bus. This package's events arrive as
// values, even if they are published as pointers. Subscribers share what an event
// points to, so nobody may change that once it is published.
type Event interface {
	// EventType is a stable name, for a subscriber that takes every event.
	EventType() string
}

// receiver is a Subscription without its type parameter.
type receiver interface {
	// offer queues the event if it is of the subscribed type. It reports
	// whether the event was wanted and did not fit.
	offer(event Event, replay bool) (dropped bool)
	// drop accounts for an event that the subscriber will never receive.
	drop(Event)
}

// EventBus hands each event to every subscriber of its type.
type EventBus struct {
	mu        sync.Mutex
	started   bool
	backlog   []Event
	capacity  int
	receivers []receiver // Replaced, never edited, so Publish can range over it unlocked.
	dropped   map[string]uint64
}

// NewEventBus returns a bus that holds up to backlog events until Start.
func NewEventBus(backlog int) *EventBus {
	return &EventBus{capacity: backlog, dropped: map[string]uint64{}}
}

// Start delivers what was published so far, in order and whatever the size of
// a subscriber's buffer, so that parts can be built and subscribed in any
// order. Further calls do nothing.
func (b *EventBus) Start() {
	var refused []func()
	b.mu.Lock()
	for _, event := range b.backlog {
		for _, r := range b.receivers {
			if r.offer(event, true) {
				refused = append(refused, func() { r.drop(event) })
			}
		}
	}
	b.started, b.backlog = true, nil
	b.mu.Unlock()
	for _, drop := range refused {
		drop()
	}
}

// Publish offers the event to its subscribers and returns at once.
func (b *EventBus) Publish(event Event) {
	event = valueOf(event)
	b.mu.Lock()
	started, receivers := b.started, b.receivers
	held := !started && len(b.backlog) < b.capacity
	if held {
		b.backlog = append(b.backlog, event)
	}
	b.mu.Unlock()
	if held {
		return
	}
	for _, r := range receivers {
		if !started || r.offer(event, false) {
			r.drop(event)
		}
	}
}

// Dropped returns how many events each subscriber has missed, by its name.
func (b *EventBus) Dropped() map[string]uint64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	return maps.Clone(b.dropped)
}

func (b *EventBus) add(name string, r receiver) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.receivers = append(slices.Clone(b.receivers), r)
	b.dropped[name] += 0 // A counter that starts at zero shows its first rise.
}

func (b *EventBus) remove(r receiver) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.receivers = slices.DeleteFunc(slices.Clone(b.receivers), func(other receiver) bool { return other == r })
}

func (b *EventBus) countDrop(name string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.dropped[name]++
}
