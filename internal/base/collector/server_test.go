package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStartAimsNoHigherThanTheHeapThatItEndsWith(t *testing.T) {
	const objects, fixedBytes = 1_000_000, 20 << 20
	for name, size := range map[string]struct{ first, rest int64 }{
		"alike": {1000, 1000}, "large ones first": {1400, 1000}, "small ones first": {500, 1500},
	} {
		goal := func(read int64) uint64 {
			first := min(read, objects/3)
			live := uint64(fixedBytes + first*size.first + (read-first)*size.rest)
			return live + startAllowance(live, read, objects-read)
		}
		for read := int64(0); read < objects; read += objects / 20 {
			assert.LessOrEqual(t, goal(read), goal(objects), "%s, after %d", name, read)
		}
	}
}

func TestGarbageMayUseTheRoomOfUnreadObjects(t *testing.T) {
	const live = 500 << 20
	assert.Equal(t, startAllowance(live, 1000, 0)+live, startAllowance(live, 1000, 1000))
}
