// Package kubevela models KubeVela's batch rollouts: the core.oam.dev AppRollout
// and the standard.oam.dev Rollout.
package kubevela

import (
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Dialect is the pipeline.Dialect of KubeVela.
type Dialect struct{}

// Kinds lists the rollouts, their revisions and their workloads.
func (Dialect) Kinds() []*stores.Kind {
	return []*stores.Kind{appRollouts, standardRollouts, appRevisions, controllerRevisions, workload.Deployments, workload.StatefulSets, workload.CloneSets}
}

// Rules lists every rule that the dialect reports.
func (Dialect) Rules() []*validation.Rule {
	return []*validation.Rule{
		revisionMissing, revisionInUse, revisionUnreadable, componentUnclear, workloadKindsDiffer,
		batchesMissing, numBatchesInvalid, partitionNegative, strategyUnknown, batchSizeInvalid, batchOptionInvalid,
		hookTypeInvalid, hookMethodInvalid, hookRepeated, hookURLInvalid,
		batchesMismatch, targetSizeInvalid, workloadUnsupported, workloadMissing,
		finishedPlanEdited, runningPlanEdited, partitionLowered,
		numberIsPercent, partitionPastEnd, sourceIsTarget, fieldInert, batchIdle, runAbandoned,
	}
}

// Render judges the spec and the revisions that it names. Whether a missing
// revision matters, and what the live sizes are, depends on status: both are
// left to Predict.
func (Dialect) Render(o *stores.Object, view *stores.Snapshot, report *pipeline.Report) pipeline.Rendering {
	r := stores.ValueOf[rollout](o)
	specCheck{r, report}.run()
	if r.spec.Target == "" {
		report.Add(revisionMissing, r.targetField(), "no target revision is named, so there is nothing to roll out").
			Fix("name the revision to roll out")
	}

	source := r.spec.Source
	if r.standard {
		source = "" // It comes from status.
	}
	s := r.resolve(view, o.Key.Namespace, source)
	for _, side := range s.both() {
		if side.revision != nil {
			report.Depends(side.key.Name, side.revision.digest)
		}
	}
	if !r.standard {
		s.checkReadable(report)
		s.checkComponent(r.spec.Components, report)
		s.checkKinds(r.componentField(), report)
	}

	rendering := pipeline.Rendering{Workload: r.workload(s)}
	if !report.HasErrors() {
		rendering.Plan = r.statedPlan(s)
	}
	return rendering
}

// statedPlan is the plan as far as the spec alone gives it: that of a source as
// large as targetSize, or of a first deploy where an AppRollout has no source.
func (r *rollout) statedPlan(s *sides) *plan.Plan {
	p := &r.spec.Plan
	if p.TargetSize != nil && *p.TargetSize >= 0 && len(p.Batches) > 0 {
		size := int64(*p.TargetSize)
		m := movement{mode: s.upgradeMode(), from: size, to: size}
		if !r.standard && !s.source.named() {
			m = movement{mode: scaling, to: size}
		}
		if m.fits(p.Batches) {
			return r.plan(m, p.Batches, 0, s)
		}
	}
	return &plan.Plan{
		Strategy: plan.StrategyBatches, Trigger: plan.TriggerUpdate, Unsized: true,
		Notes: []string{"the pod counts depend on the size of the live workload"},
	}
}

func (r *rollout) workload(s *sides) *pipeline.Workload {
	c := s.target.component
	if c == nil || c.Template == nil {
		return nil
	}
	w := &pipeline.Workload{
		Template: c.Template, TemplateIn: s.target.key, TemplateField: c.TemplateField,
		Replicas: r.spec.Plan.TargetSize, ReplicasField: planField.Child("targetSize"), StepsField: batchesField,
	}
	if source := s.source.component; source != nil {
		w.Replaces = source.Template
	}
	// Such a rollout frees the room for each batch before it needs it.
	if r.spec.Plan.Strategy == decreaseFirst || s.upgradeMode() == inPlace {
		w.MaxUnavailable = 1
	}
	return w
}
