package argo

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/argo/analysis"
	"github.com/preroll-dev/preroll/internal/argo/crd"
	"github.com/preroll-dev/preroll/internal/argo/routing"
	"github.com/preroll-dev/preroll/internal/decode"
	"github.com/preroll-dev/preroll/internal/digest"
	"github.com/preroll-dev/preroll/internal/kube"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// controllerAnnotations prefixes the annotations that the controller keeps on a Rollout.
const controllerAnnotations = "rollout.argoproj.io/"

// Rollouts holds *v1alpha1.Rollout values.
var Rollouts = &stores.Kind{
	Group: "argoproj.io", Kind: "Rollout", Resource: "rollouts", Versions: []string{"v1alpha1"}, Rollout: true,
	Decode: decodeRollout, Merge: mergeRollout, Links: rolloutLinks, Digest: specDigest,
}

var rolloutSchema = sync.OnceValue(crd.For[v1alpha1.RolloutSpec])

func decodeRollout(raw stores.Raw) (any, []validation.Finding) {
	ro, problems := decode.Into[v1alpha1.Rollout](raw.JSON, raw.Strict)
	problems = rolloutSchema().Revise(problems, &ro.Spec, raw)
	ro.Namespace, ro.Name, ro.ManagedFields = raw.Key.Namespace, raw.Key.Name, nil
	delete(ro.Annotations, corev1.LastAppliedConfigAnnotation)
	ro.Status.Conditions = tellingCondition(ro.Status.Conditions)
	applyCRDDefaults(&ro.Spec.Template.Spec)
	return ro, problems
}

// tellingCondition keeps the type of one condition, where a tenth of a stored Rollout
// would go on them all. What is read is whether there is any, and whether the spec was refused.
func tellingCondition(all []v1alpha1.RolloutCondition) []v1alpha1.RolloutCondition {
	if len(all) == 0 {
		return nil
	}
	refused := slices.IndexFunc(all, func(c v1alpha1.RolloutCondition) bool { return c.Type == v1alpha1.InvalidSpec })
	return []v1alpha1.RolloutCondition{{Type: all[max(refused, 0)].Type}}
}

// applyCRDDefaults fills in what the API server does, so that a manifest equals
// the object that it becomes.
func applyCRDDefaults(pod *corev1.PodSpec) {
	for _, containers := range [...][]corev1.Container{pod.InitContainers, pod.Containers} {
		for i := range containers {
			c := &containers[i]
			for j := range c.Ports {
				if c.Ports[j].Protocol == "" {
					c.Ports[j].Protocol = corev1.ProtocolTCP
				}
			}
			for _, probe := range [...]*corev1.Probe{c.LivenessProbe, c.ReadinessProbe, c.StartupProbe} {
				if probe != nil && probe.GRPC != nil && probe.GRPC.Service == nil {
					probe.GRPC.Service = new("")
				}
			}
			for j := range c.Env {
				if from := c.Env[j].ValueFrom; from != nil && from.FileKeyRef != nil && from.FileKeyRef.Optional == nil {
					from.FileKeyRef.Optional = new(false)
				}
			}
		}
	}
}

// specDigest is the same before and after the controller writes the Rollout
// back, which respells quantities and empty fields and sets replicas to 1.
func specDigest(o *stores.Object) string {
	type plain v1alpha1.RolloutSpec // without its MarshalJSON, which encodes twice
	ro := stores.ValueOf[v1alpha1.Rollout](o)
	spec := plain(ro.Spec)
	spec.Replicas = new(replicasOf(ro))
	return digest.JSON(&spec)
}

func replicasOf(ro *v1alpha1.Rollout) int32 {
	if ro.Spec.Replicas == nil {
		return 1
	}
	return *ro.Spec.Replicas
}

func mergeRollout(live, merged *stores.Object) {
	was, ro := stores.ValueOf[v1alpha1.Rollout](live), *stores.ValueOf[v1alpha1.Rollout](merged)
	ro.Status, ro.UID, ro.Generation, ro.CreationTimestamp = was.Status, was.UID, was.Generation, was.CreationTimestamp
	if ro.Spec.Replicas == nil && live.ForeignReplicas {
		ro.Spec.Replicas, merged.ForeignReplicas = was.Spec.Replicas, true
	}
	// `kubectl argo rollouts restart` writes this, and no later apply takes it off.
	ro.Spec.RestartAt = cmp.Or(ro.Spec.RestartAt, was.Spec.RestartAt)
	ro.Annotations = map[string]string{}
	for key, value := range was.Annotations {
		if strings.HasPrefix(key, controllerAnnotations) {
			ro.Annotations[key] = value
		}
	}
	maps.Copy(ro.Annotations, merged.Annotations)
	merged.Value, merged.Annotations = &ro, ro.Annotations
}

func rolloutLinks(o *stores.Object) (uses, affects []stores.Key) {
	ro := stores.ValueOf[v1alpha1.Rollout](o)
	uses, affects = routing.Links(ro)
	uses = slices.Concat(uses, analysis.Links(ro), experimentLinks(ro), kube.PodLinks(ro.Namespace, &ro.Spec.Template))
	for _, service := range servicesOf(ro) {
		uses = append(uses, kube.Services.Key(ro.Namespace, service.Name))
	}
	if key, supported := workloadKey(ro); supported {
		uses = append(uses, key)
	}
	return uses, affects
}
