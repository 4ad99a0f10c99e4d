package flagger

import (
	"cmp"
	"fmt"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var (
	idlePods = &validation.Rule{
		ID: "flagger-idle-pods", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "The manifest of a Canary's target should leave replicas out",
		Why:   "Flagger scales the target to 0 between runs. An apply that sets replicas starts those pods again, and Flagger leaves them running without traffic.",
	}
	replicasLost = &validation.Rule{
		ID: "flagger-replicas-lost", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A run should not shrink the primary by accident",
		Why:   "Without an autoscaler, promotion copies the target's count to the primary. That count is 1 once replicas is removed, and 0 if a manifest sets it so during a run.",
	}
)

// onNodes is true for a DaemonSet, which has a pod for each node or none.
func (r *release) onNodes() bool { return r.TargetRef.Kind == workload.DaemonSets.Kind }

// nodes is 0 unless the status of one of the two DaemonSets says.
func (r *release) nodes() (nodes int64) {
	for _, o := range [...]*stores.Object{r.oldPrimary, r.Target.Old} {
		if workload.Of(o) != nil {
			nodes = max(nodes, workload.Size(o))
		}
	}
	return nodes
}

func (r *release) unsized() bool { return r.target == nil || r.onNodes() && r.nodes() == 0 }

// live is false for a state of manifests, in which the target has the count that was
// written, although Flagger has long since moved it to the primary.
func (r *release) live() bool {
	return r.status.Phase != "" || r.oldPrimary != nil || r.initial || r.retargeted()
}

// primaryBefore returns the size of the primary before the change.
func (r *release) primaryBefore() int64 {
	switch {
	case r.unsized():
		return 0
	case r.oldPrimary != nil:
		return workload.Size(r.oldPrimary)
	case r.initial, r.retargeted():
		return 0
	case r.onNodes():
		return r.nodes()
	}
	// The primary cannot be seen, so it is taken to be as the manifests made it.
	pods := max(cmp.Or(r.oldTarget, r.target).Pods(), 1)
	view, c := r.Before, r.old
	if c == nil {
		view, c = r.After, r.canary
	}
	if a := c.autoscalerIn(view, r.key.Namespace); a != nil {
		least, most := c.AutoscalerRef.primaryBounds(a)
		return max(min(pods, most), least, 1)
	}
	return pods
}

// primaryAfter returns the size of the primary once the change has landed, and Flagger has
// made the primary if there is none.
func (r *release) primaryAfter() int64 {
	switch {
	case r.primary != nil && !r.onNodes():
		return workload.Size(r.primary)
	case r.primary != nil, r.oldPrimary == nil && !r.initial && !r.retargeted():
		return r.primaryBefore()
	case r.Suspend:
		return 0
	case r.onNodes():
		return r.nodes()
	}
	return max(r.targetAfter(), 1)
}

func (r *release) targetBefore() int64 {
	if r.oldTarget == nil || !r.live() {
		return 0
	}
	return workload.Size(r.Target.Old)
}

// targetAfter returns the pods that the target asks for once the change has landed.
func (r *release) targetAfter() int64 {
	switch landing := r.Target.New.Landing(); {
	case r.target == nil:
		return 0
	case r.onNodes(), r.Target.Old == r.Target.New:
		return r.targetBefore()
	case r.target.Replicas == nil && r.oldTarget != nil && !landing.Merged && !landing.Replaced && !landing.Recreated:
		// Nothing shows that the apply removes the count, so the one that Flagger set stays.
		return r.targetBefore()
	}
	return workload.Size(r.Target.New)
}

// woken returns the count to which Flagger scales a target that asks for so many pods.
func (r *release) woken(asked, primary int64) int64 {
	switch {
	case r.onNodes():
		return r.nodes()
	case asked > 0:
		return asked
	case r.AutoscalerRef == nil:
		return max(primary, 1)
	}
	if a := r.autoscalerIn(r.After, r.key.Namespace); a != nil {
		return max(a.SpecMin, 1)
	}
	return 1
}

func (r *release) pace(pods int64) workload.Pace {
	if set := stores.ValueOf[workload.DaemonSet](r.Target.New); set != nil {
		return set.Pace(pods)
	}
	return stores.ValueOf[workload.Deployment](r.Target.New).Pace(pods)
}

// sized completes the size of a run from its two counts.
func (r *release) sized(start, primary, canary int64) size {
	pods := size{start: start, primary: primary, target: canary, targetPeak: canary, promoted: canary}
	if r.AutoscalerRef != nil {
		pods.promoted = primary
	}
	pods.pace = r.pace(pods.promoted)
	return pods
}

// changeSize is sized for this change, in which a target that has pods may replace them.
func (r *release) changeSize(canary int64) size {
	pods := r.sized(r.primaryBefore()+r.targetBefore(), r.primaryAfter(), canary)
	if r.targetBefore() > 0 && !r.templates.Same {
		pods.targetPeak = r.pace(canary).Peak(canary)
	}
	return pods
}

func (r *release) restSize() size {
	if r.unsized() {
		return size{unknown: true}
	}
	return r.changeSize(r.targetAfter())
}

func (r *release) initialSize() size {
	pods := r.restSize()
	pods.promoted = pods.primary
	return pods
}

// runSize is that of the run which the change starts or meets.
func (r *release) runSize() size {
	switch phase := r.status.Phase; {
	case r.unsized():
		return size{unknown: true}
	case phase.analysing() && !r.onNodes():
		// Flagger scales the target up only when a run begins, not when it starts again.
		return r.changeSize(r.targetAfter())
	case phase.finishing():
		// It scales the target to 0 first, whatever the change wrote.
		pods := r.changeSize(r.woken(0, r.primaryAfter()))
		pods.promoted = pods.primary
		return pods
	}
	return r.changeSize(r.woken(r.targetAfter(), r.primaryAfter()))
}

// nextSize is that of a full run at the size that the change leaves behind.
func (r *release) nextSize() size {
	if r.unsized() {
		return size{unknown: true}
	}
	primary := max(r.primaryAfter(), 1)
	canary := r.woken(r.targetAfter(), primary)
	if r.AutoscalerRef == nil {
		primary = canary
	}
	return r.sized(primary, primary, canary)
}

func (r *release) checkIdlePods(pods size) {
	if r.onNodes() || pods.target <= r.targetBefore() {
		return
	}
	r.report.Add(idlePods, targetField, "this starts %s of %s, which get no traffic and run until the next release ends; the primary keeps its %d", countPods(pods.target), r.Target.Key, pods.primary).
		Related(r.Target.Key, replicasField).Fix("leave replicas out of the manifest, and size the primary with an autoscaler in autoscalerRef")
}

func (r *release) checkReplicasLost(pods size) {
	if pods.unknown || r.onNodes() || r.Target.Old == r.Target.New {
		return
	}
	switch {
	case pods.target == 0 && pods.promoted == 0:
		r.report.Add(replicasLost, targetField, "replicas is 0 during a run, so the canary's requests fail and promotion scales the primary to 0").
			Related(r.Target.Key, replicasField).Fix("leave replicas out of the manifest, or wait for the run to end")
	case pods.target == 0:
		r.report.Add(replicasLost, targetField, "replicas is 0 during a run, so the requests that go to the canary fail").
			Related(r.Target.Key, replicasField).Fix("leave replicas out of the manifest, or wait for the run to end")
	case r.target.Replicas == nil && r.targetAfter() == 1 && pods.promoted < pods.primary:
		r.report.Add(replicasLost, targetField, "replicas is removed and defaults to 1, so promotion shrinks the primary from %d pods to 1", pods.primary).
			Related(r.Target.Key, replicasField).Fix("set replicas: 0 for this change, which makes Flagger keep the primary's size")
	}
}

func countPods(pods int64) string {
	if pods == 1 {
		return "1 pod"
	}
	return fmt.Sprintf("%d pods", pods)
}
