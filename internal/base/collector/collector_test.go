package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStartNeverAimsAboveTheHeapThatItEndsWith(t *testing.T) {
	const objects, smallest, fixed = 1_000_000, 600, 100 << 20
	goal := func(read int64) int64 {
		live := fixed + read*smallest
		return live * int64(100+serverPace(uint64(live), objects-read)) / 100
	}
	for read := int64(0); read < objects; read += objects / 20 {
		assert.LessOrEqual(t, goal(read), goal(objects))
	}
	assert.Greater(t, serverPace(fixed, objects/2), uint64(4*serverPercent))
	assert.EqualValues(t, serverPercent, serverPace(fixed, 0))
}
