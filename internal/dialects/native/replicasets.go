package native

import (
	"cmp"
	"math"
	"slices"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/stores"
)

// replicaSet is one revision of a Deployment.
type replicaSet struct {
	replicas, available int64
	// sizedFor is replicas plus surge as they were when it was last resized; 0 if unknown.
	sizedFor int64
	// wanted is true if it has the template that the Deployment has after the change.
	wanted bool
	// stable is true for the oldest that had pods before the change.
	stable bool
}

// replicaSets are those of one Deployment, the oldest first.
type replicaSets []replicaSet

// replicaSets returns those that the Deployment has before the change. Where the state
// holds none that has pods, they are inferred from its status.
func (r *release) replicaSets() replicaSets {
	if r.creates() {
		return nil
	}
	sets := r.storedReplicaSets()
	if status := r.status(); sets.pods() == 0 && (status.Replicas > 0 || len(sets) == 0 && !r.neverDeployed()) {
		pods, updated, available := int64(max(status.Replicas, 0)), int64(max(status.Updated, 0)), int64(max(status.Available, 0))
		if older := pods - updated; older > 0 {
			sets = append(sets, replicaSet{replicas: older, available: min(available, older)})
			pods, available = updated, max(available-older, 0)
		} else {
			pods = r.from
		}
		if pods > 0 || sets.pods() == 0 {
			sets = slices.DeleteFunc(sets, func(rs replicaSet) bool { return rs.wanted && r.templates.Same })
			sets = append(sets, replicaSet{replicas: pods, available: min(available, pods), wanted: r.templates.Same})
		}
	}
	if active := sets.active(); len(active) > 0 {
		active[0].stable = true
	}
	return sets
}

// neverDeployed reports whether the Deployment has been paused since it was created.
func (r *release) neverDeployed() bool {
	old := stores.ValueOf[workload.Deployment](r.Old)
	return old != nil && old.Paused && old.Status.Observed && old.Status.Replicas == 0 && old.Pods() > 0
}

func (r *release) storedReplicaSets() (sets replicaSets) {
	if r.Old == nil {
		return nil
	}
	owned := workload.ReplicaSetsOf(r.Before, r.Old.Key)
	// Those of an earlier Deployment of the same name wait for the garbage collector.
	owned = slices.DeleteFunc(owned, func(o *stores.Object) bool {
		return o.Terminating || o.Owner.UID != "" && r.Old.UID != "" && string(o.Owner.UID) != r.Old.UID
	})
	if len(owned) == 0 {
		return nil
	}
	slices.SortStableFunc(owned, func(a, b *stores.Object) int { return a.Created.Compare(b.Created) })
	wanted := workload.TemplateDigest(&r.now.Template)
	for _, o := range owned {
		rs := stores.ValueOf[workload.ReplicaSet](o)
		replicas := int64(max(rs.Replicas, 0))
		sets = append(sets, replicaSet{
			replicas: replicas, available: min(int64(max(rs.Available, 0)), replicas), sizedFor: int64(rs.SizedFor), wanted: rs.Template == wanted,
		})
		if rs.Template == wanted {
			wanted = "taken" // Of several with one template, the controller uses the oldest.
		}
	}
	return sets
}

func (s replicaSets) pods() (sum int64) {
	for _, rs := range s {
		sum += rs.replicas
	}
	return sum
}

func (s replicaSets) available() (sum int64) {
	for _, rs := range s {
		sum += rs.available
	}
	return sum
}

// wanted returns the one with the Deployment's template; if there is none, an empty one.
func (s replicaSets) wanted() replicaSet {
	if i := slices.IndexFunc(s, func(rs replicaSet) bool { return rs.wanted }); i >= 0 {
		return s[i]
	}
	return replicaSet{}
}

// active returns those that have pods.
func (s replicaSets) active() (active []*replicaSet) {
	for i := range s {
		if s[i].replicas > 0 {
			active = append(active, &s[i])
		}
	}
	return active
}

func (rs *replicaSet) resize(replicas int64) {
	rs.replicas = max(replicas, 0)
	rs.available = min(rs.available, rs.replicas) // Pods that are not ready go first.
}

// scale follows the controller's method of that name, which runs before an update goes on
// if the count has changed, and in its place while the Deployment is paused.
func (s replicaSets) scale(replicas int64, pace workload.Pace) {
	switch active, wanted := s.active(), s.wanted(); {
	case len(s) == 0:
	case len(active) == 1:
		active[0].resize(replicas)
	case len(active) == 0:
		i := slices.IndexFunc(s, func(rs replicaSet) bool { return rs.wanted })
		if i < 0 {
			i = len(s) - 1
		}
		s[i].resize(replicas)
	case replicas > 0 && wanted.replicas == replicas && wanted.available == replicas:
		for _, rs := range active {
			if !rs.wanted {
				rs.resize(0)
			}
		}
	case pace.Recreate:
	case replicas == 0:
		spread(active, s.pods(), 0)
	default:
		spread(active, s.pods(), replicas+pace.Surge)
	}
}

// spread resizes ReplicaSets in proportion, from pods in all to allowed. The largest takes
// what rounding leaves over; of equals that is the newest on the way up, and the oldest
// on the way down.
func spread(active []*replicaSet, pods, allowed int64) {
	left := allowed - pods
	growing := left > 0
	if growing {
		slices.Reverse(active)
	}
	slices.SortStableFunc(active, func(a, b *replicaSet) int { return cmp.Compare(b.replicas, a.replicas) })
	sizes := make([]int64, len(active))
	for i, rs := range active {
		share := int64(math.Round(float64(rs.replicas)*float64(allowed)/float64(cmp.Or(rs.sizedFor, pods)))) - rs.replicas
		switch {
		case left == 0:
			share = 0
		case growing:
			share = min(share, left)
		default:
			share = max(share, left)
		}
		sizes[i], left = rs.replicas+share, left-share
	}
	sizes[0] += left
	for i, rs := range active {
		rs.resize(sizes[i])
	}
}
