package workload

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/stores"
)

// DaemonSet is what is kept of a DaemonSet. Only its status says how many pods it has.
type DaemonSet struct {
	Common
	UpdateStrategy appsv1.DaemonSetUpdateStrategy
}

// DaemonSets holds *DaemonSet values.
var DaemonSets = &stores.Kind{
	Group: "apps", Kind: "DaemonSet", Resource: "daemonsets", Versions: []string{"v1"}, Workload: true,
	Webhook: stores.TargetWrites, Decode: core.Decoder(keepDaemonSet), Shrink: shrink, Pack: pack[DaemonSet], Merge: merge[DaemonSet], Digest: specDigest, Links: links,
}

func keepDaemonSet(d *appsv1.DaemonSet) *DaemonSet {
	spec, status := &d.Spec, &d.Status
	return &DaemonSet{
		Common: Common{
			Selector: spec.Selector, Template: spec.Template,
			MinReadySeconds: spec.MinReadySeconds, RevisionHistoryLimit: spec.RevisionHistoryLimit,
			Status: Status{
				Observed: status.ObservedGeneration > 0 || status.DesiredNumberScheduled > 0,
				Replicas: status.DesiredNumberScheduled, Updated: status.UpdatedNumberScheduled, Ready: status.NumberReady, Available: status.NumberAvailable,
			},
		},
		UpdateStrategy: spec.UpdateStrategy,
	}
}
