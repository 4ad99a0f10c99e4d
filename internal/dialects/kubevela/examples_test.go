package kubevela_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

const examples = "../../../examples/kubevela"

func TestExamples(t *testing.T) {
	good := ruletest.Judge(t, ruletest.Example(t, examples, "good.yaml"))
	assert.Empty(t, good.Findings)
	require.Len(t, good.Plans, 1)
	assert.Equal(t, "update 8/2 5/5 0/10, 10 to 15", outline(good.Plans[0]))

	broken := ruletest.Judge(t, ruletest.Example(t, examples, "broken.yaml"))
	assert.False(t, broken.Allowed)
	assert.ElementsMatch(t, []string{"vela-batches-mismatch"}, ruletest.Broken(broken))
}

func BenchmarkDecision(b *testing.B) {
	ruletest.Benchmark(b, ruletest.Example(b, examples, "good.yaml"))
}
