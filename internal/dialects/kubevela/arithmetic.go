package kubevela

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/preroll-dev/preroll/internal/base/decode"
)

// mostBatches is as many as can be listed. numBatches makes them from one number,
// and each becomes a step of the plan.
const mostBatches = decode.MaxEntries

// evenBatches shares size among count batches; the last ones take the remainder.
func evenBatches(size, count int32) []batch {
	size = max(size, 0)
	batches := make([]batch, count)
	for i := range count {
		share := size / count
		if i >= count-size%count {
			share++
		}
		batches[i].Replicas = intstr.FromInt32(share)
	}
	return batches
}

// amount reads a number of pods, or a percentage of whole rounded up. Every
// string is a percentage, with or without its sign: "3" is 3%.
func amount(value intstr.IntOrString, whole int64) (pods int64, ok bool) {
	if value.Type == intstr.Int {
		return int64(value.IntVal), value.IntVal >= 0
	}
	percent, err := strconv.ParseInt(strings.ReplaceAll(value.StrVal, "%", ""), 10, 64)
	if err != nil || percent < 0 {
		return 0, false
	}
	// Anything this large is more than the whole, which is all that callers ask.
	percent = min(percent, math.MaxInt32)
	return min((whole*percent+99)/100, math.MaxUint32), true
}

// mode is the way in which batches move pods.
type mode int

const (
	// replacing shrinks one Deployment while another grows.
	replacing mode = iota
	// inPlace lowers the partition of one StatefulSet or CloneSet.
	inPlace
	// scaling resizes one workload, with no source.
	scaling
)

// movement is what one run of a rollout has to get done.
type movement struct {
	mode mode
	// from is the live size of the source, or of the workload being scaled.
	from int64
	// to is the size of the target at the end.
	to int64
}

// distance is the number of pods that the batches must account for.
func (m movement) distance() int64 {
	if m.mode == scaling {
		return max(m.to-m.from, m.from-m.to)
	}
	return m.to
}

// mismatch says why the controller refuses the batches, or is empty. Batch
// sizes are increments, and a percentage in the last batch means "the rest".
func (m movement) mismatch(batches []batch) (problem, fix string) {
	distance := m.distance()
	var earlier int64
	for _, b := range batches[:len(batches)-1] {
		size, _ := amount(b.Replicas, distance)
		earlier += size
	}
	last, rest := batches[len(batches)-1].Replicas, distance-earlier
	switch {
	case distance == 0 && m.mode != scaling:
		return "there are no pods to upgrade", "scale the source up first, or leave the source out to start from nothing"
	case distance == 0 && earlier > 0:
		return fmt.Sprintf("the batches move %d pods although the size stays at %d", earlier, m.to), "use one batch with replicas: 100%"
	case distance > 0 && rest <= 0:
		return fmt.Sprintf("the batches before the last already move %d of %d pods", earlier, distance),
			fmt.Sprintf("keep them below %d together: each size is an increment, and each percentage is rounded up", distance)
	case last.Type == intstr.Int && int64(last.IntVal) != rest:
		return fmt.Sprintf("the batches move %d pods, not %d", earlier+int64(last.IntVal), distance),
			fmt.Sprintf("set replicas of the last batch to %d, or to 100%% for whatever is left", rest)
	}
	return "", ""
}

// sizes is the number of pods on each side.
type sizes struct{ source, target int64 }

// start returns the sizes before the first batch. A target that is to end up
// larger than its source gets the difference at once.
func (m movement) start() sizes {
	if m.mode == scaling {
		return sizes{target: m.from}
	}
	return sizes{source: m.from, target: m.to - m.from}
}

// settle returns the sizes after each batch. There must be no mismatch.
func (m movement) settle(batches []batch) []sizes {
	after := make([]sizes, len(batches))
	var moved int64
	for i, b := range batches {
		size, _ := amount(b.Replicas, m.distance())
		if moved += size; i == len(batches)-1 {
			moved = m.distance()
		}
		switch {
		case m.mode != scaling:
			target := max(m.start().target, moved)
			after[i] = sizes{source: m.to - target, target: target}
		case m.to >= m.from:
			after[i].target = m.from + moved
		default:
			after[i].target = m.from - moved
		}
	}
	return after
}

// fits reports whether the batches, of which there must be one, can carry the movement out.
func (m movement) fits(batches []batch) bool {
	problem, _ := m.mismatch(batches)
	return problem == "" && wellFormed(batches)
}

func wellFormed(batches []batch) bool {
	for i := range batches {
		if _, ok := amount(batches[i].Replicas, 0); !ok {
			return false
		}
	}
	return true
}
