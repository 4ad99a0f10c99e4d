package capacity

import (
	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var quotas = &stores.Kind{
	Kind: "ResourceQuota", Resource: "resourcequotas", Versions: []string{"v1"}, PerDecision: true,
	Decode: core.Decoder(func(q *corev1.ResourceQuota) *corev1.ResourceQuota {
		return &corev1.ResourceQuota{Spec: q.Spec, Status: corev1.ResourceQuotaStatus{Used: q.Status.Used}}
	}),
	Merge: func(live, merged *stores.Object) {
		merged.Value = &corev1.ResourceQuota{
			Spec:   stores.ValueOf[corev1.ResourceQuota](merged).Spec,
			Status: stores.ValueOf[corev1.ResourceQuota](live).Status,
		}
	},
	Links: affectsNamespace,
}

var limitRanges = &stores.Kind{
	Kind: "LimitRange", Resource: "limitranges", Versions: []string{"v1"}, PerDecision: true,
	Decode: func(raw stores.Raw) (any, []validation.Finding) {
		l, findings := decode.Into[corev1.LimitRange](raw.JSON, raw.Strict)
		// Every bound is held against every container. A real LimitRange has three types
		// of item, with five bounds on a few resources each.
		findings = append(findings, decode.LimitSize(&l.Spec, "spec", decode.Size{Entries: 500, Text: 64 << 10})...)
		kept := &corev1.LimitRange{Spec: l.Spec}
		kept.Name = l.Name
		return kept, findings
	},
	Links: affectsNamespace,
}

func affectsNamespace(o *stores.Object) (uses, affects []stores.Key) {
	return nil, []stores.Key{stores.NamespaceKey(o.Key.Namespace)}
}

func limitRangesIn(view *stores.Snapshot, namespace string) []*corev1.LimitRange {
	var found []*corev1.LimitRange
	for _, o := range core.AffectingOfKind(view, stores.NamespaceKey(namespace), limitRanges) {
		found = append(found, stores.ValueOf[corev1.LimitRange](o))
	}
	return found
}
