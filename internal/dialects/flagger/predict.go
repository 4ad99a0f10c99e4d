package flagger

import (
	"reflect"
	"slices"

	"github.com/preroll-dev/preroll/internal/kinds/core"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/route"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// release is a change to a Canary or to what it uses. Its subject is the Canary afterwards.
type release struct {
	*pipeline.Change
	*subject
	// old is nil if the Canary is created, or cannot be seen.
	old *canary
	// target and oldTarget are nil where the target is absent, unknown or a Service.
	target, oldTarget *workload.Common
	// templates compares their pod templates, and is Same unless there are two.
	templates podspec.Comparison
	// primary and oldPrimary are nil in a state of manifests too.
	primary, oldPrimary *stores.Object
	// initial is true until Flagger has initialized the Canary.
	initial bool
	// newTemplate is true if the target gets a template that Flagger has not run, and
	// reverted if it returns to the one that the primary has.
	newTemplate, reverted bool
	configs               configs
}

// Predict plans what Flagger does after the change: it initializes the Canary, starts a
// run, goes on with one, or stays at rest.
func (Dialect) Predict(change *pipeline.Change, report *pipeline.Report) pipeline.Prediction {
	if change.New == nil {
		checkDeletion(change, report)
		return pipeline.Prediction{}
	}
	r := newRelease(change, report)
	r.checkProviderSpelling()
	if change.Rendering.Plan == nil || r.targetAbsent() {
		return pipeline.Prediction{Operation: r.moves()}
	}
	if r.target != nil {
		r.configs = r.trackConfigs()
		r.checkSelector()
		r.checkPrimary()
		r.checkOverwrites()
	}
	r.checkAutoscaler()
	r.checkLeftBehind()
	next := r.nextSize()
	r.checkReadiness(next)
	prediction := pipeline.Prediction{Operation: r.moves(), Held: r.Suspend}
	if report.HasErrors() {
		return prediction // No pass gets as far as a run.
	}
	prediction.Plan, prediction.Full = r.plan(), r.fullRun(next)
	r.describe(prediction.Plan)
	if r.target != nil {
		r.checkPaused(prediction.Plan)
		r.checkPods(prediction)
	}
	if prediction.Plan.Starts() {
		r.noteUnseen(prediction.Plan)
	}
	return prediction
}

// noteUnseen lists what may stop a release and cannot be judged. The webhook shows each
// entry as a warning, so a change that starts nothing is spared them.
func (r *release) noteUnseen(p *plan.Plan) {
	if r.configs.usesSecrets {
		r.report.NotChecked(targetField, "the Secrets that %s uses, without which Flagger stops: preroll never reads Secrets", r.Target.Key)
	}
	if p.Trigger != plan.TriggerUpdate {
		return
	}
	run := r.schedule(position{})
	if slices.ContainsFunc(r.Analysis.Webhooks, func(h hook) bool { _, holds := r.outcomeOfRefusal(h.kind(), &run); return holds }) {
		r.report.NotChecked(analysisField.Child("webhooks"), "what a Canary's webhooks will answer: the plan assumes that all agree")
	}
	for i, m := range r.Analysis.Metrics {
		if m.TemplateRef == nil || r.SkipAnalysis {
			continue
		}
		o, _ := r.After.Get(m.TemplateRef.key(metricTemplates, r.key.Namespace))
		if t := stores.ValueOf[metricTemplate](o); t != nil && (t.hasSecret || t.provider != prometheus) {
			r.report.NotChecked(metricsField.Index(i), "whether %s takes the credentials and the query of %s", t.provider, o.Key)
		}
	}
}

func newRelease(change *pipeline.Change, report *pipeline.Report) *release {
	r := &release{
		Change: change, subject: newSubject(change.New, change.After, report), old: stores.ValueOf[canary](change.Old),
		target: workload.Of(change.Target.New), oldTarget: workload.Of(change.Target.Old),
	}
	r.templates.Same = true
	if r.target != nil && r.oldTarget != nil && r.target != r.oldTarget {
		r.templates = podspec.Compare(templateField, awake(&r.oldTarget.Template), awake(&r.target.Template))
	}
	if r.runsPods() {
		r.oldPrimary, _ = change.Before.Get(r.primaryKey(r.key.Namespace))
		r.primary, _ = change.After.Get(r.primaryKey(r.key.Namespace))
	}
	_, before := change.Before.Get(change.Target.Key)
	waitedForTarget := r.status.Phase == "" && before == stores.Absent && !r.retargeted() && r.oldPrimary == nil
	r.initial = change.Old == nil && !change.OldUnknown || r.status.Phase == phaseInitializing || waitedForTarget && change.Target.New != nil
	if !r.initial {
		r.compareTemplates()
	}
	return r
}

func (r *release) compareTemplates() {
	promoted := func(target *workload.Common) bool {
		primary := workload.Of(r.oldPrimary)
		return primary != nil && target != nil && isPromoted(&target.Template, &primary.Template)
	}
	switch {
	case r.OldUnknown, r.retargeted():
		r.newTemplate = true
	case r.Target.New == nil:
	case r.target == nil:
		r.newTemplate = !reflect.DeepEqual(stores.ValueOf[core.Service](r.Target.Old), stores.ValueOf[core.Service](r.Target.New))
	case r.oldTarget == nil:
		r.newTemplate = !promoted(r.target)
	case !r.templates.Same:
		r.reverted = promoted(r.target) && !promoted(r.oldTarget)
		r.newTemplate = !r.reverted
	case r.resumes() && r.status.Phase.atRest():
		// A template that came while the Canary was suspended has had no run. One that failed has.
		if r.oldPrimary == nil || r.status.Phase == phaseFailed {
			r.report.NotChecked("spec.suspend", "whether %s changed while the Canary was suspended, which would start a run", r.Target.Key)
		} else {
			r.newTemplate = !promoted(r.target)
		}
	}
}

func (r *release) targetAbsent() bool {
	_, presence := r.After.Get(r.Target.Key)
	return presence == stores.Absent && r.Target.Key != stores.Key{}
}

func (r *release) resumes() bool { return r.old != nil && r.old.Suspend && !r.Suspend }

func (r *release) retargeted() bool {
	return r.old != nil && r.old.targetKey(r.key.Namespace) != r.Target.Key
}

// starts reports whether Flagger sees a revision that it has not run.
func (r *release) starts() bool { return r.newTemplate || len(r.configs.changed) > 0 }

func (r *release) plan() *plan.Plan {
	switch phase := r.status.Phase; {
	case r.Suspend:
		return r.suspended()
	case r.initial:
		return r.initialize()
	case r.starts(), r.reverted && !phase.atRest():
		return r.run()
	case phase.atRest():
		return r.rest()
	}
	return r.goOn()
}

// initialize plans the first passes, which run no analysis.
func (r *release) initialize() *plan.Plan {
	pods := r.initialSize()
	c := r.newCourse(plan.TriggerInitial, pods)
	// The primary is a copy of the target, so all pods have one template.
	c.add(plan.Step{Action: "create primary", CanaryReplicas: pods.primary + pods.target, CanaryWeight: c.weight(fullWeight)})
	c.finish()
	c.note("Flagger copies the target into its primary without an analysis")
	return c.Plan
}

func (r *release) run() *plan.Plan {
	c := r.newCourse(plan.TriggerUpdate, r.runSize())
	switch phase := r.status.Phase; {
	case phase.finishing():
		c.note("the promotion that is under way ends first")
	case phase.analysing() && r.starts():
		c.note("the run that is under way starts again")
	case phase.analysing():
		c.note("Flagger does not take a return to the promoted template for a new revision: the run that is under way goes on to its end, and then this one follows")
	}
	c.begin()
	r.checkReplicasLost(c.size)
	return c.Plan
}

// goOn plans what is left of a run. Flagger applies an edit of the Canary to it at once.
func (r *release) goOn() *plan.Plan {
	pods := r.runSize()
	c := r.newCourse(scaleOrNone(r.primaryBefore(), pods.promoted), pods)
	switch phase := r.status.Phase; {
	case phase.finishing():
		c.settle(pods.primary + r.targetAfter())
		c.finish()
	case phase == phaseWaiting:
		c.begin()
	default:
		at, full := r.position(), r.schedule(position{})
		left := r.schedule(at)
		if left.stall != nil && full.stall == nil {
			r.reportStall("the run that is under way", left.stall)
		}
		c.follow(&left, at.stepsDone(&full))
		r.checkReplicasLost(pods)
	}
	return c.Plan
}

// position reads how far the run has come.
func (r *release) position() position {
	at := position{weight: min(max(r.status.CanaryWeight, 0), fullWeight), iterations: max(r.status.Iterations, 0)}
	if r.status.Phase == phaseWaitingPromotion {
		// The status no longer says, but only the end of the analysis waits there.
		return position{weight: r.schedule(position{}).weight, iterations: r.iterations()}
	}
	o, _ := r.After.Get(route.VirtualServices.Key(r.key.Namespace, r.apex()))
	if service := stores.ValueOf[route.VirtualService](o); service != nil && r.provider.mirrorsWeights {
		at.mirrored = slices.ContainsFunc(service.HTTP, func(rule route.IstioRoute) bool { return rule.Mirror != nil })
	}
	return at
}

// stepsDone counts the steps of a full run that lie behind the position.
func (at position) stepsDone(full *schedule) (done int) {
	for _, st := range full.stages {
		switch {
		case st.iteration > 0 && st.iteration <= at.iterations,
			st.iteration == 0 && st.weight <= at.weight && (at.weight > 0 || at.mirrored):
			done++
		}
	}
	return done
}

var (
	changeSuspended = &validation.Rule{
		ID: "flagger-change-suspended", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A suspended Canary should get no new revision",
		Why:   "The sync succeeds and nothing is released until somebody resumes the Canary.",
	}
	primaryRecreated = &validation.Rule{
		ID: "flagger-primary-recreated", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "A Canary's primary should not be deleted",
		Why:   "Its pods serve the traffic. Flagger makes a new one from whatever the target holds, without an analysis, and with one pod if the target is idle.",
	}
)

// rest plans a change that starts no run while none is under way.
func (r *release) rest() *plan.Plan {
	c := r.standStill()
	if r.oldPrimary != nil && r.primary == nil {
		c.LowestPods = min(c.LowestPods, c.target)
		r.report.Add(primaryRecreated, targetField, "the pods of %s stop, and Flagger then makes it anew from the target's template without an analysis, with %s", r.oldPrimary.Key, countPods(c.primary)).
			Related(r.oldPrimary.Key, "").Fix("keep the primary; to restart its pods, restart the target")
	}
	if r.reverted {
		c.note("the primary has this template already, so no run starts")
	}
	r.checkIdlePods(c.size)
	return c.Plan
}

func (r *release) suspended() *plan.Plan {
	c := r.standStill()
	c.note("the Canary is suspended, so Flagger leaves the pods and the traffic as they are")
	if !r.OldUnknown && (r.starts() || r.initial) {
		r.report.Add(changeSuspended, "spec.suspend", "the Canary is suspended, so Flagger releases nothing of this change").Fix("remove suspend when the release is to go ahead")
	}
	return c.Plan
}

// standStill is the plan in which only Kubernetes acts, on what the change itself writes.
func (r *release) standStill() course {
	pods := r.restSize()
	trigger := scaleOrNone(r.primaryBefore(), pods.primary)
	if r.reverted {
		trigger = plan.TriggerRollback
	}
	c := r.newCourse(trigger, pods)
	c.settle(pods.primary + pods.target)
	c.PeakPods = max(c.PeakPods, pods.primary+pods.targetPeak)
	return c
}

func scaleOrNone(from, to int64) plan.Trigger {
	if from != to {
		return plan.TriggerScale
	}
	return plan.TriggerNone
}
