package argo

import (
	"slices"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/marks"
	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var (
	serviceMismatch = &validation.Rule{
		ID: "service-selector-mismatch", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A Service that a Rollout names must select only labels of its pod template",
		Why:   "The controller marks the Rollout InvalidSpec. Labels that canaryMetadata and its like add do not count.",
	}
	serviceClaimed = &validation.Rule{
		ID: "service-claimed", Severity: validation.SeverityError, Class: validation.ClassConflict,
		Title: "A Service must be steered by one Rollout only",
		Why:   "The first Rollout marks the Service as its own, and the controller marks any other InvalidSpec.",
	}
	serviceDropsPods = &validation.Rule{
		ID: "service-drops-running-pods", Severity: validation.SeverityError, Class: validation.ClassOutage,
		Title: "A stable or active Service must go on selecting the running pods",
		Why:   "A new selector takes effect at once, and the Service has no endpoints until an update has been promoted.",
	}
	servicePinned = &validation.Rule{
		ID: "service-pinned-to-no-pods", Severity: validation.SeverityWarning, Class: validation.ClassOutage,
		Title: "A Rollout that is scaled to zero should let go of a Service that a Deployment is to serve",
		Why:   "The controller keeps its pod template hash in the selector, which the Deployment's pods do not have.",
	}
)

// servicesOf lists the Services whose selector the controller steers. Ping and
// pong take turns to carry production traffic, so both count as stable.
func servicesOf(ro *v1alpha1.Rollout) []pipeline.ServiceUse {
	services := make([]pipeline.ServiceUse, 0, 2)
	add := func(name string, field plan.FieldPath, stable bool) {
		if name != "" {
			services = append(services, pipeline.ServiceUse{Name: name, Field: field, Stable: stable, AwaitsPods: ro.Spec.Strategy.BlueGreen == nil})
		}
	}
	if blueGreen := ro.Spec.Strategy.BlueGreen; blueGreen != nil {
		add(blueGreen.ActiveService, blueGreenField+".activeService", true)
		add(blueGreen.PreviewService, blueGreenField+".previewService", false)
	} else if canary := ro.Spec.Strategy.Canary; canary != nil {
		add(canary.StableService, canaryField+".stableService", true)
		add(canary.CanaryService, canaryField+".canaryService", false)
		if canary.PingPong != nil {
			add(canary.PingPong.PingService, canaryField+".pingPong.pingService", true)
			add(canary.PingPong.PongService, canaryField+".pingPong.pongService", true)
		}
	}
	return services
}

// steers reports whether o is a Rollout that names the Service and will go on doing so.
func steers(o *stores.Object, service string) bool {
	ro := rolloutOf(o)
	return ro != nil && !o.Terminating &&
		slices.ContainsFunc(servicesOf(ro), func(use pipeline.ServiceUse) bool { return use.Name == service })
}

func serviceIn(view *stores.Snapshot, key stores.Key) *core.Service {
	o, _ := view.Get(key)
	return stores.ValueOf[core.Service](o)
}

func checkServices(ro resolved, view *stores.Snapshot, report *pipeline.Report) {
	for _, use := range servicesOf(ro.Rollout) {
		service := core.RequireService(view, report, ro.Namespace, use.Name, use.Field)
		if service == nil {
			continue
		}
		report.Depends(use.Name, digest.New().Map(service.Selector).String())
		if !ro.known {
			continue
		}
		for _, label := range unmatched(service.Selector, ro.Spec.Template.Labels) {
			reportMismatch(ro, use, label, service.Selector[label], report)
		}
	}
}

func reportMismatch(ro resolved, use pipeline.ServiceUse, label, want string, report *pipeline.Report) {
	key := core.Services.Key(ro.Namespace, use.Name)
	problem, fix := "which the pod template lacks", "add the label to the pod template, or remove it from the Service's selector"
	if got, found := ro.Spec.Template.Labels[label]; found {
		problem, fix = "and the pod template has "+label+"="+got, "make the two agree"
	}
	for _, added := range ephemeralOf(ro.Rollout) {
		if got, found := added.Labels[label]; found && got == want {
			problem = "which only " + added.name + " adds"
			fix = "remove " + label + " from the Service's selector: the controller points the Service at the right pods by itself"
		}
	}
	finding := report.Add(serviceMismatch, use.Field, "%s selects %s=%s, %s, %s", key, label, want, problem, refuses)
	ro.restsOnLabels(finding.Fix("%s", fix).Related(key, "spec.selector"))
}

// checkClaims runs per decision, since a claim is an edit of the controller's.
func checkClaims(ro resolved, change *pipeline.Change, report *pipeline.Report) {
	for _, use := range servicesOf(ro.Rollout) {
		key := core.Services.Key(ro.Namespace, use.Name)
		service := serviceIn(change.After, key)
		if service != nil && service.ClaimedBy(marks.ManagedByAnnotation) == ro.Name {
			continue
		}
		if rival := rivalFor(key, service, change); rival != nil {
			report.Add(serviceClaimed, use.Field, "%s is steered by %s, %s", key, rival.Key, refuses).
				Fix("give this Rollout a Service of its own, or remove the other's reference first").Related(key, "").Related(rival.Key, "")
			continue
		}
		// The controller clears a claim that has lapsed, but only along with a hash.
		if service != nil && service.ClaimedBy(marks.ManagedByAnnotation) != "" {
			owner := Rollouts.Key(ro.Namespace, service.ClaimedBy(marks.ManagedByAnnotation))
			if _, presence := report.Lookup(change.After, owner, use.Field); service.PinnedTo(marks.HashLabel) == "" && presence != stores.Unknown {
				report.Add(serviceClaimed, use.Field, "%s is annotated as managed by %s, %s", key, owner, refuses).
					Fix("remove the annotation %s from the Service", marks.ManagedByAnnotation).Related(key, "metadata.annotations")
			}
		}
	}
}

// rivalFor returns another Rollout that holds the Service or may get it first.
func rivalFor(key stores.Key, service *core.Service, change *pipeline.Change) *stores.Object {
	if service != nil && service.ClaimedBy(marks.ManagedByAnnotation) != "" {
		if owner, _ := change.After.Get(Rollouts.Key(key.Namespace, service.ClaimedBy(marks.ManagedByAnnotation))); steers(owner, key.Name) {
			return owner
		}
	}
	for other := range change.After.EachUser(key) {
		if other.Key == change.New.Key || !steers(other, key.Name) {
			continue
		}
		// Of two Rollouts, the one that named the Service before the change keeps it.
		if before, _ := change.Before.Get(other.Key); steers(before, key.Name) || !steers(change.Old, key.Name) {
			return other
		}
	}
	return nil
}

// checkRunningPods reports a stable Service whose new selector leaves out the
// pods that serve it now.
func checkRunningPods(old, ro resolved, change *pipeline.Change, report *pipeline.Report) {
	for _, use := range servicesOf(ro.Rollout) {
		if !use.Stable {
			continue
		}
		key := core.Services.Key(ro.Namespace, use.Name)
		before, after := serviceIn(change.Before, key), serviceIn(change.After, key)
		if before == nil || after == nil || before == after {
			continue
		}
		running := stableLabels(old, change)
		lost := unmatched(after.Selector, running)
		if running == nil || len(lost) == 0 || len(unmatched(before.Selector, running)) > 0 {
			continue
		}
		finding := report.Add(serviceDropsPods, use.Field, "%s now selects %s=%s, which the running pods lack, so it has no endpoints from the moment it is applied", key, lost[0], after.Selector[lost[0]]).
			Fix("roll the label out to the pods first, and change the selector once that update is promoted").Related(key, "spec.selector")
		// The update that the same change starts brings the endpoints back.
		if len(unmatched(after.Selector, old.Spec.Template.Labels)) > 0 && len(unmatched(after.Selector, ro.Spec.Template.Labels)) == 0 {
			finding.Warning()
		}
	}
}

// stableLabels returns the labels of the stable pods, or nil if there are none
// or they are unknown.
func stableLabels(old resolved, change *pipeline.Change) map[string]string {
	stable := old.Status.StableRS
	for _, o := range workload.ReplicaSetsOf(change.Before, change.Old.Key) {
		if rs := stores.ValueOf[workload.ReplicaSet](o); stable != "" && o.Labels[marks.HashLabel] == stable && rs.Replicas > 0 {
			return rs.PodLabels
		}
	}
	neverRan := stable == "" && old.Status.ObservedGeneration != ""
	if !old.known || neverRan || stable != old.Status.CurrentPodHash || replicasOf(old.Rollout) == 0 {
		return nil
	}
	return podLabels(old.Rollout, true)
}

// checkPinned warns of a Rollout without pods that keeps a Service from the
// pods of a Deployment, as in a move back to it.
func checkPinned(old, ro resolved, change *pipeline.Change, report *pipeline.Report) {
	if replicasOf(ro.Rollout) != 0 {
		return
	}
	// A canary adopts a Service only once it has pods; blue-green does at once.
	adopted := ro.Spec.Strategy.BlueGreen != nil || old.Rollout != nil && replicasOf(old.Rollout) > 0
	for _, use := range servicesOf(ro.Rollout) {
		key := core.Services.Key(ro.Namespace, use.Name)
		service := serviceIn(change.After, key)
		if !use.Stable || service == nil || service.PinnedTo(marks.HashLabel) == "" && !adopted {
			continue
		}
		if deployment := workload.DeploymentServing(change, ro.Namespace, service.Selector); deployment != nil {
			report.Add(servicePinned, use.Field, "the Rollout has no pods and keeps %s pinned to its pod template hash, so the pods of %s get no traffic and the Service has no endpoints", key, deployment.Key).
				Fix("once the Deployment's pods are ready, delete the Rollout instead of scaling it to 0: the controller then unpins the Service").
				Related(key, "spec.selector").Related(deployment.Key, "spec.replicas")
		}
	}
}

// entersThroughStable reports whether the requests of a canary without a router come
// in through a Service that the controller keeps on the stable pods.
func entersThroughStable(ro *v1alpha1.Rollout, p *plan.Plan, view *stores.Snapshot) bool {
	return p.Strategy == plan.StrategyCanary && len(p.Routers) == 0 &&
		slices.ContainsFunc(servicesOf(ro), func(use pipeline.ServiceUse) bool {
			if !use.Stable {
				return false
			}
			_, exposed := route.UnroutedEntranceOf(view, core.Services.Key(ro.Namespace, use.Name))
			return exposed
		})
}
