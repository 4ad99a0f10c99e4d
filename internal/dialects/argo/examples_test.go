package argo_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

const examples = "../../../examples/argo"

func TestExamples(t *testing.T) {
	good := ruletest.Judge(t, ruletest.Example(t, examples, "good.yaml"))
	assert.True(t, good.Allowed)
	assert.Empty(t, good.Findings)

	broken := ruletest.Broken(ruletest.Judge(t, ruletest.Example(t, examples, "broken.yaml")))
	assert.ElementsMatch(t, []string{"service-missing", "pause-duration-invalid", "analysis-argument-missing"}, broken)
}

// BenchmarkDecision judges a decoded update with Services, a router and an analysis.
func BenchmarkDecision(b *testing.B) {
	ruletest.Benchmark(b, ruletest.Example(b, examples, "good.yaml"))
}
