package workload

import (
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// The workloads that update their pods in place. Both hold *sized values.
var (
	StatefulSets = &stores.Kind{
		Group: "apps", Kind: "StatefulSet", Resource: "statefulsets", Versions: []string{"v1"}, PerDecision: true,
		Webhook: stores.NoWrites, Decode: decodeSized,
	}
	CloneSets = &stores.Kind{
		Group: "apps.kruise.io", Kind: "CloneSet", Resource: "clonesets", Versions: []string{"v1alpha1"}, PerDecision: true,
		Webhook: stores.NoWrites, Decode: decodeSized,
	}
)

// sized is what is kept of a StatefulSet or a CloneSet.
type sized struct {
	Spec struct {
		Replicas *int32 `json:"replicas"`
	} `json:"spec"`
}

func decodeSized(raw stores.Raw) (any, []validation.Finding) {
	return decode.Into[sized](raw.JSON, false)
}

// Size returns how many pods a Deployment, a StatefulSet or a CloneSet asks for.
func Size(o *stores.Object) int64 {
	var replicas *int32
	if deployment := stores.ValueOf[Deployment](o); deployment != nil {
		replicas = deployment.Replicas
	} else {
		replicas = stores.ValueOf[sized](o).Spec.Replicas
	}
	return int64(max(ptr.Deref(replicas, 1), 0))
}
