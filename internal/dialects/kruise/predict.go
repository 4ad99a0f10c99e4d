package kruise

import (
	"github.com/preroll-dev/preroll/internal/kinds/autoscaler"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// update is a change to a Rollout, to its workload or to both.
type update struct {
	*pipeline.Change
	report *pipeline.Report
	// object is the Rollout after the change, or the one that it deletes.
	object *stores.Object
	// old is nil if the Rollout is created or could not be seen.
	old, rollout *rollout
	// was and now are the workload before and after, each nil if it is absent or unknown.
	was, now   *target
	autoscaler *autoscaler.Autoscaler

	// The rest is set only where both are known.

	templates podspec.Comparison
	// midway is true if a release is under way, and progress says where it stands.
	midway   bool
	progress progress
	history  history
}

func newUpdate(change *pipeline.Change, report *pipeline.Report) *update {
	u := &update{
		Change: change, report: report, object: change.New, old: stores.ValueOf[rollout](change.Old),
		was: targetOf(change.Target.Old), now: targetOf(change.Target.New),
	}
	if u.object == nil {
		u.object = change.Old
	}
	u.rollout = stores.ValueOf[rollout](u.object)
	u.followAutoscaler()
	if u.was == nil || u.now == nil {
		return u
	}
	u.templates = podspec.Compare(templateField, &u.was.Template, &u.now.Template)
	if u.wasManaged() && u.old != nil {
		switch stage := u.old.status.stage(); stage {
		case stageRolling, stagePaused:
			u.midway, u.progress = true, u.old.status.progress()
		default:
			u.midway = stage == stageInitializing || u.was.held()
		}
	}
	u.history = u.readHistory()
	return u
}

// followAutoscaler puts the counts that an autoscaler holds in place of those that are written.
func (u *update) followAutoscaler() {
	running := int64(0)
	if u.was != nil {
		if a := autoscaler.Of(u.Before, u.was.Key); a != nil && !u.was.Status.Observed {
			u.was.size = a.Count(u.was.Replicas, 0)
		}
		running = u.was.size
	}
	if u.now == nil || !u.now.sized() {
		return
	}
	if u.autoscaler = autoscaler.Of(u.After, u.now.Key); u.autoscaler != nil {
		u.now.size = u.autoscaler.Count(u.now.Replicas, running)
	}
}

// wasManaged reports whether the Rollout already looked after this workload.
func (u *update) wasManaged() bool {
	if u.old == nil {
		return u.OldUnknown
	}
	key, _ := u.Old.Target()
	return key == u.Target.Key && !u.old.spec.Disabled
}

// Predict plans what the change starts, or what is left of a release under way.
func (Dialect) Predict(change *pipeline.Change, report *pipeline.Report) pipeline.Prediction {
	u := newUpdate(change, report)
	if change.New == nil {
		return u.deleted()
	}
	u.checkOnlyRollout()
	u.checkEditDuringRelease()
	prediction := pipeline.Prediction{Operation: u.moves()}
	if change.Rendering.Plan == nil {
		return prediction
	}
	if s := &u.rollout.spec; !s.Disabled && s.routing() != nil {
		checkScripts(change, s, report)
		u.checkServiceSelects()
		u.checkNamesFree()
		u.checkAnnotated()
	}
	if u.now == nil {
		prediction.Plan = unsizedPlan(u.object)
		prediction.Plan.Trigger, prediction.Plan.Changes = plan.TriggerNone, u.changes()
		return prediction
	}
	c := u.course()
	u.checkPartitions(c, prediction.Operation)
	if a := u.autoscaler; a != nil {
		c.note("%s sets the count, between %d and %d; the plan is for %d pods", a.Key, a.Min, a.Max, u.now.size)
	}
	prediction.Plan = c.Plan
	if !u.now.sized() && !u.now.Status.Observed {
		prediction.Plan = unsizedPlan(u.object)
		prediction.Plan.Trigger, prediction.Plan.Notes = c.Trigger, c.Notes
	}
	prediction.Plan.Changes, prediction.Held = u.changes(), c.held
	return prediction
}

func (u *update) course() *course {
	if u.was == nil {
		return u.firstCourse()
	}
	running, ready := u.history.pods, u.history.all()
	if status := u.was.Status; status.Observed {
		ready = min(ready, int64(max(status.Ready, 0))+running.extra)
	}
	c := newCourse(u.object, u.now, running, ready)
	if c.Trigger = plan.TriggerNone; u.was.size != u.now.size {
		c.Trigger = plan.TriggerScale
	}
	if u.midway {
		u.goOn(c)
	} else {
		u.begin(c)
	}
	return c
}

// firstCourse is that of a workload which is new, or whose old state cannot be seen.
func (u *update) firstCourse() *course {
	key := u.now.Key
	if _, presence := u.Before.Get(key); presence == stores.Unknown {
		u.report.NotChecked(u.rollout.workloadField(), "whether %s gets a new pod template, without which no step runs: %s", key, u.Before.WhyUnknown(key.GroupKind(), key.Namespace))
		c := newCourse(u.object, u.now, pods{stable: u.now.size}, u.now.size)
		if c.spec.Disabled || u.now.sized() && u.now.size == 0 {
			c.bypass()
		} else {
			c.start()
		}
		return c
	}
	c := newCourse(u.object, u.now, pods{}, 0)
	c.Trigger = plan.TriggerInitial
	c.finish("deploy", u.now.ownPace())
	c.note("a first deploy runs no steps")
	return c
}

// begin follows a change to a workload that is in no release.
func (u *update) begin(c *course) {
	c.resize(u.was.size, u.ownSurge, true)
	switch skip := u.whySkipped(); {
	case skip == nil && u.asksForRelease():
		u.warnOfRace()
		u.checkRerun()
		c.Trigger = plan.TriggerUpdate
		c.start()
	case !u.templates.Same:
		u.skip(c, skip)
	case c.pods.old() == 0:
	case u.now.manual:
		c.hold(manualGate)
	case u.was.manual:
		c.Trigger = plan.TriggerUpdate
		c.bypass()
	default:
		c.finish("settle", u.now.ownPace())
	}
}

func (u *update) ownSurge(size int64) int64 {
	resized := *u.now
	resized.size = size
	return resized.ownPace().Surge
}
