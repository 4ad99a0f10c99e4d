package podspec

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/kubernetes/pkg/apis/core"
	corevalidation "k8s.io/kubernetes/pkg/apis/core/validation"
)

// ArgoRefusal is Refusal for Argo Rollouts, which first validates the template
// itself. That check misses some faults, and refuses some things that a current
// API server allows, because it runs with every optional feature off.
func ArgoRefusal(template *corev1.PodTemplateSpec, path *field.Path) (Stage, field.ErrorList) {
	internal, err := internalTemplate(template)
	if err != nil {
		return AtController, field.ErrorList{field.InternalError(path, err)}
	}
	hideFromArgo(&internal.Spec)
	options := corevalidation.PodValidationOptions{AllowInvalidPodDeletionCost: true, AllowIndivisibleHugePagesValues: true}
	errs := append(validateTemplate(internal, path, options), tooNewForArgo(&template.Spec, path)...)
	switch {
	case len(errs) > 0:
		return AtController, errs
	case escapesArgo(template):
		return Refusal(template, path)
	}
	return podRefusal(template, path)
}

// hideFromArgo clears what Argo's check does not see. It drops privileged on
// purpose. The rest it loses by reading the template's JSON into Kubernetes'
// internal types, where these fields have another name or place.
func hideFromArgo(spec *core.PodSpec) {
	spec.HostNetwork, spec.HostPID, spec.HostIPC = false, false, false
	spec.HostUsers, spec.ShareProcessNamespace = nil, nil
	for _, list := range [][]core.Container{spec.Containers, spec.InitContainers} {
		for i := range list {
			if context := list[i].SecurityContext; context != nil && context.Privileged != nil && *context.Privileged {
				context.Privileged = nil
			}
		}
	}
	for i := range spec.Volumes {
		switch volume := &spec.Volumes[i]; {
		case volume.AzureDisk != nil:
			volume.AzureDisk.DataDiskURI = ""
		case volume.Glusterfs != nil:
			volume.Glusterfs.EndpointsName = ""
		case volume.RBD != nil:
			volume.RBD.CephMonitors, volume.RBD.RBDImage = nil, ""
		}
	}
}

// escapesArgo reports whether the template uses anything that Argo's check
// hides or waves through. Only then is a second validation worth its time.
func escapesArgo(template *corev1.PodTemplateSpec) bool {
	spec := &template.Spec
	_, hasCost := template.Annotations[corev1.PodDeletionCost]
	return hasCost || spec.HostNetwork || spec.HostPID || spec.HostIPC ||
		spec.HostUsers != nil || spec.ShareProcessNamespace != nil || spec.Resources != nil ||
		len(spec.TopologySpreadConstraints) > 0 || len(spec.Overhead) > 0 ||
		anyContainer(spec, func(c *corev1.Container) bool {
			return c.SecurityContext != nil && c.SecurityContext.Privileged != nil || hasHugePages(c.Resources.Limits)
		})
}

func hasHugePages(resources corev1.ResourceList) bool {
	for name := range resources {
		if strings.HasPrefix(string(name), corev1.ResourceHugePagesPrefix) {
			return true
		}
	}
	return false
}

// tooNewForArgo finds what the older Kubernetes library inside Argo Rollouts
// refuses and the one here can no longer be told to.
func tooNewForArgo(spec *corev1.PodSpec, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	zeroSleep := func(handler *corev1.LifecycleHandler, list string, i int, hook string) {
		if handler != nil && handler.Sleep != nil && handler.Sleep.Seconds == 0 {
			at := path.Child("spec", list).Index(i).Child("lifecycle", hook, "sleep")
			errs = append(errs, field.Invalid(at, 0, "must be greater than 0"))
		}
	}
	sleeps := func(list string, containers []corev1.Container) {
		for i := range containers {
			if lifecycle := containers[i].Lifecycle; lifecycle != nil {
				zeroSleep(lifecycle.PostStart, list, i, "postStart")
				zeroSleep(lifecycle.PreStop, list, i, "preStop")
			}
		}
	}
	sleeps("containers", spec.Containers)
	sleeps("initContainers", spec.InitContainers)
	if spec.DNSConfig != nil {
		for i, search := range spec.DNSConfig.Searches {
			if search == "." || strings.Contains(search, "_") {
				for _, why := range validation.IsDNS1123Subdomain(strings.TrimSuffix(search, ".")) {
					errs = append(errs, field.Invalid(path.Child("spec", "dnsConfig", "searches").Index(i), search, why))
				}
			}
		}
	}
	return errs
}
