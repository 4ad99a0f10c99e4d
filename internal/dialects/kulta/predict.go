package kulta

import (
	"slices"
	"strconv"
	"time"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// What depends on the stored Rollout, its status or the time.
var (
	templateEditIgnored = &validation.Rule{
		ID: "kulta-template-edit-ignored", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "The template of an existing Rollout should not change",
		Why:   "The controller only resizes ReplicaSets that exist, so the edit reaches no pod.",
	}
	promoteLeftOn = &validation.Rule{
		ID: "kulta-promote-left-on", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "The promote annotation should not stay on while pauses lie ahead",
		Why:   "The controller never removes it, so it skips every later pause.",
	}
	replicaSetTaken = &validation.Rule{
		ID: "kulta-replicaset-taken", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
		Title: "No other ReplicaSet should have the name of one of the Rollout's",
		Why:   "The controller resizes it, whoever owns it, and never runs the Rollout's own template there.",
	}
	stuck = &validation.Rule{
		ID: "kulta-stuck", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
		Title: "A live Rollout should not be past its deadline",
		Why:   "It has not finished in the time that it was given, and no edit starts it again.",
	}
)

// Predict plans a first run for a new Rollout, and the rest of the run for a
// stored one: in KULTA only creation starts anything.
func (Dialect) Predict(change *pipeline.Change, report *pipeline.Report) pipeline.Prediction {
	if change.New == nil {
		return pipeline.Prediction{}
	}
	r, old := stores.ValueOf[rollout](change.New), stores.ValueOf[rollout](change.Old)
	l := r.spec.layout()
	checkReplicaSets(change, &l, report)

	var prediction pipeline.Prediction
	if old != nil {
		checkStuck(change, r, report)
		// A new count is a spec edit like any other to the admission-only rules.
		if onlyScales(change, old, r) && strategyIsSound(&r.spec.Strategy, &l) {
			prediction.Operation = pipeline.OperationScale
		}
	}
	if change.Rendering.Plan == nil {
		return prediction
	}
	p := *change.Rendering.Plan
	if old == nil {
		p.Trigger, p.StartPods, p.LowestPods = plan.TriggerInitial, 0, 0
		if change.OldUnknown {
			report.NotChecked("spec.template", "whether %s exists already, in which case nothing rolls: %s",
				change.New.Key, change.Before.WhyUnknown(rollouts.GroupKind(), change.New.Key.Namespace))
		}
	} else {
		resume(&p, old, r, &l)
		if change.SpecEdited() {
			describeEdit(&p, &old.spec, &r.spec, report)
		}
	}
	checkPromote(change, &p, report)
	prediction.Plan = &p
	return prediction
}

func onlyScales(change *pipeline.Change, old, r *rollout) bool {
	if old.spec.replicas() == r.spec.replicas() {
		return false
	}
	unscaled := r.spec
	unscaled.Replicas = old.spec.Replicas
	return digest.JSON(unscaled.defaulted()) == change.Old.Digest
}

// resume cuts a full plan down to what is left of it.
func resume(p *plan.Plan, old, r *rollout, l *layout) {
	oldLayout := old.spec.layout()
	p.Trigger, p.StartPods = plan.TriggerNone, oldLayout.pods(max(old.spec.replicas(), 0))
	if old.spec.replicas() != r.spec.replicas() {
		p.Trigger = plan.TriggerScale
	}

	done := len(p.Steps)
	switch phase := r.status.Phase; {
	case phase == "" || phase == phaseCompleted:
	case l.strategy == plan.StrategyCanary:
		done = min(max(int(r.status.CurrentStepIndex), 0), done)
	case phase == phaseConcluded:
		done = 1
	case l.runsTwoFullSets():
		done = 0
	}
	p.Steps = slices.Clone(p.Steps[done:])
	p.MinDurationSeconds, p.LowestPods = 0, min(p.StartPods, p.FinalReplicas)
	if len(p.Steps) > 0 {
		// An edit to the current step moves its traffic at once, and no pod until the next.
		if weight := r.status.CurrentWeight; weight != nil && l.strategy == plan.StrategyCanary {
			p.Steps[0].StableReplicas, p.Steps[0].CanaryReplicas = split(r.spec.replicas(), int64(min(max(*weight, 0), fullWeight)))
		}
		// Part of the current step's wait is over, and perhaps all of it.
		p.MinDurationSeconds = shortestDuration(p.Steps[1:])
		p.LowestPods = min(p.LowestPods, p.FinalReplicas-deepestDip(l, p.Steps, p.Steps[0].CanaryReplicas))
	}

	if oldLayout.strategy != l.strategy {
		p.Notes = append(slices.Clip(p.Notes), "the ReplicaSets of the "+string(oldLayout.strategy)+" strategy keep running beside the new ones")
		p.FinalReplicas += p.StartPods
		p.LowestPods = p.StartPods
		for i := range p.Steps {
			p.Steps[i].OtherReplicas = p.StartPods
			p.Steps[i].PeakPods += p.StartPods
		}
	}
	p.PeakPods = max(p.StartPods, p.FinalReplicas)
}

func describeEdit(p *plan.Plan, old, s *spec, report *pipeline.Report) {
	if old.replicas() != s.replicas() {
		p.Changes = append(p.Changes, plan.Edit{
			Field: "replicas", Old: strconv.FormatInt(old.replicas(), 10), New: strconv.FormatInt(s.replicas(), 10),
		})
	}
	if digest.JSON(old.Strategy) != digest.JSON(s.Strategy) {
		p.Changes = append(p.Changes, plan.Edit{Field: "spec.strategy"})
	}
	if podspec.Equal(&old.Template, &s.Template) {
		return
	}
	p.Changes = append(p.Changes, plan.Edit{Field: "spec.template"})
	// Another strategy has other ReplicaSets, which are made from the new template.
	if old.layout().strategy == p.Strategy {
		report.Add(templateEditIgnored, "spec.template", "nothing will roll: the controller never changes the template of a ReplicaSet that exists").
			Fix("create a Rollout under a new name, or delete this one and its ReplicaSets first")
	}
}

// checkPromote lets the annotation end the wait that a live Rollout is in.
func checkPromote(change *pipeline.Change, p *plan.Plan, report *pipeline.Report) {
	if !promoted(change.New) || p.Strategy == plan.StrategyABTesting {
		return
	}
	ahead := p.Steps
	if change.Old != nil && len(ahead) > 0 {
		ahead = ahead[1:]
	}
	waits := func(st plan.Step) bool {
		return slices.ContainsFunc(st.Gates, func(gate plan.Gate) bool { return !gate.Background })
	}
	if slices.ContainsFunc(ahead, waits) {
		p.MinDurationSeconds = 0
		report.Add(promoteLeftOn, plan.FieldPath("metadata.annotations").Key(promoteAnnotation), "the controller never removes this annotation, so it skips every wait that lies ahead").
			Fix("set it only to end one wait, and remove it straight after")
	}
}

func promoted(o *stores.Object) bool { return o.Annotations[promoteAnnotation] == "true" }

func checkReplicaSets(change *pipeline.Change, l *layout, report *pipeline.Report) {
	for _, side := range l.sides {
		key := side.replicaSet(change.New.Key)
		set, _ := change.After.Get(key)
		if change.Old == nil && !change.OldUnknown {
			set, _ = report.Lookup(change.After, key, "metadata.name")
		}
		switch {
		case set == nil:
		case set.Owner != nil || set.Labels[managedLabel] != "true":
			report.Add(replicaSetTaken, "metadata.name", "%s is not KULTA's, and the controller resizes it all the same", key).
				Related(key, "").Fix("give the Rollout another name")
		case change.Old == nil && !change.OldUnknown:
			report.Add(replicaSetTaken, "metadata.name", "%s is left from an earlier Rollout, and keeps its old template", key).
				Related(key, "").Fix("delete that ReplicaSet first, or give the Rollout another name")
		}
	}
}

func checkStuck(change *pipeline.Change, r *rollout, report *pipeline.Report) {
	phase := r.status.Phase
	if phase != phaseProgressing && phase != phasePreview || r.spec.deadline() < 0 || promoted(change.New) {
		return
	}
	started, err := time.Parse(time.RFC3339, r.status.ProgressStartedAt)
	if err != nil {
		// Blue-green records no start, but a preview begins when the Rollout is created.
		if started = change.New.Created; started.IsZero() || phase != phasePreview || r.spec.ProgressDeadlineSeconds == nil {
			return
		}
	}
	if int64(change.Now.Sub(started)/time.Second) > r.spec.deadline() {
		report.Add(stuck, "spec.progressDeadlineSeconds", "the Rollout is stuck: it has been in phase %s since %s, past its deadline of %d s",
			phase, started.UTC().Format(time.RFC3339), r.spec.deadline()).
			Fix(`promote it with the annotation %s: "true", or raise the deadline`, promoteAnnotation).Urgent()
	}
}
