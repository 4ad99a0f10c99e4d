package planner

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/marks"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// What the controller notes on its ReplicaSets.
const (
	revisionAnnotation = "rollout.argoproj.io/revision"
	sizedForAnnotation = "rollout.argoproj.io/desired-replicas"
)

// revision is one of the Rollout's ReplicaSets as the cluster has it.
type revision struct {
	replicaSet
	hash     string
	template string // see workload.TemplateDigest
	number   int
	created  time.Time
}

// history is what a change lands on.
type history struct {
	old, ro *v1alpha1.Rollout
	now     time.Time
	counts
	// status is nil if the controller has written none.
	status    *v1alpha1.RolloutStatus
	templates podspec.Comparison
	edited    []plan.Edit // outside the template
	revisions []revision  // newest first
	guessed   bool        // revisions come from the status, as no ReplicaSet was seen
	match     int         // the revision with the proposed template, or -1
}

func newHistory(old, ro *v1alpha1.Rollout, change *pipeline.Change) *history {
	h := &history{old: old, ro: ro, now: change.Now, counts: countsOf(old, ro, change), match: -1}
	if old == nil {
		return h
	}
	h.templates = podspec.Compare("spec.template", &old.Spec.Template, &ro.Spec.Template)
	h.edited = editedSettings(old, ro)
	switch {
	case !hasStatus(old):
		return h
	case hasStatus(ro):
		h.status = &ro.Status // it differs from the old one in an abort or a retry
	default:
		h.status = &old.Status
	}
	h.readReplicaSets(change)
	if h.find(h.status.StableRS) < 0 && h.find(h.status.CurrentPodHash) < 0 {
		h.guessRevisions()
	}
	h.match = h.matchTemplate()
	return h
}

func hasStatus(ro *v1alpha1.Rollout) bool {
	return ro.Status.CurrentPodHash != "" || ro.Status.StableRS != "" || len(ro.Status.Conditions) > 0
}

func (h *history) readReplicaSets(change *pipeline.Change) {
	sets := workload.ReplicaSetsOf(change.After, change.Old.Key)
	h.revisions = make([]revision, 0, len(sets))
	for _, o := range sets {
		rs, owner := stores.ValueOf[workload.ReplicaSet](o), string(o.Owner.UID)
		if rs == nil || owner != "" && change.Old.UID != "" && owner != change.Old.UID {
			continue // left by an earlier Rollout of the same name
		}
		r := revision{hash: workload.RevisionOf(o, marks.HashLabel), template: rs.Template, created: o.Created}
		r.size = count(&rs.Replicas, 0)
		r.ready = min(r.size, count(&rs.Available, 0))
		r.number, _ = strconv.Atoi(o.Annotations[revisionAnnotation]) // without one it counts as oldest
		r.sizedFor = h.replicas
		if sizedFor, err := strconv.ParseInt(o.Annotations[sizedForAnnotation], 10, 32); err == nil {
			r.sizedFor = sizedFor
		}
		// A ReplicaSet that still has pods is still waiting, whatever our clock says.
		if o.Annotations[v1alpha1.DefaultReplicaSetScaleDownDeadlineAnnotationKey] != "" {
			r.delay = delayRunning
			if r.size == 0 {
				r.delay = delayOver
			}
		}
		h.revisions = append(h.revisions, r)
	}
	slices.SortStableFunc(h.revisions, func(a, b revision) int {
		return cmp.Or(cmp.Compare(b.number, a.number), b.created.Compare(a.created))
	})
}

// guessRevisions stands in for the current and stable ReplicaSets with the status's counts.
func (h *history) guessRevisions() {
	h.guessed, h.revisions = true, nil
	replicas, status := h.running, h.status
	add := func(hash string, size int64) {
		if hash != "" {
			h.revisions = append(h.revisions, revision{hash: hash, replicaSet: replicaSet{size: size, ready: size, sizedFor: replicas}})
		}
	}
	if status.CurrentPodHash == status.StableRS {
		add(status.StableRS, replicas)
		return
	}
	updated := count(&status.UpdatedReplicas, 0)
	add(status.CurrentPodHash, updated)
	add(status.StableRS, min(replicas, max(0, int64(status.Replicas)-updated)))
}

func (h *history) find(hash string) int {
	return slices.IndexFunc(h.revisions, func(r revision) bool { return hash != "" && r.hash == hash })
}

// matchTemplate finds the ReplicaSet that the controller takes for the proposed
// template: by its hash, or else by what is in it.
func (h *history) matchTemplate() int {
	current := h.find(h.status.CurrentPodHash)
	if h.templates.Same && h.caughtUp() || len(h.revisions) == 0 {
		return current
	}
	for _, hash := range templateHashes(&h.ro.Spec.Template, h.status.CollisionCount) {
		if i := h.find(hash); i >= 0 {
			return i
		}
	}
	if !h.guessed && !h.prefersAntiAffinity() {
		template := marks.TemplateDigest(&h.ro.Spec.Template, nil)
		for i, r := range slices.Backward(h.revisions) {
			if r.template == template {
				return i
			}
		}
	}
	if h.templates.Same && h.guessed && !h.refused() {
		return current
	}
	return -1
}

// prefersAntiAffinity reports whether only the hash can match a ReplicaSet. The controller
// injects its rule into one that matches by content, and then cannot take a preferred rule
// off again without a trace, so it makes a new revision.
func (h *history) prefersAntiAffinity() bool {
	var anti *v1alpha1.AntiAffinity
	if strategy := &h.ro.Spec.Strategy; strategy.BlueGreen != nil {
		anti = strategy.BlueGreen.AntiAffinity
	} else if strategy.Canary != nil {
		anti = strategy.Canary.AntiAffinity
	}
	return !h.templates.Same && anti != nil && anti.PreferredDuringSchedulingIgnoredDuringExecution != nil
}

// caughtUp reports whether the status describes the old spec. It describes an earlier
// one if the controller refused that spec, or has yet to see it.
func (h *history) caughtUp() bool {
	observed, err := strconv.ParseInt(h.status.ObservedGeneration, 10, 64)
	return !h.refused() && (err != nil || observed >= h.old.Generation)
}

func (h *history) refused() bool {
	return slices.ContainsFunc(h.status.Conditions, func(c v1alpha1.RolloutCondition) bool { return c.Type == v1alpha1.InvalidSpec })
}

// olderThanStable reports whether the proposed template is one from before stable.
func (h *history) olderThanStable() bool {
	stable := h.find(h.status.StableRS)
	return h.match >= 0 && stable >= 0 && h.revisions[h.match].created.Before(h.revisions[stable].created)
}

// inWindow reports whether the proposed template is one from before stable, with fewer
// revisions between the two than rollbackWindow allows.
func (h *history) inWindow() bool {
	window := h.ro.Spec.RollbackWindow
	if window == nil || !h.olderThanStable() {
		return false
	}
	from, to := h.revisions[h.match].created, h.revisions[h.find(h.status.StableRS)].created
	between := 0
	for _, r := range h.revisions {
		if r.created.After(from) && r.created.Before(to) {
			between++
		}
	}
	return between < int(window.Revisions)
}

// blindToEarlierRevisions reports whether ReplicaSets that were not seen could turn
// this update into a rollback.
func (h *history) blindToEarlierRevisions() bool {
	if h.old == nil || h.templates.Same || h.match >= 0 {
		return false
	}
	return h.guessed && (h.ro.Spec.RollbackWindow != nil || h.ro.Spec.Strategy.BlueGreen != nil)
}

// pausedFor returns the pause condition with that reason, if the status has it.
func (h *history) pausedFor(reason v1alpha1.PauseReason) *v1alpha1.PauseCondition {
	if h.status == nil {
		return nil
	}
	for i := range h.status.PauseConditions {
		if h.status.PauseConditions[i].Reason == reason {
			return &h.status.PauseConditions[i]
		}
	}
	return nil
}
