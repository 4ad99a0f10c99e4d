package argo

import (
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/marks"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var serviceLosesPods = &validation.Rule{
	ID: "service-loses-pods", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "A Service that no Rollout names should go on selecting the pods that it serves",
	Why: "The controller neither checks nor moves its selector. If that holds a pod template hash, " +
		"or a label that only one revision has, the Rollout turns healthy while the Service has no endpoints.",
}

// checkUnnamedServices judges the Services that select the Rollout's pods although
// no Rollout names them. old is empty on a create, and ro on a delete.
func checkUnnamedServices(old, ro resolved, change *pipeline.Change, report *pipeline.Report) {
	running, next := settledLabels(old), settledLabels(ro)
	self, labelSets := change.Old, []map[string]string{running, next}
	switch {
	case running == nil && next == nil:
		return
	case running == nil:
		self, labelSets = change.New, labelSets[1:]
	case next == nil || maps.Equal(running, next):
		labelSets = labelSets[:1]
	}
	for _, o := range core.MaySelect(change, core.Services, self.Key.Namespace, labelSets...) {
		service := stores.ValueOf[core.Service](o)
		// The controller takes its hash out of a Service that it lets go.
		if o.Owner != nil || steers(self, o.Key.Name) {
			continue
		}
		before := serviceIn(change.Before, o.Key)
		served := before != nil && core.Selects(before.Selector, running)
		var finding *pipeline.FindingBuilder
		switch selectsOld, selectsNew := core.Selects(service.Selector, running), core.Selects(service.Selector, next); {
		case service.PinnedTo(marks.HashLabel) != "" && (selectsOld || selectsNew):
			outcome := "no later revision gets its traffic"
			if ro.Rollout == nil {
				outcome = "it has no endpoints once this Rollout is gone"
			}
			finding = report.Add(serviceLosesPods, "spec", "%s is pinned to %s=%s, which nothing moves or removes, so %s", o.Key, marks.HashLabel, service.PinnedTo(marks.HashLabel), outcome).
				Fix("remove %s from its selector", marks.HashLabel)
			if ro.Rollout == nil {
				finding.Urgent() // the pin is an old fault, but only now does it cost the Service its pods
			}
		case !served || next == nil || selectsOld == selectsNew || servedByOthers(change, self.Key, service.Selector):
			continue
		case selectsOld:
			label := unmatched(service.Selector, next)[0]
			finding = report.Add(serviceLosesPods, "spec", "%s selects %s=%s, which the new pods lack, so it has no endpoints once they have taken over", o.Key, label, service.Selector[label]).
				Fix("keep the label on the pods, or first remove it from the Service's selector")
		default:
			label := unmatched(service.Selector, running)[0]
			finding = report.Add(serviceLosesPods, "spec", "%s now selects %s=%s, which the running pods lack, so it has no endpoints until a new pod is ready, and then sends everything to the new pods", o.Key, label, service.Selector[label]).
				Fix("select only labels that both revisions have")
		}
		finding.Related(o.Key, "spec.selector")
	}
}

// settledLabels returns the labels of a Rollout's pods between updates, or nil
// if it has no pods or they are unknown.
func settledLabels(ro resolved) map[string]string {
	if ro.Rollout == nil || !ro.known || replicasOf(ro.Rollout) == 0 {
		return nil
	}
	return podLabels(ro.Rollout, true)
}

// servedByOthers reports whether a selector takes in the pods of a Deployment or
// of another Rollout than self.
func servedByOthers(change *pipeline.Change, self stores.Key, selector map[string]string) bool {
	return workload.DeploymentServing(change, self.Namespace, selector) != nil ||
		slices.ContainsFunc(core.Selected(change, self.Namespace, selector), func(o *stores.Object) bool {
			other := rolloutOf(o)
			return other != nil && o.Key != self && core.Selects(selector, other.Spec.Template.Labels)
		})
}
