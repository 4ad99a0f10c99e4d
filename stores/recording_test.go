package stores_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/stores"
)

func TestARecordingHoldsOnlyWhereItsAnswersDo(t *testing.T) {
	objects := ruletest.Objects(t, ruletest.Pipeline(t), ruletest.Join(testmanifest.Service("live", "web"), testmanifest.Rollout{Canary: "stableService: live"}.YAML()))
	service, rollout := objects[0], objects[1]
	base := stores.NewSnapshot()
	with := func(o *stores.Object) *stores.Snapshot { return base.With(map[stores.Key]*stores.Object{o.Key: o}) }

	for name, c := range map[string]struct {
		read          func(*stores.Snapshot)
		same, differs *stores.Snapshot
	}{
		"an object": {func(s *stores.Snapshot) { s.Get(service.Key) }, with(rollout), with(service)},
		"its users": {func(s *stores.Snapshot) { s.Users(service.Key) }, with(service), with(rollout)},
		"a list":    {func(s *stores.Snapshot) { s.List(service.Key.GroupKind(), "shop") }, with(rollout), with(service)},
		"coverage":  {func(s *stores.Snapshot) { s.Knows(service.Key.GroupKind(), "shop") }, with(service), stores.NewStore().Snapshot()},
	} {
		view, recording := base.Record()
		c.read(view)
		assert.True(t, recording.HoldsIn(c.same), name)
		assert.False(t, recording.HoldsIn(c.differs), name)
	}
}
