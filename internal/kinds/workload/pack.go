package workload

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/stores"
)

// pack is a stores.Kind's Pack for a T whose fields are all exported. The template, which
// is nearly all of it, is held as protobuf, as the API server holds it. The rest is JSON.
func pack[T any, P value[T]](o *stores.Object, pool *stores.Pool) {
	rest := P(new(*stores.ValueOf[T](o)))
	template, _ := rest.common().Template.Marshal() // No value of these types fails to encode.
	rest.common().Template = corev1.PodTemplateSpec{}
	settings, _ := json.Marshal(rest)
	split := len(settings)
	stores.PackValue(pool, o, slices.Concat(settings, template), func(encoded []byte) *T {
		workload := new(T)
		_ = decode.Unmarshal(encoded[:split], workload) // Both were written above.
		_ = P(workload).common().Template.Unmarshal(encoded[split:])
		return workload
	})
}
