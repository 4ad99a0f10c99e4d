package planner

import "github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

// stepKind is what a canary step waits for.
type stepKind uint8

// In the controller's order of precedence, for a step that sets several fields.
const (
	stepEmpty stepKind = iota
	stepPause
	stepScale
	stepWeight
	stepExperiment
	stepAnalysis
	stepHeaderRoute
	stepMirrorRoute
	stepPlugin
)

func kindOf(step *v1alpha1.CanaryStep) stepKind {
	switch {
	case step.Pause != nil:
		return stepPause
	case step.SetCanaryScale != nil:
		return stepScale
	case step.SetWeight != nil:
		return stepWeight
	case step.Experiment != nil:
		return stepExperiment
	case step.Analysis != nil:
		return stepAnalysis
	case step.SetHeaderRoute != nil:
		return stepHeaderRoute
	case step.SetMirrorRoute != nil:
		return stepMirrorRoute
	case step.Plugin != nil:
		return stepPlugin
	}
	return stepEmpty
}

func (m *machine) onStep() bool { return m.index < len(m.stages) }

func (m *machine) canaryPass() {
	if m.current != m.next || m.stepsChanged {
		m.startOver()
		if m.stable == m.next || m.inWindow && m.sets[m.next].size > 0 {
			m.index = len(m.stages)
		}
		return
	}

	// The pass decides on what it saw when it began, whatever it resizes meanwhile.
	arrived, next, recorded := m.podsAtStepSize(), m.sets[m.next], m.traffic
	m.pointServices()
	if m.steered && !m.shiftTraffic(arrived) {
		return
	}
	m.resizeCanary(recorded)
	if !m.staysOnStep {
		m.advance(arrived, next)
	}
}

// podsAtStepSize reports whether the pods are where the current step wants them.
func (m *machine) podsAtStepSize() bool {
	canary, stable := m.sizes(split{})
	if !m.enoughReady(m.sets[m.next], canary) || !m.dynamic && m.set(m.stable).size != stable {
		return false
	}
	if m.routed {
		return true
	}
	_, ready := m.leftovers() // without a router, any pod that is ready takes traffic
	return ready == 0
}

// sizes returns what the controller would now give the proposed and stable ReplicaSets.
func (m *machine) sizes(traffic split) (canary, stable int64) {
	if m.routed {
		return m.routedSizes(traffic)
	}
	return m.basicSizes()
}

// resizeCanary makes one move: stable, else the proposed ReplicaSet, else leftovers.
// Stable and leftovers follow the traffic as recorded before this pass, so they shrink
// one pass late.
func (m *machine) resizeCanary(recorded split) {
	if m.paused {
		return
	}
	m.cancelDelays()
	canary, stable := m.sizes(recorded)
	if m.updating() && m.resize(m.stable, stable) {
		return
	}
	if recorded != m.traffic {
		canary, _ = m.sizes(m.traffic)
	}
	if !m.resizeNext(canary) {
		m.drainLeftovers(recorded)
	}
}

func (m *machine) drainLeftovers(recorded split) {
	if size, _ := m.leftovers(); size == 0 {
		return
	}
	for i, rs := range m.sets {
		if m.leftover(setID(i)) && rs.ready < rs.size {
			m.resize(setID(i), rs.ready)
		}
	}
	_, ready := m.totals()
	spare, delayed := ready-m.floor, int64(0)
	for i, rs := range m.sets {
		id := setID(i)
		if spare <= 0 || rs.size == 0 || !m.leftover(id) || m.routed && m.inUse(id, recorded) {
			continue
		}
		var size int64
		if !m.routed {
			size = max(0, rs.size-spare)
		} else if !m.dynamic && (m.promoted() || rs.delay != noDelay) {
			size = m.retire(id, &delayed, rs.size)
		}
		if size != rs.size {
			m.resize(id, size)
			spare -= rs.size - size
		}
	}
}

// advance promotes the update, or moves it to its next step.
func (m *machine) advance(arrived bool, next replicaSet) {
	skipsSteps := m.promoteFull || m.inWindow
	if skipsSteps {
		m.aborted = false
	}
	full := next.ready >= m.replicas || m.enoughReady(next, m.replicas)
	switch {
	case m.stable == noSet, !m.aborted && full && (skipsSteps || !m.onStep()):
		m.promote()
	case skipsSteps:
		m.index = len(m.stages)
	case m.aborted && m.updating():
		m.index = 0
	case m.onStep() && !m.paused && m.stepDone(arrived):
		m.noteStep()
		m.index++
		m.gateOpened = false
	}
}

func (m *machine) stepDone(arrived bool) bool {
	switch kindOf(&m.canary.Steps[m.index]) {
	case stepWeight, stepScale:
		return arrived
	case stepHeaderRoute, stepMirrorRoute:
		return true
	default:
		return m.gateOpened
	}
}

// openGate lets the update past the current step if that is of the given kind.
func (m *machine) openGate(kind stepKind) bool {
	if m.gateOpened || m.paused || m.aborted || !m.onStep() || kindOf(&m.canary.Steps[m.index]) != kind {
		return false
	}
	m.gateOpened = true
	return true
}

// canaryTarget is the canary's intended size: a number of pods if exact, else a weight.
func (m *machine) canaryTarget() (pods, weight int64, exact bool) {
	if m.promoteFull || m.stable == noSet || m.promoted() {
		return 0, m.maxWeight, false
	}
	if m.onStep() && (!m.aborted || m.abortKeeps) {
		switch scale := m.stages[m.index].scale; {
		case scale == nil:
		case scale.Replicas != nil:
			return count(scale.Replicas, 0), 0, true
		case scale.Weight != nil:
			return 0, count(scale.Weight, 0), false
		}
	}
	return 0, m.intendedWeight(), false
}

func (m *machine) intendedWeight() int64 {
	switch {
	case m.aborted && m.dynamic:
		return m.retreatWeight()
	case m.aborted:
		return 0
	case m.onStep():
		return m.stages[m.index].weight
	}
	return m.maxWeight
}
