package workload

import (
	appsv1 "k8s.io/api/apps/v1"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// Deployment is what is kept of a Deployment.
type Deployment struct {
	Common
	Strategy appsv1.DeploymentStrategy
	Paused   bool
	// ProgressDeadlineSeconds is nil if the manifest leaves it out, which means 600.
	ProgressDeadlineSeconds *int32
}

// Deployments holds *Deployment values. A Deployment is found by its own labels and by
// its selector too.
var Deployments = &stores.Kind{
	Group: "apps", Kind: "Deployment", Resource: "deployments", Versions: []string{"v1"}, Workload: true,
	Decode: core.Decoder(keepDeployment), Shrink: shrink, Pack: pack[Deployment], Merge: merge[Deployment], Digest: specDigest,
	Links: func(o *stores.Object) (uses, affects []stores.Key) {
		d, namespace := stores.ValueOf[Deployment](o), o.Key.Namespace
		uses = append(core.PodLinks(namespace, &d.Template), stores.LabelsKey(o.Key.Kind, namespace, o.Labels))
		if d.Selector != nil && len(d.Selector.MatchLabels) > 0 {
			uses = append(uses, core.SelectorKey(namespace, d.Selector.MatchLabels))
		}
		return uses, nil
	},
}

func keepDeployment(d *appsv1.Deployment) *Deployment {
	spec, status := &d.Spec, &d.Status
	return &Deployment{
		Common: Common{
			Replicas: spec.Replicas, Selector: spec.Selector, Template: spec.Template,
			MinReadySeconds: spec.MinReadySeconds, RevisionHistoryLimit: spec.RevisionHistoryLimit,
			Status: Status{
				Observed: status.ObservedGeneration > 0 || status.Replicas > 0,
				Replicas: status.Replicas, Updated: status.UpdatedReplicas, Ready: status.ReadyReplicas, Available: status.AvailableReplicas,
			},
		},
		Strategy: spec.Strategy, Paused: spec.Paused, ProgressDeadlineSeconds: spec.ProgressDeadlineSeconds,
	}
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
