package kulta

import (
	_ "embed"
	"sync"

	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/base/crdschema"
	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const storedVersion = "kulta.io/v1beta1"

// maxSteps is ten for every percent of the traffic.
const maxSteps = 1000

var rollouts = &stores.Kind{
	Group: "kulta.io", Kind: "Rollout", Resource: "rollouts", Versions: []string{"v1beta1", "v1alpha1"}, Rollout: true,
	Decode: decodeRollout, Merge: merge, Links: links,
	Digest: func(o *stores.Object) string { return digest.JSON(stores.ValueOf[rollout](o).spec.defaulted()) },
}

//go:embed schema.yaml
var schemaText string

var schema = sync.OnceValue(func() *crdschema.Schema { return crdschema.Partial(schemaText) })

func decodeRollout(raw stores.Raw) (any, []validation.Finding) {
	doc, findings := decode.Into[document](raw.JSON, raw.Strict)
	if c := doc.Spec.Strategy.Canary; c != nil {
		findings = append(findings, decode.LimitList(&c.Steps, "spec.strategy.canary.steps", maxSteps)...)
	}
	r := &rollout{spec: doc.Spec}
	if len(doc.Status) > 0 && !raw.Strict { // the API server drops it from a write
		read, _ := decode.Into[status](doc.Status, false)
		r.status = *read
	}
	if !raw.Strict {
		return r, findings
	}
	if raw.APIVersion == storedVersion && doc.Spec.Advisor != nil {
		findings = append(findings, decode.Finding(decode.FieldUnknown, "spec.advisor",
			`unknown field "advisor": only kulta.io/v1alpha1 has it`, "write apiVersion: kulta.io/v1alpha1, or remove advisor"))
	}
	return r, append(findings, schema().Check(raw.JSON, findings)...)
}

// merge keeps status, and the advisor where the manifest's version cannot state one.
func merge(live, merged *stores.Object) {
	old, r := stores.ValueOf[rollout](live), *stores.ValueOf[rollout](merged)
	r.status = old.status
	if merged.APIVersion == storedVersion && r.spec.Advisor == nil {
		r.spec.Advisor = old.spec.Advisor
	}
	if r.spec.Replicas == nil && live.ForeignReplicas {
		r.spec.Replicas, merged.ForeignReplicas = old.spec.Replicas, true
	}
	merged.Value = &r
}

func links(o *stores.Object) (uses, affects []stores.Key) {
	s, namespace := &stores.ValueOf[rollout](o).spec, o.Key.Namespace
	uses = core.PodLinks(namespace, &s.Template)
	l := s.layout()
	for _, side := range l.sides {
		uses = append(uses, side.replicaSet(o.Key))
		if side.service != "" {
			uses = append(uses, core.Services.Key(namespace, side.service))
		}
	}
	if l.route != "" {
		uses = append(uses, route.HTTPRoutes.Key(namespace, l.route))
	}
	return uses, nil
}

// defaulted returns the spec as it is stored once it has passed through the
// conversion to v1beta1, so that both versions of one Rollout compare equal.
func (s spec) defaulted() spec {
	s.Replicas = new(ptr.Deref(s.Replicas, 1))
	s.MaxSurge = new(ptr.Deref(s.MaxSurge, defaultSurge))
	s.MaxUnavailable = new(ptr.Deref(s.MaxUnavailable, defaultUnavailable))
	s.ProgressDeadlineSeconds = new(ptr.Deref(s.ProgressDeadlineSeconds, defaultDeadline))
	return s
}

func (s *spec) replicas() int64 { return int64(ptr.Deref(s.Replicas, 1)) }

func (s *spec) deadline() int64 { return int64(ptr.Deref(s.ProgressDeadlineSeconds, defaultDeadline)) }
