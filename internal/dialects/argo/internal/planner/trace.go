package planner

// span sums up the time between two moments.
type span struct {
	peak    int64
	peakNew int64 // how many of peak run the proposed template
	lowest  int64 // ready pods
	waves   int64 // how often the controller waited for pods to become ready
}

// momentKind tells the steps of the spec from those the controller adds.
type momentKind uint8

const (
	atStep      momentKind = iota // a canary step, or the blue-green preview
	atEnd                         // as far as the controller goes without waiting for a delay
	atScaleDown                   // after the scale-down delay
)

// moment is a point at which the update rests, with the span that led to it.
type moment struct {
	kind           momentKind
	index          int
	stable, canary int64
	other          int64
	weight         int64
	span
}

// trace is the machine's record of one run.
type trace struct {
	origin  setID // the stable ReplicaSet at the start
	span    span
	moments []moment

	skippedPreview bool // blue-green skipped its preview for pods that were still running
	verified       bool // post-promotion analysis ran
	stuckInWindow  bool
	retiring       bool // atEnd is recorded, and only a delay remains
}

func (m *machine) beginTrace() {
	m.trace.origin = m.stable
	m.trace.moments = make([]moment, 0, len(m.stages)+3)
	m.beginSpan()
}

func (m *machine) beginSpan() {
	size, ready := m.totals()
	m.trace.span = span{peak: size, peakNew: m.sets[m.next].size, lowest: ready}
}

func (m *machine) observe() {
	size, ready := m.totals()
	span, fresh := &m.trace.span, m.sets[m.next].size
	if size > span.peak || size == span.peak && fresh > span.peakNew {
		span.peak, span.peakNew = size, fresh
	}
	span.lowest = min(span.lowest, ready)
}

// note records a moment, with the counts of rest.
func (m *machine) note(kind momentKind, rest *machine) {
	at := moment{kind: kind, index: m.index, stable: rest.set(m.trace.origin).size, weight: rest.traffic.canary, span: m.trace.span}
	if m.next != m.trace.origin {
		at.canary = rest.sets[m.next].size
		if !m.updating() {
			at.weight = m.maxWeight // promoted: the stable Service now selects the new pods
		}
	}
	size, _ := rest.totals()
	at.other = size - at.stable - at.canary
	if size > at.peak { // pods that the step asks for only as it ends
		at.peak, at.peakNew = size, rest.sets[m.next].size
	}
	m.trace.moments = append(m.trace.moments, at)
	m.beginSpan()
}

// noteStep records the canary step that is ending. The controller leaves some steps
// before stable has shrunk or the router has followed; those are shown as they settle.
func (m *machine) noteStep() {
	size, ready := m.totals()
	atRest := !m.resized && !m.dynamic && ready == size && size == m.set(m.stable).size+m.sets[m.next].size
	if m.gateOpened || !m.routed || atRest {
		m.note(atStep, m)
		return
	}
	var scratch [4]replicaSet
	ahead := m.lookAhead(scratch[:])
	m.note(atStep, &ahead)
}

func (m *machine) notePreview() {
	if len(m.trace.moments) == 0 && !m.previewDone {
		m.note(atStep, m)
	}
}

// noteDelay closes the plan proper when only a scale-down delay is left to wait for.
func (m *machine) noteDelay() {
	if !m.trace.retiring && (!m.updating() || m.aborted) {
		m.trace.retiring = true
		m.note(atEnd, m)
	}
}

func (m *machine) endTrace() {
	if m.trace.retiring {
		m.note(atScaleDown, m)
	} else {
		m.note(atEnd, m)
	}
}
