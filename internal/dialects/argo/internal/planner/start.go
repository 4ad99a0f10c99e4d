package planner

import (
	"reflect"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
)

// start is a machine that has yet to run, and what else the plan says of that moment.
type start struct {
	machine
	rescaled      bool // replicas differs from what it was
	retried       bool // the abort was lifted
	abortedBefore bool
	waited        int64 // seconds spent in the current pause
}

// firstDeploy is a Rollout that has never had a ReplicaSet; sets[0] is the one to be made.
func firstDeploy(s strategy) *start {
	from := &start{machine: machine{strategy: s, sets: make([]replicaSet, 1, 4)}}
	from.sets[0].sizedFor = s.replicas
	from.status = status{
		stable: noSet, current: noSet, stableService: noSet, canaryService: noSet, active: noSet, preview: noSet,
	}
	return from
}

// restingSize is the size of a healthy Rollout's only ReplicaSet.
func (s *strategy) restingSize() int64 { return s.atLeastMinPods(s.replicas) }

// healthy is a Rollout at rest with that many pods.
func healthy(s strategy, pods int64, sameTemplate bool) *start {
	from := firstDeploy(s)
	if sameTemplate {
		from.sets = from.sets[:0]
	}
	id := setID(len(from.sets))
	from.sets = append(from.sets, replicaSet{size: pods, ready: pods, sizedFor: s.replicas})
	from.stable, from.current, from.index = id, id, len(s.stages)
	if s.blueGreen != nil {
		from.active = id
	}
	if s.steered {
		from.traffic = split{known: true, stable: s.maxWeight, canarySet: id, stableSet: id}
	}
	return from
}

// start sets the machine up as the cluster is now, under the proposed strategy.
func (h *history) start(s strategy) *start {
	if h.old == nil {
		return firstDeploy(s)
	}
	var from *start
	if h.status == nil {
		before, _ := newStrategy(h.old, h.running, s.behaviour)
		from = healthy(s, before.restingSize(), h.templates.Same)
		from.sets[from.stable].sizedFor = before.replicas
		if s.blueGreen != nil && h.pinnedTo(s.blueGreen.ActiveService) == neither {
			from.active = noSet
		}
	} else {
		from = h.resume(s)
	}
	from.rescaled = s.replicas != h.running
	return from
}

// resume picks up where the status and the ReplicaSets say the controller is.
func (h *history) resume(s strategy) *start {
	from, status := firstDeploy(s), h.status
	ids := make(map[string]setID, 4)
	for i, r := range h.revisions {
		switch {
		case i == h.match:
			from.sets[0], ids[r.hash] = r.replicaSet, 0
		case r.size > 0 || r.hash == status.StableRS || r.hash == status.CurrentPodHash:
			ids[r.hash] = setID(len(from.sets))
			from.sets = append(from.sets, r.replicaSet)
		}
	}
	idOf := func(hash string) setID {
		if id, found := ids[hash]; found && hash != "" {
			return id
		}
		return noSet
	}

	from.stable, from.current = idOf(status.StableRS), idOf(status.CurrentPodHash)
	from.older, from.inWindow = h.olderThanStable(), h.inWindow()
	from.aborted = status.Abort && !from.promoted()
	from.retried = h.old.Status.Abort && !status.Abort
	from.abortedBefore = h.old.Status.Abort
	from.promoteFull = status.PromoteFull
	from.gateOpened = status.ControllerPause && len(status.PauseConditions) == 0
	if s.canary != nil {
		h.resumeCanary(from, idOf)
	} else {
		h.resumeBlueGreen(from, idOf)
	}
	return from
}

func (h *history) resumeCanary(from *start, idOf func(string) setID) {
	from.index = int(count(h.status.CurrentStepIndex, 0))
	// The end of a pause opens no other gate: an inconclusive analysis runs again.
	from.gateOpened = from.gateOpened && from.onStep() && kindOf(&from.canary.Steps[from.index]) == stepPause
	from.stepsChanged = h.stepsChanged()
	from.waited = h.secondsPaused(v1alpha1.PauseReasonCanaryPauseStep)
	if !from.routed {
		return
	}
	if from.canary.CanaryService != "" {
		from.canaryService = from.current
	}
	if weights := h.status.Canary.Weights; weights != nil && from.steered {
		from.traffic = split{
			known:  true,
			canary: min(count(&weights.Canary.Weight, 0), from.maxWeight), canarySet: idOf(weights.Canary.PodTemplateHash),
			stable: count(&weights.Stable.Weight, 0), stableSet: idOf(weights.Stable.PodTemplateHash),
		}
	}
}

func (h *history) resumeBlueGreen(from *start, idOf func(string) setID) {
	status := &h.status.BlueGreen
	switch h.pinnedTo(from.blueGreen.ActiveService) {
	case toStable:
		if from.active = idOf(status.ActiveSelector); from.active == noSet {
			from.active = from.stable
		}
	case toCurrent:
		from.active = from.current
	}
	if from.blueGreen.PreviewService != "" {
		from.preview = idOf(status.PreviewSelector)
	}
	from.previewDone = status.ScaleUpPreviewCheckPoint
	from.analysed = status.PrePromotionAnalysisRunStatus != nil &&
		status.PrePromotionAnalysisRunStatus.Status == v1alpha1.AnalysisPhaseSuccessful
	// The preview pauses only after its analysis, so a pause that ends before that was another.
	from.gateOpened = from.gateOpened && (from.analysed || from.blueGreen.PrePromotionAnalysis == nil)
	from.waited = h.secondsPaused(v1alpha1.PauseReasonBlueGreenPause)
}

// pin is the revision to which the controller has narrowed a Service's selector.
type pin uint8

const (
	neither pin = iota
	toStable
	toCurrent
)

// pinnedTo goes by the Service's role in the old spec. An active Service that is pinned
// to nothing gets no preview: the controller takes that for a first deploy.
func (h *history) pinnedTo(service string) pin {
	canary, blueGreen := h.old.Spec.Strategy.Canary, h.old.Spec.Strategy.BlueGreen
	switch {
	case h.status != nil && h.status.BlueGreen.ActiveSelector != "" && !h.caughtUp():
		return toStable // the old spec never took effect, so its names mean nothing
	case blueGreen != nil && service == blueGreen.ActiveService, canary != nil && service == canary.StableService:
		return toStable
	case blueGreen != nil && service == blueGreen.PreviewService, canary != nil && service == canary.CanaryService:
		return toCurrent
	}
	return neither
}

func (h *history) stepsChanged() bool {
	steps, before := h.ro.Spec.Strategy.Canary.Steps, h.old.Spec.Strategy.Canary
	if before != nil && h.caughtUp() && (len(h.edited) == 0 || reflect.DeepEqual(before.Steps, steps)) {
		return false
	}
	return stepsHash(steps) != h.status.CurrentStepHash
}

func (h *history) secondsPaused(reason v1alpha1.PauseReason) int64 {
	pause := h.pausedFor(reason)
	if pause == nil || pause.StartTime.IsZero() {
		return 0
	}
	return max(0, int64(h.now.Sub(pause.StartTime.Time).Seconds()))
}
