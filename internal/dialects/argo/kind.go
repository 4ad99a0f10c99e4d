package argo

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/analysis"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/crd"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/routing"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// controllerAnnotations prefixes the annotations that the controller keeps on a Rollout.
const controllerAnnotations = "rollout.argoproj.io/"

// storedRollout is what is kept of a Rollout.
type storedRollout struct {
	v1alpha1.Rollout
	// proposed is true if no API server has taken it yet.
	proposed bool
	// restartApplied is true if spec.restartAt came with a manifest, and so goes with it.
	restartApplied bool
}

// rolloutOf returns nil unless o is an Argo Rollout.
func rolloutOf(o *stores.Object) *v1alpha1.Rollout {
	if stored := stores.ValueOf[storedRollout](o); stored != nil {
		return &stored.Rollout
	}
	return nil
}

// Rollouts is the kind of Argo's Rollouts.
var Rollouts = &stores.Kind{
	Group: "argoproj.io", Kind: "Rollout", Resource: "rollouts", Versions: []string{"v1alpha1"}, Rollout: true,
	Decode: decodeRollout, Shrink: shrinkRollout, Pack: packRollout, Merge: mergeRollout, Links: rolloutLinks, Manages: borrowedFrom, Digest: specDigest,
}

var rolloutSchema = sync.OnceValue(crd.For[v1alpha1.RolloutSpec])

func decodeRollout(raw stores.Raw) (any, []validation.Finding) {
	ro, findings := decode.Custom[storedRollout](raw.JSON, raw.Strict)
	findings = crd.Revise(rolloutSchema(), append(findings, limitStrategy(&ro.Spec.Strategy)...), raw)
	if ro.proposed = raw.Strict; ro.proposed {
		ro.Status = v1alpha1.RolloutStatus{} // the API server drops it from a write
	}
	ro.restartApplied = ro.Spec.RestartAt != nil && appliedRestart(&ro.ObjectMeta)
	ro.Namespace, ro.Name, ro.ManagedFields = raw.Key.Namespace, raw.Key.Name, nil
	delete(ro.Annotations, corev1.LastAppliedConfigAnnotation)
	ro.Status.Conditions = mostRelevantCondition(ro.Status.Conditions)
	applyCRDDefaults(&ro.Spec.Template.Spec)
	respellPlugins(ro.Spec.Strategy.Canary)
	return ro, findings
}

func appliedRestart(meta *metav1.ObjectMeta) bool {
	return strings.Contains(meta.Annotations[corev1.LastAppliedConfigAnnotation], `"restartAt":`) ||
		slices.ContainsFunc(meta.ManagedFields, func(entry metav1.ManagedFieldsEntry) bool {
			return entry.Operation == metav1.ManagedFieldsOperationApply && entry.FieldsV1 != nil &&
				bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:restartAt"`))
		})
}

// specDigest is the same before and after the controller writes the Rollout
// back, which respells quantities and empty fields and sets replicas to 1.
func specDigest(o *stores.Object) string {
	ro := rolloutOf(o)
	spec := ro.Spec
	spec.Replicas = new(replicasOf(ro))
	encoded, _ := spec.Marshal() // The generated encoder is several times faster than JSON's, and never fails.
	return digest.Bytes(encoded)
}

func replicasOf(ro *v1alpha1.Rollout) int32 {
	if ro.Spec.Replicas == nil {
		return 1
	}
	return *ro.Spec.Replicas
}

func mergeRollout(live, merged *stores.Object) {
	was, ro := stores.ValueOf[storedRollout](live), new(*stores.ValueOf[storedRollout](merged))
	ro.Status, ro.UID, ro.Generation, ro.CreationTimestamp = was.Status, was.UID, was.Generation, was.CreationTimestamp
	if ro.Spec.Replicas == nil && live.ForeignReplicas {
		ro.Spec.Replicas, merged.ForeignReplicas = was.Spec.Replicas, true
	}
	// What `kubectl argo rollouts restart` has written, no apply takes off.
	if ro.Spec.RestartAt == nil && !was.restartApplied {
		ro.Spec.RestartAt = was.Spec.RestartAt
	}
	ro.Annotations = map[string]string{}
	for key, value := range was.Annotations {
		if strings.HasPrefix(key, controllerAnnotations) {
			ro.Annotations[key] = value
		}
	}
	maps.Copy(ro.Annotations, merged.Annotations)
	merged.Value, merged.Annotations = ro, ro.Annotations
}

func rolloutLinks(o *stores.Object) (uses, affects []stores.Key) {
	ro := rolloutOf(o)
	uses, affects = routing.Links(ro)
	uses = slices.Concat(uses, analysis.Links(ro), experimentLinks(ro), core.PodLinks(ro.Namespace, &ro.Spec.Template))
	for _, service := range servicesOf(ro) {
		uses = append(uses, core.Services.Key(ro.Namespace, service.Name), core.SteeringKey(ro.Namespace, service.Name))
	}
	if len(ephemeralOf(ro)) > 0 {
		uses = append(uses, core.PodLabelsKey(ro.Namespace, podLabels(ro, true)))
	}
	return uses, affects
}

// borrowedFrom names the workload whose template the Rollout runs. It is no Target:
// an edit to it is judged as one to any other object that the Rollout uses.
func borrowedFrom(o *stores.Object) []stores.Key {
	if key, supported := workloadKey(rolloutOf(o)); supported {
		return []stores.Key{key}
	}
	return nil
}
