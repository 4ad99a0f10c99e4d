package capacity

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/kube"
	"github.com/preroll-dev/preroll/internal/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// neighbourUsage adds up what the namespace's Deployments and other Rollouts ask
// for. It stands in for the status of a quota that is new or comes from a file.
func neighbourUsage(change *pipeline.Change, quota *corev1.ResourceQuota) corev1.ResourceList {
	self := change.New.Key
	if !runsOwnPods(self, change.Rendering.Workload) {
		return nil // its pods cannot be told from those of the Deployments
	}
	total, ranges := corev1.ResourceList{}, limitRangesIn(change.After, self.Namespace)
	add := func(template *corev1.PodTemplateSpec, replicas int64) {
		pod, _ := podspec.NewPod(template, field.NewPath("template"), ranges)
		if !pod.CountsAgainst(quota) {
			return
		}
		for name, cost := range pod.Usage() {
			sum := times(cost, max(replicas, 0))
			sum.Add(total[name])
			total[name] = sum
		}
	}
	for _, o := range change.After.List(kube.Deployments.GroupKind(), self.Namespace) {
		if d := stores.ValueOf[kube.Deployment](o); d != nil && !o.Terminating {
			add(&d.Template, int64(ptr.Deref(d.Replicas, 1)))
		}
	}
	for _, o := range change.After.Users(stores.NamespaceKey(self.Namespace)) {
		if !o.Kind.Rollout || o.Key == self || o.Terminating {
			continue
		}
		if other := change.Neighbour(change.After, o); other.Plan != nil && runsOwnPods(o.Key, other.Workload) {
			add(other.Workload.Template, other.Plan.FinalReplicas)
		}
	}
	return total
}

// runsOwnPods tells a Rollout that makes ReplicaSets from one that resizes other
// workloads.
func runsOwnPods(key stores.Key, workload *pipeline.Workload) bool {
	return workload != nil && workload.Template != nil &&
		(workload.TemplateIn == key || workload.TemplateIn.GroupKind() == kube.Deployments.GroupKind())
}
