package argo

import (
	"encoding/json"
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/go-json-experiment/json/jsontext"
	corev1 "k8s.io/api/core/v1"
)

// mostRelevantCondition keeps the type of one condition, where a tenth of a stored Rollout
// would go on them all. What is read is whether there is any, and whether the spec was refused.
func mostRelevantCondition(all []v1alpha1.RolloutCondition) []v1alpha1.RolloutCondition {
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

// respellPlugins gives the plugins' settings one spelling. They are kept as text,
// and the API server sorts their keys, so a manifest would differ from its own object.
func respellPlugins(canary *v1alpha1.CanaryStrategy) {
	if canary == nil {
		return
	}
	respell := func(settings json.RawMessage) json.RawMessage {
		value := jsontext.Value(settings)
		_ = value.Canonicalize(jsontext.CanonicalizeRawInts(false)) // It leaves what it cannot read as it is.
		return json.RawMessage(value)
	}
	if canary.TrafficRouting != nil {
		for name, settings := range canary.TrafficRouting.Plugins {
			canary.TrafficRouting.Plugins[name] = respell(settings)
		}
	}
	for _, step := range canary.Steps {
		if step.Plugin != nil {
			step.Plugin.Config = respell(step.Plugin.Config)
		}
	}
}
