package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStartNeverAimsAboveTheHeapThatItEndsWith(t *testing.T) {
	const objects, smallest, fixed = 1_000_000, 600, 200 << 20
	goal := func(read uint64) uint64 {
		live := fixed + read*smallest
		return live + serverAllowance(live, int64(objects-read))
	}
	for read := uint64(0); read < objects; read += objects / 20 {
		assert.LessOrEqual(t, goal(read), goal(objects))
	}
	assert.Greater(t, serverAllowance(fixed, objects/2), 4*serverAllowance(fixed, 0))
	assert.EqualValues(t, fixed*serverPercent/100, serverAllowance(fixed, 0))
}
