package workload

import (
	"maps"
	"strconv"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/base/decode"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const sizedForAnnotation = "deployment.kubernetes.io/max-replicas"

// ReplicaSet is what is kept of a ReplicaSet, of which a cluster has many. Its
// owner, labels, annotations and creation time are on the stores.Object. One with a
// Template has labels only while it has pods, and a Deployment's has no annotations.
type ReplicaSet struct {
	Replicas, Available int32
	// Existing counts the pods that there are, which a quota can keep below Replicas.
	Existing int32
	// SizedFor is its Deployment's replicas plus surge when it was last resized, or 0.
	SizedFor int32
	// PodLabels and Needs, what its pods cannot start without, are kept only if it has pods.
	PodLabels map[string]string
	Needs     []core.Need
	// MadeBy is the rollout controller that made it, and Template that controller's
	// TemplateDigest. Of a Deployment's ReplicaSet, MadeBy is nil and Template is this
	// package's TemplateDigest. Both are empty for any other.
	MadeBy   *stores.Controller
	Template string
	// revision is the value of MadeBy's RevisionLabel.
	revision string
	// Charged is kept only of a Deployment's ReplicaSet that has pods.
	Charged podspec.Charged
}

// ReplicaSets holds *ReplicaSet values. A ReplicaSet affects its owner.
var ReplicaSets = &stores.Kind{
	Group: "apps", Kind: "ReplicaSet", Resource: "replicasets", Versions: []string{"v1"}, PerDecision: true,
	Webhook: stores.NoWrites, Decode: decodeReplicaSet, DecodeProtobuf: decodeListedReplicaSet, Shrink: shrinkReplicaSet,
	Links: func(o *stores.Object) (uses, affects []stores.Key) {
		if o.Owner == nil {
			return nil, nil
		}
		for _, need := range stores.ValueOf[ReplicaSet](o).Needs {
			uses = append(uses, need.Key(o.Key.Namespace))
		}
		owner := schema.FromAPIVersionAndKind(o.Owner.APIVersion, o.Owner.Kind)
		return uses, []stores.Key{{Group: owner.Group, Kind: owner.Kind, Namespace: o.Key.Namespace, Name: o.Owner.Name}}
	},
}

func decodeReplicaSet(raw stores.Raw) (any, []validation.Finding) {
	rs, problems := decode.Into[appsv1.ReplicaSet](raw.JSON, raw.Strict)
	return keepReplicaSet(rs, raw.Controllers), problems
}

func decodeListedReplicaSet(message []byte, controllers []*stores.Controller) (metav1.ObjectMeta, any, error) {
	var rs appsv1.ReplicaSet
	if err := rs.Unmarshal(message); err != nil {
		return metav1.ObjectMeta{}, nil, err
	}
	return rs.ObjectMeta, keepReplicaSet(&rs, controllers), nil
}

// keepReplicaSet uses up the template, so its digest comes last.
func keepReplicaSet(rs *appsv1.ReplicaSet, controllers []*stores.Controller) *ReplicaSet {
	template := &rs.Spec.Template
	kept := &ReplicaSet{Replicas: ptr.Deref(rs.Spec.Replicas, 1), Available: rs.Status.AvailableReplicas, Existing: rs.Status.Replicas}
	if kept.Replicas > 0 {
		kept.PodLabels, kept.Needs = maps.Clone(template.Labels), core.Needs(&template.Spec)
	}
	for _, controller := range controllers {
		if controller.TemplateDigest != nil && rs.Labels[controller.RevisionLabel] != "" && len(template.Spec.Containers) > 0 {
			kept.MadeBy, kept.revision = controller, rs.Labels[controller.RevisionLabel]
			kept.Template = controller.TemplateDigest(template, rs.Annotations)
			return kept
		}
	}
	if owner := metav1.GetControllerOfNoCopy(rs); owner != nil && owner.Kind == "Deployment" {
		if kept.Replicas > 0 {
			sizedFor, _ := strconv.ParseInt(rs.Annotations[sizedForAnnotation], 10, 32)
			kept.Charged, kept.SizedFor = podspec.ChargedOf(template), int32(max(sizedFor, 0))
		}
		kept.Template = podspec.ConsumeDigest(template, dropHash)
	}
	return kept
}

// shrinkReplicaSet matters since a Deployment keeps ten old ones, each with a copy of its
// annotations, and the smallest map takes over 300 bytes.
func shrinkReplicaSet(o *stores.Object, pool *stores.Pool) {
	rs := stores.ValueOf[ReplicaSet](o)
	stores.ShareMap(pool, &rs.PodLabels)
	if rs.Template == "" {
		return
	}
	if rs.MadeBy == nil {
		o.Annotations = nil
	}
	if rs.Replicas <= 0 {
		o.Labels = nil
	}
}

// RevisionOf returns the value that a ReplicaSet has for a controller's RevisionLabel.
func RevisionOf(o *stores.Object, label string) string {
	if rs := stores.ValueOf[ReplicaSet](o); rs.MadeBy != nil && rs.MadeBy.RevisionLabel == label {
		return rs.revision
	}
	return o.Labels[label]
}

// ReplicaSetsOf returns the ReplicaSets that the object at owner controls.
func ReplicaSetsOf(view *stores.Snapshot, owner stores.Key) []*stores.Object {
	return core.AffectingOfKind(view, owner, ReplicaSets)
}
