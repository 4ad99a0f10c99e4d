package capacity

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kube"
	"github.com/preroll-dev/preroll/internal/pods"
	"github.com/preroll-dev/preroll/internal/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

const replicaSetCount corev1.ResourceName = "count/replicasets.apps"

// checkReplicaSetCount looks for room for the ReplicaSet of a new revision. Old
// ones count although they have no pods, and a rollback takes one of those.
func checkReplicaSetCount(change *pipeline.Change, report *pipeline.Report, o *stores.Object) {
	quota, workload := stores.ValueOf[corev1.ResourceQuota](o), change.Rendering.Workload
	hard, limited := quota.Spec.Hard[replicaSetCount]
	if !limited || !pods.Blocks(change) || !change.Prediction.Plan.Starts() || !runsOwnPods(change.New.Key, workload) {
		return
	}
	used := int64(len(change.Before.List(kube.ReplicaSets.GroupKind(), o.Key.Namespace)))
	if counted, found := quota.Status.Used[replicaSetCount]; found {
		used = counted.Value()
	} else if change.Old != nil {
		used = max(used, 1)
	}
	if used < hard.Value() {
		return
	}
	if old := change.Previous().Workload; old != nil && old.Template != nil && podspec.Equal(old.Template, workload.Template) {
		return
	}
	entry := report.Add(quotaExceeded, "spec", "the rollout never starts, for want of a new ReplicaSet: %s allows %s of %s, and %d exist", o.Key, &hard, replicaSetCount, used).
		Related(o.Key, "spec.hard."+string(replicaSetCount)).
		Fix("raise %s in the quota, or first lower revisionHistoryLimit", replicaSetCount)
	if mayFreeRoom(change) {
		entry.Warning()
	}
}
