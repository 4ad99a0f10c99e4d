package kruise

import (
	"fmt"
	"slices"

	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var stepsSkipped = &validation.Rule{
	ID: "kruise-steps-skipped", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "A new pod template should go through the Rollout's steps",
	Why:   "Unless OpenKruise's webhook holds the workload, its own controller updates every pod, with no pause and no traffic control.",
}

// bypassed says why OpenKruise's webhook lets a new template through.
type bypassed struct {
	// field is the one in the workload that is to blame.
	field    plan.FieldPath
	why, fix string
}

// asksForRelease is the webhook's test of an update. A rollout id overrides the template.
func (u *update) asksForRelease() bool {
	if id := u.now.Annotations[rolloutIDAnnotation]; id != "" {
		return id != u.was.Annotations[rolloutIDAnnotation]
	}
	return !u.templates.Same
}

// losesLabel reports whether the write lacks the label by which the API server picks
// the workloads that it shows to OpenKruise's webhook.
func (u *update) losesLabel() bool {
	_, labelled := u.now.Labels[managedLabel]
	return u.now.Whole && !labelled && u.Target.Old != u.Target.New
}

// restoresMinReady reports whether a write lets the new pods of a blue-green release become
// available. The webhook guards that field only against a new template.
func (u *update) restoresMinReady() bool {
	seconds := u.now.MinReadySeconds
	return u.templates.Same && u.was.MinReadySeconds == neverAvailable && seconds != neverAvailable && (seconds > 0 || u.now.Whole)
}

func labelLost(t *target) *bypassed {
	return &bypassed{
		"metadata.labels", fmt.Sprintf("it is written whole, without the label %s", managedLabel),
		fmt.Sprintf("apply the %s instead of replacing it, or put that label in its manifest", t.Key.Kind),
	}
}

// whySkipped returns nil if the webhook holds the workload, or has no new template to hold.
func (u *update) whySkipped() *bypassed {
	s, t := &u.rollout.spec, u.now
	isStatefulSet := t.Kind == workload.StatefulSets || t.Kind == workload.AdvancedStatefulSets
	switch {
	case s.Disabled:
		return &bypassed{templateField, "the Rollout is disabled", "enable the Rollout first, in a change of its own"}
	case u.losesLabel():
		return labelLost(t)
	case !u.templates.Same && !u.asksForRelease():
		return &bypassed{annotationField(rolloutIDAnnotation), "its annotation " + rolloutIDAnnotation + " stays the same", "give that annotation a new value with each new template, or remove it"}
	case t.sized() && (t.size == 0 || t.isDeployment() && u.history.revisions == 0):
		return &bypassed{"spec.replicas", "it has no pods to compare with", "scale it up first, and then change the template"}
	case isStatefulSet && t.manual:
		return &bypassed{"spec.updateStrategy.type", "its update strategy is OnDelete", "use RollingUpdate"}
	case s.routing() != nil && u.history.revisions > 1 && (t.isDeployment() || t.Kind == workload.CloneSets):
		return &bypassed{templateField, "its pods are of more than one revision, which a router cannot split", "wait until its last update has finished"}
	}
	return nil
}

// skip plans a new template that goes round the steps.
func (u *update) skip(c *course, cause *bypassed) {
	finding := u.report.Add(stepsSkipped, u.rollout.workloadField(), "%s skips every step, because %s", u.now.Key, cause.why).
		Related(u.now.Key, cause.field).Fix("%s", cause.fix)
	if u.now.manual {
		finding.Urgent()
		c.hold(manualGate)
		return
	}
	c.Trigger = plan.TriggerUpdate
	c.note("no step runs, because %s", cause.why)
	c.bypass()
}

// warnOfRace is for a template that comes together with the Rollout that is to hold it.
func (u *update) warnOfRace() {
	if u.wasManaged() {
		return
	}
	u.report.Add(stepsSkipped, u.rollout.workloadField(), "%s gets a new template in the change that puts it under this Rollout, and skips every step unless the controller has taken it up by then", u.now.Key).
		Related(u.now.Key, templateField).Fix("apply the Rollout first, and the new template in a later change")
}

// checkRerun judges a release that only a new rollout id starts. The controller then finds
// no old revision for the stable Service, or no new one for the canary Service.
func (u *update) checkRerun() {
	s := &u.rollout.spec
	needsBoth := func(st step) bool {
		return st.steers() && (s.style() != stylePartition || st.pods(u.now.size) < u.now.size)
	}
	if u.templates.Same && u.history.old() == 0 && u.now.isDeployment() && s.makesCanaryService() && slices.ContainsFunc(s.release().Steps, needsBoth) {
		u.report.Add(releaseStalls, u.rollout.workloadField(), "a new rollout id starts a release of the template that %s already runs, which stalls at its first traffic step", u.now.Key).
			Related(u.now.Key, annotationField(rolloutIDAnnotation)).Fix("change the id only together with the pod template")
	}
}
