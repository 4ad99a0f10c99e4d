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
	if ro.proposed || !survivesProtobuf(&ro.Spec) {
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
// ReplicaSets as protobuf. A time would come back in whole seconds.
func survivesProtobuf(spec *v1alpha1.RolloutSpec) bool {
	return (spec.RestartAt == nil || spec.RestartAt.Nanosecond() == 0) && !holdsEmpty(reflect.ValueOf(spec))
}

// holdsEmpty looks for a list or map that is empty and not nil, outside a pod template.
func holdsEmpty(v reflect.Value) (found bool) {
	switch v.Kind() {
	case reflect.Pointer:
		found = holdsEmpty(v.Elem())
	case reflect.Struct:
		for i := 0; !found && i < v.NumField() && v.Type() != reflect.TypeFor[corev1.PodTemplateSpec](); i++ {
			found = holdsEmpty(v.Field(i))
		}
	case reflect.Slice, reflect.Map:
		found = !v.IsNil() && v.Len() == 0
		for _, item := range v.Seq2() {
			found = found || holdsEmpty(item)
		}
	default: // Nothing else holds one.
	}
	return found
}
