package collector

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAStartAimsAtTheHeapThatItEndsWith(t *testing.T) {
	const objects, size = 1_000_000, 1000
	goal := func(read int64) uint64 {
		live := uint64(read * size)
		return live + startAllowance(live, read, objects-read)
	}
	for read := int64(0); read < objects; read += objects / 20 {
		assert.LessOrEqual(t, goal(read), goal(objects))
	}
	assert.Equal(t, goal(objects), goal(objects/2))
	assert.EqualValues(t, objects*size*(100+startPercent)/100, goal(objects))
}
