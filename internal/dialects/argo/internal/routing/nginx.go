package routing

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/stores"
)

const nginxField = routingField + ".nginx"

// nginx routing copies each stable Ingress into a canary Ingress with a weight.
var nginx = router{
	name: "nginx", kinds: []*stores.Kind{route.Ingresses}, maxWeight: true,
	used:  func(t *v1alpha1.RolloutTrafficRouting) bool { return t.Nginx != nil },
	reads: func(r *rollout) []stores.Key { return r.keys(route.Ingresses, r.stableIngresses()) },
	creates: func(r *rollout) []stores.Key {
		var keys []stores.Key
		for _, ref := range r.stableIngresses() {
			keys = append(keys, r.canaryIngress(ref.name))
		}
		return keys
	},
	check: (*checker).checkNginx,
}

func (r *rollout) stableIngresses() []reference {
	spec := r.routing.Nginx
	return oneOrMany(spec.StableIngress, nginxField+".stableIngress", spec.StableIngresses, nginxField+".stableIngresses")
}

func (r *rollout) canaryIngress(stable string) stores.Key {
	return route.Ingresses.Key(r.Namespace, canaryName(r.Name+"-"+stable))
}

// canaryName adds the controller's suffix, within the longest name allowed.
func canaryName(base string) string {
	const suffix, longest = "-canary", 253
	return base[:min(len(base), longest-len(suffix))] + suffix
}

func (c *checker) checkNginx() {
	spec := c.routing.Nginx
	c.requireOneOf(nginxField, "stableIngress", spec.StableIngress != "", "stableIngresses", len(spec.StableIngresses) > 0)
	c.checkNginxAnnotations()
	outcome := refuses
	if c.routing.ALB != nil {
		outcome = loops // it validates only ALB's Ingresses when it has both
	}
	for _, ref := range c.stableIngresses() {
		in, found := c.requireIngress(ref, outcome)
		if !found {
			continue
		}
		c.requireOnlyServices(in)
		if c.canary.StableService != "" {
			c.requirePathTo(in, c.canary.StableService, outcome)
			c.checkCanaryCopy(in)
		}
		c.requireFreeName(c.canaryIngress(ref.name), ref.field, "rename the Ingress or the Rollout")
	}
}

// checkCanaryCopy judges the Ingress that the controller copies, with the canary Service in
// place of the stable one and all else as it is.
func (c *checker) checkCanaryCopy(in ingress) {
	if key := c.nginxPrefix() + "/ssl-passthrough"; in.object.Annotations[key] == "true" {
		c.report.Add(weightsIgnored, in.field, "%s passes TLS through, and NGINX hands those connections to the stable Service without a look at the canary Ingress", in.object.Key).
			Related(in.object.Key, route.AnnotationField(key)).Fix("end TLS at NGINX, or use a router that splits TLS routes, such as Istio or Gateway API")
	}
	o, _ := c.view.Get(core.Services.Key(c.Namespace, c.canary.CanaryService))
	stable := core.Services.Key(c.Namespace, c.canary.StableService)
	canary := stores.ValueOf[core.Service](o)
	if canary == nil {
		return
	}
	for _, backend := range route.BackendsTo(in.object, stable) {
		// ingress-nginx also finds a port by its targetPort.
		served := func(p corev1.ServicePort) bool { return backend.LeadsTo(p) || p.TargetPort == backend.Port }
		if backend.NamesPort() && !slices.ContainsFunc(canary.Ports, served) {
			c.report.Add(destinationEmpty, in.field, "the canary Ingress copies the port %s from %s, and %s has no such port, so the canary gets no requests", backend.Port.String(), in.object.Key, o.Key).
				Related(o.Key, "spec.ports").Fix("give %s the same ports as %s", o.Key.Name, stable.Name)
			return
		}
	}
}

func (r *rollout) nginxPrefix() string {
	return cmp.Or(r.routing.Nginx.AnnotationPrefix, "nginx.ingress.kubernetes.io")
}

func (c *checker) checkNginxAnnotations() {
	spec := c.routing.Nginx
	if spec.AnnotationPrefix != "" && !c.requireAnnotationKey(spec.AnnotationPrefix+"/canary", nginxField.Child("annotationPrefix"), "give a DNS name without a slash") {
		return
	}
	prefix := c.nginxPrefix()
	for _, key := range slices.Sorted(maps.Keys(spec.AdditionalIngressAnnotations)) {
		at := decode.Entry(nginxField.Child("additionalIngressAnnotations"), key)
		if !strings.HasPrefix(key, prefix) {
			key = prefix + "/" + key
		}
		c.requireAnnotationKey(withoutValue(key), at, "correct the key; one with a prefix of its own belongs under canaryIngressAnnotations")
	}
	for _, key := range slices.Sorted(maps.Keys(spec.CanaryIngressAnnotations)) {
		c.requireAnnotationKey(withoutValue(key), decode.Entry(nginxField.Child("canaryIngressAnnotations"), key), "correct the key")
	}
}

// withoutValue masks what a missing space has run into a key, which may be a
// header's value. Such a key is not valid either way.
func withoutValue(key string) string {
	if end := strings.IndexAny(key, ":= ,"); end >= 0 {
		return key[:end+1] + redact.Mask
	}
	return key
}
