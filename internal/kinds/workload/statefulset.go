package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/stores"
)

// StatefulSet is what is kept of a StatefulSet.
type StatefulSet struct {
	Common
	UpdateStrategy       appsv1.StatefulSetUpdateStrategy
	PodManagementPolicy  appsv1.PodManagementPolicyType
	ServiceName          string
	VolumeClaimTemplates []corev1.PersistentVolumeClaim
	// ClaimRetention and Ordinals are nil if the manifest leaves them out.
	ClaimRetention *appsv1.StatefulSetPersistentVolumeClaimRetentionPolicy
	Ordinals       *appsv1.StatefulSetOrdinals
}

// StatefulSets holds *StatefulSet values.
var StatefulSets = &stores.Kind{
	Group: "apps", Kind: "StatefulSet", Resource: "statefulsets", Versions: []string{"v1"}, Workload: true,
	Webhook: stores.TargetWrites, Decode: core.Decoder(keepStatefulSet), Shrink: shrink, Pack: pack[StatefulSet], Merge: merge[StatefulSet], Digest: specDigest, Links: links,
}

func keepStatefulSet(s *appsv1.StatefulSet) *StatefulSet {
	spec, status := &s.Spec, &s.Status
	return &StatefulSet{
		Common: Common{
			Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template,
			MinReadySeconds: spec.MinReadySeconds, RevisionHistoryLimit: spec.RevisionHistoryLimit,
			Status: Status{
				Observed: status.ObservedGeneration > 0 || status.Replicas > 0,
				Replicas: status.Replicas, Updated: status.UpdatedReplicas, Ready: status.ReadyReplicas, Available: status.AvailableReplicas,
				CurrentRevision: status.CurrentRevision, UpdateRevision: status.UpdateRevision,
			},
		},
		UpdateStrategy: spec.UpdateStrategy, PodManagementPolicy: spec.PodManagementPolicy, ServiceName: spec.ServiceName,
		VolumeClaimTemplates: spec.VolumeClaimTemplates, ClaimRetention: spec.PersistentVolumeClaimRetentionPolicy, Ordinals: spec.Ordinals,
	}
}
