package fleet_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/proposal"
	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

// A fleet with findings, or without plans, would have the benchmarks time the wrong work.
func TestEveryRolloutIsValid(t *testing.T) {
	rules, err := engine.New(nil)
	require.NoError(t, err)
	parse := func(f fleet.Fleet) []manifest.Document {
		documents, err := manifest.Parse("fleet.yaml", []byte(f.YAML()))
		require.NoError(t, err)
		return documents
	}
	running := fleet.Fleet{Rollouts: 60, Revision: 3, Running: true, ReplicaSets: 3, Sharing: 30}
	realistic := fleet.Fleet{Rollouts: 60, Revision: 3, Running: true, ReplicaSets: 1, Realistic: true}
	clientSide := realistic
	clientSide.ClientSide = true
	for name, c := range map[string]struct {
		state, change fleet.Fleet
		want          plan.Trigger
	}{
		"created":     {fleet.Fleet{}, fleet.Fleet{Rollouts: 60, Revision: 1}, plan.TriggerInitial},
		"updated":     {running, fleet.Fleet{Rollouts: 60, Revision: 4, Sharing: 30}, plan.TriggerUpdate},
		"realistic":   {realistic, fleet.Fleet{Rollouts: 60, Revision: 4, Realistic: true}, plan.TriggerUpdate},
		"client-side": {clientSide, fleet.Fleet{Rollouts: 60, Revision: 4, Realistic: true}, plan.TriggerUpdate},
		"not changed": {running, fleet.Fleet{Rollouts: 60, Revision: 3, Sharing: 30}, plan.TriggerNone},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := proposal.Decode(t.Context(), rules.Catalog(), parse(c.state), stores.DecodeOptions{Strict: true})
			require.NoError(t, err)
			for _, o := range objects {
				require.Empty(t, o.Findings)
			}
			change, err := proposal.New(t.Context(), rules.Catalog(), parse(c.change), nil, "")
			require.NoError(t, err)
			service := proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: rules, BaseStoreProvider: stores.NewSnapshot(objects...)})
			verdict, err := change.Judge(t.Context(), service)
			require.NoError(t, err)
			assert.Empty(t, verdict.Findings)
			assert.Empty(t, verdict.NotChecked)
			require.Len(t, verdict.Plans, 60)
			for _, p := range verdict.Plans {
				assert.Equal(t, c.want, p.Trigger)
			}
		})
	}
}
