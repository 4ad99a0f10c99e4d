package planner

import "math"

// Without a router the share of pods is the share of traffic, and the controller gets
// from one share to the next as a Deployment does: within maxSurge and maxUnavailable.

// basicSizes is one move towards the resting counts.
func (m *machine) basicSizes() (canary, stable int64) {
	wantCanary, wantStable := m.basicGoal()
	next, old := m.sets[m.next], m.set(m.stable)
	canary = next.size
	if m.updating() {
		stable = old.size
	}

	size, _ := m.totals()
	room := max(0, m.ceiling-size)
	growth := min(room, max(0, wantStable-stable))
	stable += growth
	canary += min(room-growth, max(0, wantCanary-canary))
	if left, _ := m.leftovers(); left > 0 {
		return canary, stable // those go first
	}

	// The side that shrinks may count its unready pods as spare; the other may not.
	if wantCanary < next.size {
		if spare := next.size + old.ready - m.floor; spare > 0 {
			canary, stable = m.fit(max(wantCanary, next.size-spare), next.ready, stable, old.ready)
		}
	} else if spare := old.size + next.ready - m.floor; spare > 0 && m.updating() {
		if wantStable < old.size {
			stable = max(wantStable, old.size-spare)
		}
		stable, canary = m.fit(stable, old.ready, canary, next.ready)
	}
	return canary, stable
}

// fit brings two sizes under the ceiling, as after a cut in replicas. The growing side
// pays first, except for ready pods that the floor needs.
func (s *strategy) fit(shrinking, shrinkingReady, growing, growingReady int64) (int64, int64) {
	growing = min(growing, s.ceiling-shrinking)
	needed := min(growingReady, s.floor-min(shrinking, shrinkingReady))
	growing = max(growing, needed)
	return min(shrinking, s.ceiling-growing), growing
}

func (m *machine) basicGoal() (canary, stable int64) {
	if !m.updating() {
		return m.replicas, 0
	}
	if _, weight, _ := m.canaryTarget(); m.basicFor != weight+1 {
		m.basicFor = weight + 1
		m.basicCanary, m.basicStable = m.share(weight)
	}
	return m.basicCanary, m.basicStable
}

// share divides the pods so that the canary's part is nearest to a weight. It may use
// one pod more than replicas, and leaves neither side empty unless it has no choice.
//
// Halves and distances are judged in floating point because the controller's are: exact
// arithmetic would settle some ties the other way.
func (s *strategy) share(weight int64) (canary, stable int64) {
	if s.replicas == 0 {
		return 0, 0
	}
	down, up := s.replicas*weight/s.maxWeight, (s.replicas*weight+s.maxWeight-1)/s.maxWeight
	surges := s.ceiling > s.replicas
	oneSided := weight == 0 || weight == s.maxWeight || s.replicas == 1 && s.ceiling == 1

	canary, stable = 0, s.replicas
	nearest := math.Inf(1)
	for total := s.replicas; total == s.replicas || surges && total == s.replicas+1; total++ {
		_, fraction := math.Modf(float64(total) * (float64(weight) / float64(s.maxWeight)))
		for _, option := range [...]struct {
			pods    int64
			allowed bool
		}{
			{up, up < s.replicas || total > s.replicas || oneSided},
			{down, fraction != 0.5 && (down > 0 || oneSided)},
		} {
			distance := math.Abs(float64(option.pods*s.maxWeight)/float64(total) - float64(weight))
			if option.allowed && distance < nearest {
				nearest, canary, stable = distance, option.pods, total-option.pods
			}
		}
	}
	return canary, stable
}

// recentWaves holds the sizes after the last two waves of pods within one step.
type recentWaves struct {
	status      status
	waves       int
	last, prior []replicaSet
}

// shortStretch is how many waves are played one by one before looking for a regular stretch.
const shortStretch = 4

// skipRegularWaves skips the middle of a stretch in which every wave moves the same number of pods
// between the same ReplicaSets. The totals repeat, so no peak or trough is lost.
func (m *machine) skipRegularWaves(r *recentWaves) {
	if m.canary == nil || m.routed || m.playEveryWave {
		return
	}
	if r.status != m.status {
		r.status, r.waves = m.status, 0
	}
	if r.waves++; r.waves <= shortStretch {
		return
	}
	if r.waves > shortStretch+2 {
		if waves := m.regularWaves(r); waves > 0 {
			for i := range m.sets {
				rs := &m.sets[i]
				rs.size += waves * (rs.size - r.last[i].size)
				rs.ready = rs.size
			}
			m.trace.span.waves += waves
			r.waves = 0
			return
		}
	}
	r.prior, r.last = r.last, append(r.prior[:0], m.sets...)
}

// regularWaves is how many more waves will be just like the last two.
func (m *machine) regularWaves(r *recentWaves) int64 {
	const margin = 2 // the waves next to a turning point are played, not jumped
	waves, net := int64(math.MaxInt64), int64(0)
	for i, rs := range m.sets {
		pace := rs.size - r.last[i].size
		if pace != r.last[i].size-r.prior[i].size {
			return 0
		}
		if pace == 0 {
			continue
		}
		net += pace
		for _, point := range m.turningPoints(setID(i), pace) {
			if away := (point - rs.size) / pace; away >= -margin {
				waves = min(waves, away-margin)
			}
		}
	}
	if net != 0 || waves == math.MaxInt64 {
		return 0
	}
	return waves
}

// turningPoints are the sizes of a ReplicaSet at which the controller changes its mind.
func (m *machine) turningPoints(id setID, pace int64) []int64 {
	canary, stable := m.basicGoal()
	points := []int64{0, stable}
	if id != m.next {
		return points
	}
	points = []int64{0, canary}
	if threshold := m.canary.ReplicaProgressThreshold; threshold != nil {
		value := int64(threshold.Value)
		percent := max(0, min(value, 99))
		// As pods, as a share of all replicas, and as a share of the size one wave on.
		points = append(points, value, min(value, 100)*m.replicas/100, percent*pace/(100-percent))
	}
	return points
}
