package kubevela

import (
	"cmp"
	"encoding/json"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var (
	appRollouts = &stores.Kind{
		Group: "core.oam.dev", Kind: "AppRollout", Resource: "approllouts", Versions: []string{"v1beta1", "v1alpha2"}, Rollout: true,
		Decode: decodeAppRollout, Merge: keepStatus, Links: rolloutLinks, Digest: specDigest,
	}
	standardRollouts = &stores.Kind{
		Group: "standard.oam.dev", Kind: "Rollout", Resource: "rollouts", Versions: []string{"v1alpha1"}, Rollout: true,
		Decode: decodeStandard, Merge: keepStatus, Links: rolloutLinks, Digest: specDigest,
	}
)

func decodeAppRollout(raw stores.Raw) (any, []validation.Finding) {
	doc, findings := decode.Into[document[appRolloutSpec]](raw.JSON, raw.Strict)
	s := &doc.Spec
	r := newRollout(spec{Target: s.Target, Source: s.Source, Components: s.ComponentList, RevertOnDelete: s.RevertOnDelete, Plan: s.RolloutPlan}, doc.storedStatus(raw))
	if p := &r.spec.Plan; r.wantsEvenBatches() && *p.NumBatches >= 1 && *p.NumBatches <= mostBatches {
		p.Batches, r.filled = evenBatches(*p.TargetSize, *p.NumBatches), true
	}
	return r, withSchema(appRolloutSchema, findings, raw)
}

// wantsEvenBatches reports whether KubeVela's webhook is asked to make the batches.
func (r *rollout) wantsEvenBatches() bool {
	p := &r.spec.Plan
	return !r.standard && r.spec.Source != "" && p.TargetSize != nil && p.NumBatches != nil && p.Batches == nil
}

func decodeStandard(raw stores.Raw) (any, []validation.Finding) {
	doc, findings := decode.Into[document[standardSpec]](raw.JSON, raw.Strict)
	s := &doc.Spec
	r := newRollout(spec{Target: s.Target, Source: s.Source, Components: []string{s.ComponentName}, Plan: s.RolloutPlan}, doc.storedStatus(raw))
	r.standard = true
	return r, withSchema(standardSchema, findings, raw)
}

// storedStatus returns nothing for a write, from which the API server drops status.
func (d *document[Spec]) storedStatus(raw stores.Raw) json.RawMessage {
	if raw.Strict {
		return nil
	}
	return d.Status
}

func newRollout(s spec, rawStatus json.RawMessage) *rollout {
	s.Plan.Strategy = cmp.Or(s.Plan.Strategy, increaseFirst)
	r := &rollout{spec: s}
	if len(rawStatus) > 0 {
		read, _ := decode.Into[status](rawStatus, false)
		r.status = *read
	}
	return r
}

func keepStatus(live, merged *stores.Object) {
	r := *stores.ValueOf[rollout](merged)
	r.status = stores.ValueOf[rollout](live).status
	merged.Value = &r
}

func specDigest(o *stores.Object) string { return digest.JSON(&stores.ValueOf[rollout](o).spec) }

func rolloutLinks(o *stores.Object) (uses, affects []stores.Key) {
	r := stores.ValueOf[rollout](o)
	for _, name := range []string{r.spec.Target, r.source(), r.status.LastTarget} {
		if name != "" {
			uses = append(uses, r.revisionKey(o.Key.Namespace, name))
		}
	}
	return uses, nil
}

func (r *rollout) revisionKey(namespace, name string) stores.Key {
	if r.standard {
		return controllerRevisions.Key(namespace, name)
	}
	return appRevisions.Key(namespace, name)
}
