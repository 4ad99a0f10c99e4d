// Package workload reads the kinds that run pods.
package workload

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/stores"
)

// Common is what Deployments, StatefulSets, DaemonSets and CloneSets all have. Specs
// are kept as written, without defaults.
type Common struct {
	// Replicas is nil if the manifest leaves it out, which means 1, and for a DaemonSet.
	Replicas        *int32
	Selector        *metav1.LabelSelector
	Template        corev1.PodTemplateSpec
	MinReadySeconds int32
	// RevisionHistoryLimit is nil if the manifest leaves it out.
	RevisionHistoryLimit *int32
	Status               Status
}

// Status is what a workload's controller last reported. No rendering may depend on it.
type Status struct {
	// Observed is false if no controller has written a status, as in a plain manifest.
	Observed bool
	// Replicas counts the pods of every revision, and Updated those of the newest. For
	// a DaemonSet, Replicas is the number of nodes that should run a pod.
	Replicas, Updated, Ready, Available int32
	// CurrentRevision is the one that an update started from, and UpdateRevision the
	// newest. Only StatefulSets and CloneSets name them.
	CurrentRevision, UpdateRevision string
}

// Pods returns the count that the spec asks for. It means nothing for a DaemonSet.
func (c *Common) Pods() int64 { return int64(ptr.Deref(c.Replicas, 1)) }

// Serves reports whether a Service with this selector gets pods from the workload.
func (c *Common) Serves(selector map[string]string) bool {
	return c.Pods() > 0 && core.Selects(selector, c.Template.Labels)
}

func (c *Common) common() *Common { return c }

// value is a pointer to a type that embeds Common.
type value[T any] interface {
	*T
	common() *Common
}

// Of returns the common part of a Deployment, a StatefulSet, a DaemonSet or a CloneSet,
// and nil for anything else.
func Of(o *stores.Object) *Common {
	if o != nil {
		if v, ok := o.Unpacked().(interface{ common() *Common }); ok {
			return v.common()
		}
	}
	return nil
}

// Size returns how many pods a workload asks for. For a DaemonSet that is what its
// status says, so it is 0 unless Status.Observed, and no rendering may depend on it.
func Size(o *stores.Object) int64 {
	if set := stores.ValueOf[DaemonSet](o); set != nil {
		return int64(max(set.Status.Replicas, 0))
	}
	return max(Of(o).Pods(), 0)
}

// merge keeps the live status, and a replica count that another writer owns.
func merge[T any, P value[T]](live, merged *stores.Object) {
	kept, running := P(new(*stores.ValueOf[T](merged))), Of(live)
	kept.common().Status = running.Status
	if kept.common().Replicas == nil && live.ForeignReplicas {
		kept.common().Replicas, merged.ForeignReplicas = running.Replicas, true
	}
	merged.Value = kept
}

func shrink(o *stores.Object, pool *stores.Pool) {
	core.SharePods(pool, Of(o).Selector, &Of(o).Template)
}

// links makes a workload use its pods' links, and so pass them on to a Rollout that
// acts on it or borrows its template.
func links(o *stores.Object) (uses, affects []stores.Key) {
	uses = core.PodLinks(o.Key.Namespace, &Of(o).Template)
	if set := stores.ValueOf[StatefulSet](o); set != nil {
		for i := range set.VolumeClaimTemplates {
			uses = append(uses, core.ClaimOf(&set.VolumeClaimTemplates[i].Spec).Links()...)
		}
	}
	return uses, nil
}
