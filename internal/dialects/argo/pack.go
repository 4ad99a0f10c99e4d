package argo

import (
	"reflect"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/stores"
)

func shrinkRollout(o *stores.Object, pool *stores.Pool) {
	ro := rolloutOf(o)
	stores.ShareMap(pool, &ro.Labels)
	stores.ShareMap(pool, &ro.Annotations)
	core.SharePods(pool, ro.Spec.Selector, &ro.Spec.Template)
}

// packRollout holds a Rollout as protobuf, which takes a fraction of the structs' memory
// and is read ten times as fast as JSON.
func packRollout(o *stores.Object, pool *stores.Pool) {
	ro := stores.ValueOf[storedRollout](o)
	if ro.proposed || !survivesProtobuf(ro.Spec) {
		return
	}
	encoded, _ := ro.Marshal() // No value of these types fails to encode.
	kind, restartApplied := ro.TypeMeta, ro.restartApplied
	stores.PackValue(pool, o, encoded, func(encoded []byte) *storedRollout {
		ro := &storedRollout{restartApplied: restartApplied}
		_ = ro.Unmarshal(encoded) // Marshal wrote it.
		ro.TypeMeta = kind
		return ro
	})
}

// survivesProtobuf is false for a spec with an empty list or map, which would come back as
// none: Argo tells the two apart. In a pod template Kubernetes does not, since it stores
// ReplicaSets as protobuf.
func survivesProtobuf(spec v1alpha1.RolloutSpec) bool {
	spec.Template = corev1.PodTemplateSpec{}
	var back v1alpha1.RolloutSpec
	encoded, err := spec.Marshal()
	return err == nil && back.Unmarshal(encoded) == nil && reflect.DeepEqual(&spec, &back)
}
