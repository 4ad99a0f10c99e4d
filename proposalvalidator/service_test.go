package proposalvalidator_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/proposalvalidator"
	"github.com/preroll-dev/preroll/stores"
)

type (
	rollout = testmanifest.Rollout
	change  = ruletest.Scenario
)

// rig is one synchronous decision whose providers a test can set.
type rig struct {
	t *testing.T
	proposalvalidator.ServiceConfig
	overlays map[string]*stores.StoreOverlay
}

func newRig(t *testing.T, c change) *rig {
	p := ruletest.Pipeline(t)
	return &rig{t, proposalvalidator.ServiceConfig{Pipeline: p, BaseStoreProvider: ruletest.State(t, p, c)}, ruletest.Decode(t, p, c).Overlays}
}

func (r *rig) cluster(documents ...string) *stores.Snapshot {
	return stores.NewSnapshot(ruletest.Objects(r.t, r.Pipeline, ruletest.Join(documents...))...)
}

func (r *rig) decide() (*pipeline.PipelineResult, *validation.ValidationResult) {
	return proposalvalidator.NewService(&r.ServiceConfig).ValidateSync(r.t.Context(), r.overlays)
}

func (r *rig) result() *validation.ValidationResult {
	_, result := r.decide()
	return result
}

func (r *rig) fresh(provider stores.StoreProvider) {
	r.FreshStoreProvider = func(context.Context) (stores.StoreProvider, error) { return provider, nil }
}

func (r *rig) withheld(documents ...string) {
	r.AdmissionStoreProvider = func(context.Context, stores.StoreProvider) (stores.StoreProvider, bool, error) {
		return r.cluster(documents...), true, nil
	}
}

func needsService() rollout { return rollout{Canary: "stableService: live"} }

func TestValidOutputIsAdmittedWithItsDifference(t *testing.T) {
	r := newRig(t, change{State: rollout{}.YAML(), Apply: rollout{}.Next().YAML()})
	const path = "shop/rollout.argoproj.io/web.json"
	r.CurrentFilesProvider = func() (map[string]string, error) { return map[string]string{path: "published"}, nil }
	output, result := r.decide()
	require.True(t, result.Valid)
	assert.Equal(t, []pipeline.FileDiff{{Path: path, Before: "published", After: output.Files[path]}}, output.Diff)
	assert.Contains(t, output.Files[path], `"specDigest"`)

	output, _ = newRig(t, change{State: rollout{}.YAML(), Apply: rollout{Metadata: "labels: {team: a}"}.YAML()}).decide()
	assert.Empty(t, output.Diff, "a label plays no part")
}

func TestARejectionCarriesPhaseAndError(t *testing.T) {
	output, result := newRig(t, change{Apply: needsService().YAML()}).decide()
	assert.False(t, result.Valid)
	assert.False(t, result.Undecided())
	assert.Equal(t, validation.PhaseValidate, result.Phase)
	assert.ErrorContains(t, result.Error, "Service shop/live does not exist")
	assert.Empty(t, output.Files)
}

func TestInvalidOutputEqualToTheBaselineIsAdmittedPerFile(t *testing.T) {
	broken := needsService().YAML()
	result := newRig(t, change{State: broken, Apply: broken}).result()
	require.True(t, result.Valid)
	require.Len(t, result.Warnings(), 1)
	assert.True(t, result.Warnings()[0].Preexisting)

	other := rollout{Name: "other", Canary: "stableService: ghost"}.YAML()
	result = newRig(t, change{State: broken, Apply: ruletest.Join(broken, other)}).result()
	require.Len(t, result.Errors(), 1)
	assert.Equal(t, "other", result.Errors()[0].Object.Name)

	result = newRig(t, change{State: broken, Apply: needsService().Next().YAML()}).result()
	require.False(t, result.Valid, "the output changed")
	assert.True(t, result.Errors()[0].Preexisting)
}

func TestAnOldErrorBlocksNoOperatorsMove(t *testing.T) {
	for name, edit := range map[string]func(*rollout){
		"pause":      func(r *rollout) { r.Spec = "paused: true" },
		"scale":      func(r *rollout) { r.Replicas = 9 },
		"restart":    func(r *rollout) { r.Spec = "restartAt: '2020-01-01T00:00:00Z'" },
		"finalizers": func(r *rollout) { r.Metadata = "finalizers: [example.com/hold]" },
	} {
		edited := needsService()
		edit(&edited)
		result := newRig(t, change{State: needsService().YAML(), Apply: edited.YAML()}).result()
		assert.True(t, result.Valid, name)
		assert.NotEmpty(t, result.Warnings(), name)
	}
}

func TestWaivers(t *testing.T) {
	for waiver, want := range map[string]string{
		"other, service-missing until 2999-01-31": "",
		"service-missing until 2020-01-31":        "ended on 2020-01-31",
		"service-missing":                         "until YYYY-MM-DD",
		"service-missing until tomorrow":          "no date",
		"other until 2999-01-31":                  "add the Service",
	} {
		waived := needsService()
		waived.Metadata = fmt.Sprintf("annotations: {preroll.dev/waive: %q}", waiver)
		result := newRig(t, change{Apply: waived.YAML()}).result()
		require.Equal(t, want == "", result.Valid, waiver)
		assert.Contains(t, result.Findings[0].Fix, want)
	}
}

func TestAWaivedMisfitDoesNotPassInSilence(t *testing.T) {
	misfit := rollout{Spec: "novelty: true"}
	assert.Empty(t, newRig(t, change{Apply: misfit.YAML()}).result().NotChecked, "the error says enough")

	misfit.Metadata = "annotations: {preroll.dev/waive: field-unknown until 2999-01-31}"
	result := newRig(t, change{Apply: misfit.YAML()}).result()
	require.True(t, result.Valid)
	assert.Contains(t, fmt.Sprint(result.NotChecked), "fields that cannot be read")
}

func TestChecksThatAWaivedErrorSkipsAreListed(t *testing.T) {
	waived := needsService()
	assert.Empty(t, newRig(t, change{Apply: waived.YAML()}).result().NotChecked, "the error says enough")

	waived.Metadata = "annotations: {preroll.dev/waive: service-missing until 2999-01-31}"
	result := newRig(t, change{Apply: waived.YAML()}).result()
	require.True(t, result.Valid)
	assert.Contains(t, fmt.Sprint(result.NotChecked), "quota, pods and traffic")
}

// counted is an API server that counts its reads, and may fail them.
type counted struct {
	stores.StoreProvider
	reads atomic.Int32
	err   error
}

func (c *counted) Fetch(ctx context.Context, key stores.Key) (*stores.Object, error) {
	c.reads.Add(1)
	o, _ := c.StoreProvider.Fetch(ctx, key)
	return o, c.err
}

func TestALaggingCacheDeniesNothing(t *testing.T) {
	r := newRig(t, change{Apply: needsService().YAML()})
	server := &counted{StoreProvider: r.cluster(testmanifest.Service("live", "web"))}
	r.fresh(server)
	published := 0
	r.CurrentFilesProvider = func() (map[string]string, error) { published++; return nil, nil }
	assert.True(t, r.result().Valid)
	assert.EqualValues(t, 1, server.reads.Load())
	assert.Equal(t, 1, published, "all attempts share the published files")

	server.err = errors.New("connection refused")
	result := r.result()
	assert.Equal(t, validation.PhaseValidate, result.Phase)
	assert.Contains(t, fmt.Sprint(result.NotChecked), "connection refused")

	r.fresh(r.cluster())
	assert.False(t, r.result().Valid, "it really is missing")
}

func TestFreshReadsAreBoundedAndOnlyForOthers(t *testing.T) {
	var many []string
	for i := range 70 {
		many = append(many, rollout{Name: fmt.Sprint("web", i), Canary: fmt.Sprint("stableService: live", i)}.YAML())
	}
	for reads, apply := range map[int32]string{50: ruletest.Join(many...), 0: rollout{Canary: "steps: [{setWeight: 200}]"}.YAML()} {
		r := newRig(t, change{Apply: apply})
		server := &counted{StoreProvider: r.cluster()}
		r.fresh(server)
		assert.False(t, r.result().Valid)
		assert.Equal(t, reads, server.reads.Load())
	}
}

func TestAnUpdateIsTriedWithRejectedRevisionsWithheld(t *testing.T) {
	old, good, bad := needsService().YAML(), testmanifest.Service("live", "web"), testmanifest.Service("live", "other")
	update := change{State: ruletest.Join(old, bad), Apply: needsService().Next().YAML()}

	r := newRig(t, update)
	require.False(t, r.result().Valid, "a CI caller gets the truth")
	r.withheld(old, good)
	result := r.result()
	require.True(t, result.Valid)
	require.Len(t, result.Warnings(), 1)
	assert.Equal(t, "revision-withheld", result.Warnings()[0].Rule)
	assert.Contains(t, result.Warnings()[0].Message, "Service shop/live")

	r.AdmissionStoreProvider = func(context.Context, stores.StoreProvider) (stores.StoreProvider, bool, error) {
		return nil, false, nil
	}
	assert.False(t, r.result().Valid, "no accepted revision was ever seen")
	r.withheld(old, testmanifest.Service("live", "third"))
	assert.False(t, r.result().Valid, "that output must be valid")

	r = newRig(t, change{State: bad, Apply: old})
	r.withheld(good)
	assert.False(t, r.result().Valid, "a create is no update")

	r = newRig(t, change{State: ruletest.Join(old, bad), Apply: testmanifest.Service("live", "third")})
	r.withheld(old, good)
	assert.False(t, r.result().Valid, "the subject's own revision is never withheld")
}

func TestWithholdingKeepsWhatWasReadAfresh(t *testing.T) {
	old, bad, preview := needsService().YAML(), testmanifest.Service("live", "other"), testmanifest.Service("next", "web")
	edited := rollout{Canary: "stableService: live, canaryService: next"}.YAML()
	admitted := func(cached, stored string) bool {
		r := newRig(t, change{State: ruletest.Join(old, bad, cached), Apply: edited})
		r.fresh(r.cluster(old, bad, stored))
		good := ruletest.Objects(t, r.Pipeline, testmanifest.Service("live", "web"))[0]
		r.AdmissionStoreProvider = func(_ context.Context, observed stores.StoreProvider) (stores.StoreProvider, bool, error) {
			return observed.Snapshot().With(map[stores.Key]*stores.Object{good.Key: good}), true, nil
		}
		return r.result().Valid
	}
	assert.True(t, admitted("", preview), "the cache lacks the new Service")
	assert.False(t, admitted("", ""))
}

func TestTheObservedStateIsWhatCounts(t *testing.T) {
	r := newRig(t, change{Apply: needsService().YAML()})
	r.ObservedStoreProvider = func(context.Context, stores.StoreProvider) (stores.StoreProvider, error) {
		return r.cluster(testmanifest.Service("live", "web")), nil
	}
	assert.True(t, r.result().Valid)
}

func TestAdmissionSubject(t *testing.T) {
	r := newRig(t, change{Apply: rollout{}.YAML()})
	service := proposalvalidator.NewService(&r.ServiceConfig)
	output, result := service.ValidateSyncWithAdmissionSubject(t.Context(), r.overlays, []string{"argoproj.io/v1alpha1/Rollout"}, "shop", "web")
	assert.True(t, result.Valid)
	assert.Len(t, output.Plans, 1)
	_, result = service.ValidateSyncWithAdmissionSubject(t.Context(), r.overlays, []string{"nonsense"}, "shop", "web")
	assert.True(t, result.Undecided())
}

func TestWhatCannotFinishIsUndecided(t *testing.T) {
	failure := errors.New("out of order")
	broken := needsService().YAML()
	for name, c := range map[string]struct {
		setup func(*rig, context.CancelFunc)
		want  error
	}{
		"cancelled before": {func(_ *rig, cancel context.CancelFunc) { cancel() }, context.Canceled},
		"cancelled midway": {func(r *rig, cancel context.CancelFunc) {
			r.CurrentFilesProvider = func() (map[string]string, error) { cancel(); return nil, nil }
		}, context.Canceled},
		"cancelled during a fresh read": {func(r *rig, cancel context.CancelFunc) {
			r.BaseStoreProvider = r.cluster()
			r.FreshStoreProvider = func(context.Context) (stores.StoreProvider, error) { cancel(); return nil, failure }
		}, context.Canceled},
		"no published files": {func(r *rig, _ context.CancelFunc) {
			r.CurrentFilesProvider = func() (map[string]string, error) { return nil, failure }
		}, failure},
		"no observed state": {func(r *rig, _ context.CancelFunc) {
			r.ObservedStoreProvider = func(context.Context, stores.StoreProvider) (stores.StoreProvider, error) { return nil, failure }
		}, failure},
	} {
		// Left alone, this change is admitted for being the same as the baseline.
		r := newRig(t, change{State: broken, Apply: broken})
		ctx, cancel := context.WithCancel(t.Context())
		c.setup(r, cancel)
		_, result := proposalvalidator.NewService(&r.ServiceConfig).ValidateSync(ctx, r.overlays)
		cancel()
		assert.True(t, result.Undecided(), name)
		assert.ErrorIs(t, result.Error, c.want, name)
	}

	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	r := newRig(t, change{Apply: rollout{}.YAML()})
	_, result := proposalvalidator.NewService(&r.ServiceConfig).ValidateSync(ctx, r.overlays)
	assert.ErrorIs(t, result.Error, context.DeadlineExceeded)
	_, result = proposalvalidator.NewService(nil).ValidateSync(t.Context(), nil)
	assert.ErrorContains(t, result.Error, "needs a Pipeline")
}
