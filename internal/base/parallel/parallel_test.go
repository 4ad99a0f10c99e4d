package parallel_test

import (
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/base/parallel"
)

func TestEveryPieceFollowsAPause(t *testing.T) {
	var pauses, pieces atomic.Int64
	ctx := parallel.Between(t.Context(), func() { pauses.Add(1) })
	require.NoError(t, parallel.Limited(ctx, 100, 4, func(int) error {
		assert.LessOrEqual(t, pieces.Add(1), pauses.Load())
		return nil
	}))
	assert.EqualValues(t, 100, pauses.Load())
}
