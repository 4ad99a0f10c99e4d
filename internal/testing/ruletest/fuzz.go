package ruletest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbudget"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// Edit is a fuzzer's change to the spec of a rollout named web. Its JSON may
// be broken; an OldSpec that is makes the edit a create.
type Edit struct {
	APIVersion, Kind      string
	OldSpec, Spec, Status []byte
}

// The budget of one edit is that of the longest plan, and then so much for each byte.
const (
	baseBudget    = 64 << 20
	budgetPerByte = 4000
)

// RequireSoundPlans judges the edit, and fails if that allocates more than its
// budget, or if a plan counts fewer than no pods or more than its peak.
func (e Edit) RequireSoundPlans(t *testing.T, p *pipeline.Pipeline, state *stores.Snapshot) {
	t.Helper()
	size := len(e.OldSpec) + len(e.Spec) + len(e.Status)
	testbudget.Require(t, baseBudget+budgetPerByte*size, func() { e.judge(t, p, state) })
}

func (e Edit) judge(t *testing.T, p *pipeline.Pipeline, state *stores.Snapshot) {
	t.Helper()
	old, o := e.decode(p, e.OldSpec, false), e.decode(p, e.Spec, true)
	if o == nil || old != nil && old.Key != o.Key {
		return
	}
	if old != nil {
		o.Kind.Merge(old, o) // which gives it the status, as in an apply
	}
	evaluation, err := p.Run(t.Context(), pipeline.Request{
		Before: state.With(map[stores.Key]*stores.Object{o.Key: old}), After: state.With(map[stores.Key]*stores.Object{o.Key: o}),
		Changes: []stores.ObjectChange{{Key: o.Key, Old: old, New: o}},
	})
	require.NoError(t, err)
	for _, outcome := range evaluation.Outcomes {
		if outcome.Plan == nil {
			continue
		}
		require.GreaterOrEqual(t, outcome.Plan.LowestPods, int64(0))
		for _, step := range outcome.Plan.Steps {
			require.GreaterOrEqual(t, min(step.StableReplicas, step.CanaryReplicas), int64(0))
			require.LessOrEqual(t, step.Pods(), outcome.Plan.PeakPods)
		}
	}
}

// decode returns nil for a document that cannot be read.
func (e Edit) decode(p *pipeline.Pipeline, spec []byte, strict bool) *stores.Object {
	document := fmt.Appendf(nil, `{"apiVersion":%q,"kind":%q,"metadata":{"name":"web"},"spec":%s,"status":%s}`, e.APIVersion, e.Kind, spec, e.Status)
	o, _ := p.Catalog().Decode(document, stores.DecodeOptions{Namespace: Namespace, Strict: strict})
	return o
}
