// Package workload reads the kinds that run pods.
package workload

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// Deployment is what is kept of a Deployment.
type Deployment struct {
	// Replicas is nil if the manifest leaves it out, which means 1.
	Replicas *int32
	Selector *metav1.LabelSelector
	Template corev1.PodTemplateSpec
	// RevisionHistoryLimit is nil if the manifest leaves it out.
	RevisionHistoryLimit *int32
}

// Pods returns the count that the spec asks for.
func (d *Deployment) Pods() int64 { return int64(ptr.Deref(d.Replicas, 1)) }

// Serves reports whether a Service with this selector gets pods from the Deployment.
func (d *Deployment) Serves(selector map[string]string) bool {
	return d.Pods() > 0 && core.Selects(selector, d.Template.Labels)
}

// Deployments holds *Deployment values. A Deployment uses its pods' links, and
// so passes them on to a Rollout that borrows its template. It is found by
// its own labels and by its selector too.
var Deployments = &stores.Kind{
	Group: "apps", Kind: "Deployment", Resource: "deployments", Versions: []string{"v1"},
	Decode: core.Decoder(func(d *appsv1.Deployment) *Deployment {
		return &Deployment{Replicas: d.Spec.Replicas, Selector: d.Spec.Selector, Template: d.Spec.Template, RevisionHistoryLimit: d.Spec.RevisionHistoryLimit}
	}),
	Merge: func(live, merged *stores.Object) {
		if d := *stores.ValueOf[Deployment](merged); d.Replicas == nil && live.ForeignReplicas {
			d.Replicas = stores.ValueOf[Deployment](live).Replicas
			merged.Value, merged.ForeignReplicas = &d, true
		}
	},
	Links: func(o *stores.Object) (uses, affects []stores.Key) {
		d, namespace := stores.ValueOf[Deployment](o), o.Key.Namespace
		uses = append(core.PodLinks(namespace, &d.Template), stores.LabelsKey(o.Key.Kind, namespace, o.Labels))
		if d.Selector != nil && len(d.Selector.MatchLabels) > 0 {
			uses = append(uses, core.SelectorKey(namespace, d.Selector.MatchLabels))
		}
		return uses, nil
	},
}

// DeploymentServing returns a Deployment from which a Service with this selector gets
// pods after a change, or nil.
func DeploymentServing(change *pipeline.Change, namespace string, selector map[string]string) *stores.Object {
	type serving struct{ stores.Key }
	return pipeline.Once(change, serving{core.PodLabelsKey(namespace, selector)}, func() *stores.Object {
		for _, o := range core.Selected(change, namespace, selector) {
			if d := stores.ValueOf[Deployment](o); d != nil && d.Serves(selector) {
				return o
			}
		}
		return nil
	})
}

// DeploymentsSelecting returns the Deployments whose selector takes in pods with these
// labels, in key order: those that serve the same application.
func DeploymentsSelecting(view *stores.Snapshot, namespace string, labels map[string]string) []*stores.Object {
	if len(labels) == 0 {
		return nil
	}
	var found []*stores.Object
	for _, o := range view.Users(core.PodLabelsKey(namespace, labels)) {
		if d := stores.ValueOf[Deployment](o); d != nil && !o.Terminating && d.Selector != nil && core.Selects(d.Selector.MatchLabels, labels) {
			found = append(found, o)
		}
	}
	return found
}
