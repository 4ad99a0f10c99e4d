package kruise

import (
	"cmp"
	"math"
	"slices"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/stores"
)

// pods counts a release's pods by their revision.
type pods struct {
	// updated are the workload's own pods that have the template which it now asks for.
	// Of its others, stable are those that the release started from.
	stable, abandoned, updated int64
	// extra are those of the extra Deployment.
	extra int64
}

func (p pods) old() int64 { return p.stable + p.abandoned }
func (p pods) own() int64 { return p.old() + p.updated }
func (p pods) all() int64 { return p.own() + p.extra }

// spread resizes the workload's revisions by a ratio, so that they add up to total. The
// largest takes what rounding leaves over; of equals that is the newest on the way up.
func (p *pods) spread(total int64, ratio float64) {
	sets := slices.DeleteFunc([]*int64{&p.stable, &p.abandoned, &p.updated}, func(count *int64) bool { return *count == 0 })
	if len(sets) == 0 {
		return
	}
	left := total - p.own()
	growing := left > 0
	if growing {
		slices.Reverse(sets)
	}
	slices.SortStableFunc(sets, func(a, b *int64) int { return cmp.Compare(*b, *a) })
	for _, count := range sets {
		share := int64(math.Round(float64(*count)*ratio)) - *count
		if growing {
			share = min(share, left)
		} else {
			share = max(share, left)
		}
		*count, left = max(*count+share, 0), left-share
	}
	*sets[0] = max(*sets[0]+left, 0)
}

// history is what the state shows of a workload's revisions, seen from its new template.
type history struct {
	pods
	// revisions counts those that have pods.
	revisions int
	// isStable is true if the new template is the one that the release started from, and
	// ranBefore if it is that of any revision which the workload keeps.
	isStable, ranBefore bool
	// complete is false where the stable template is not known.
	complete bool
}

func (u *update) readHistory() history {
	h := u.replicaSetHistory()
	if h.revisions == 0 {
		h = u.statusHistory(h.ranBefore)
	}
	if u.midway && u.old.spec.style() == styleExtra {
		h.extra = int64(u.progress.CanaryReplicas)
	}
	return h
}

func (u *update) replicaSetHistory() (h history) {
	sets := slices.DeleteFunc(workload.ReplicaSetsOf(u.Before, u.was.Key), func(o *stores.Object) bool {
		return o.Terminating || o.Owner.UID != "" && u.was.UID != "" && string(o.Owner.UID) != u.was.UID
	})
	if len(sets) == 0 {
		return h
	}
	slices.SortStableFunc(sets, func(a, b *stores.Object) int { return a.Created.Compare(b.Created) })
	wanted, stable := workload.TemplateDigest(&u.now.Template), ""
	if u.midway {
		stable = cmp.Or(u.was.Labels[stableRevisionLabel], u.progress.StableRevision)
	}
	for _, o := range sets {
		set := stores.ValueOf[workload.ReplicaSet](o)
		if h.ranBefore = h.ranBefore || set.Template == wanted; set.Replicas <= 0 {
			continue
		}
		isStable := stable == "" && h.revisions == 0 || stable != "" && o.Labels[appsv1.DefaultDeploymentUniqueLabelKey] == stable
		switch count := int64(set.Replicas); {
		case set.Template == wanted:
			h.updated, h.isStable = h.updated+count, h.isStable || isStable
		case isStable:
			h.stable += count
		default:
			h.abandoned += count
		}
		h.revisions++
	}
	h.complete = true
	return h
}

// statusHistory serves the kinds that have no ReplicaSets, and a state that holds none.
func (u *update) statusHistory(ranBefore bool) history {
	older, newest := int64(0), u.was.size
	switch status := u.was.Status; {
	case status.Observed && status.Replicas > status.Updated:
		newest = int64(max(status.Updated, 0))
		older = int64(status.Replicas) - newest
	case status.Observed || !u.midway:
	case u.old.spec.style() == styleExtra:
		older, newest = u.was.size, 0
	default:
		older, newest = u.was.size, min(int64(u.progress.CanaryReplicas), u.was.size)
		if u.old.spec.style() == stylePartition {
			older -= newest
		}
	}
	h := history{ranBefore: ranBefore, revisions: int(min(older, 1) + min(newest, 1))}
	if !u.now.isDeployment() {
		if revision := workload.RevisionWith(u.Before, u.was.Key, &u.now.Template); revision != nil {
			h.ranBefore, h.isStable = true, revision.Key.Name == u.was.Status.CurrentRevision
		}
		h.complete = h.ranBefore || workload.RevisionWith(u.Before, u.was.Key, &u.was.Template) != nil
	}
	switch {
	case u.templates.Same:
		h.stable, h.updated = older, newest
	case h.isStable:
		h.updated, h.abandoned = older, newest
	case older == 0:
		h.stable = newest
	default:
		h.stable, h.abandoned = older, newest
	}
	return h
}
