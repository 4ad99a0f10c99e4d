package stores

import (
	"log/slog"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestOneLateFailureAfterAnOutageDropsNoKind(t *testing.T) {
	unwell := time.Now().Add(-time.Minute)
	f := &feed{
		InformerConfig: &InformerConfig{Store: NewStore()}, kind: &Kind{Kind: "Thing", Resource: "things"},
		log: slog.New(slog.DiscardHandler), state: feedWatching, interrupted: unwell.Add(-time.Minute),
	}
	stateAfterFailureAt := func(sinceOutage time.Duration) feedState {
		f.failed = unwell.Add(sinceOutage)
		f.giveUpIfStillFailing(unwell)
		f.giveUpIfStillFailing(unwell)
		return f.state
	}
	assert.Equal(t, feedWatching, stateAfterFailureAt(2*warmUp))
	assert.Equal(t, feedWatching, stateAfterFailureAt(2*warmUp+time.Second))
	assert.Equal(t, feedUnreadable, stateAfterFailureAt(4*warmUp))
}
