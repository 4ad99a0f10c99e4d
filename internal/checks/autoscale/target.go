package autoscale

import (
	"fmt"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/kinds/autoscaler"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

const targetField plan.FieldPath = "spec.scaleTargetRef"

var wrongTarget = &validation.Rule{
	ID: "autoscaler-wrong-target", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "An autoscaler must target the object that runs the pods",
	Why: "The API server accepts any scaleTargetRef. After a move between a Deployment and a Rollout, " +
		"one that still names the other scales nothing, or scales pods that take no part in the rollout.",
}

var autoscalersConflict = &validation.Rule{
	ID: "autoscalers-conflict", Severity: validation.SeverityWarning, Class: validation.ClassConflict,
	Title: "A Rollout can have only one autoscaler",
	Why:   "Kubernetes stops HorizontalPodAutoscalers that select the same pods (AmbiguousSelector), and KEDA works through one.",
}

func (s *subject) checkTargets() {
	if !s.scalable {
		for _, a := range s.own {
			s.reportWrongTarget(a, "%s targets this Rollout, whose kind has no scale subresource, so nothing autoscales it", a.Key)
		}
		if s.workload.TemplateIn != s.key {
			return // its pods belong to another workload, which is a proper target
		}
	}
	for _, a := range s.sameName {
		if a.Target != s.workload.TemplateIn {
			s.checkSameName(a)
		}
	}
	if source := s.workload.TemplateIn; source != s.key {
		for _, a := range autoscaler.Affecting(s.After, source) {
			s.checkTemplateSource(a)
		}
	}
	if s.Old == nil && len(s.own) == 0 {
		s.checkReplacedDeployments()
	}
}

// checkSameName judges an autoscaler whose target has the Rollout's name and another kind.
func (s *subject) checkSameName(a *autoscaler.Autoscaler) {
	if a.Target.GroupKind() != workload.Deployments.GroupKind() {
		if s.misspells(a.Target) {
			s.reportWrongTarget(a, "%s targets kind %s in API group %q, where this Rollout is not found, so it scales nothing", a.Key, a.Target.Kind, a.Target.Group)
		}
		return
	}
	if len(s.own) > 0 {
		return // the Rollout has its own
	}
	target, presence := s.report.Lookup(s.After, a.Target, "")
	if presence == stores.Absent {
		s.reportWrongTarget(a, "%s targets %s, which does not exist, so nothing autoscales this Rollout", a.Key, a.Target)
	} else if deployment := stores.ValueOf[workload.Deployment](target); deployment != nil && deployment.Pods() == 0 {
		s.reportWrongTarget(a, "%s targets %s, which has no replicas, so nothing autoscales this Rollout", a.Key, a.Target)
	}
}

// misspells reports whether a target is half this Rollout's type and half a Deployment's,
// or otherwise a Rollout that cannot exist.
func (s *subject) misspells(target stores.Key) bool {
	if target.Kind == workload.Deployments.Kind {
		return target.Group == s.key.Group
	}
	_, presence := s.After.Get(target)
	return strings.EqualFold(target.Kind, s.key.Kind) &&
		(presence == stores.Absent || slices.Contains([]string{"", "apps", "extensions", s.key.Group}, target.Group))
}

// checkTemplateSource judges an autoscaler on the workload whose template the Rollout borrows.
func (s *subject) checkTemplateSource(a *autoscaler.Autoscaler) {
	// Beside the Rollout's own, an HPA is harmless: it stops once the workload is at zero.
	if len(s.own) == 0 {
		s.reportWrongTarget(a, "%s targets %s, which only lends its template, so nothing autoscales this Rollout", a.Key, a.Target)
	} else if a.ScalesFromZero() && a.Max > 0 {
		s.report.Add(wrongTarget, "", "%s starts pods in %s, outside the rollout", a.Key, a.Target).
			Related(a.Key, targetField).Fix("delete %s once the Rollout has taken over", a.Key)
	}
}

// checkReplacedDeployments finds autoscalers left on a Deployment that the new Rollout replaces.
func (s *subject) checkReplacedDeployments() {
	if s.workload.Template == nil {
		return
	}
	for _, deployment := range workload.DeploymentsSelecting(s.Before, s.key.Namespace, s.workload.Template.Labels) {
		if _, presence := s.After.Get(deployment.Key); presence == stores.Absent {
			for _, a := range autoscaler.Affecting(s.After, deployment.Key) {
				s.reportWrongTarget(a, "%s targets %s, which does not exist, so nothing autoscales this Rollout", a.Key, a.Target)
			}
		}
	}
}

func (s *subject) reportWrongTarget(a *autoscaler.Autoscaler, format string, args ...any) {
	fix := "remove " + a.Key.String() + ", and set the Rollout's replicas"
	if s.scalable {
		fix = retarget(s.New)
	}
	s.report.Add(wrongTarget, "", format, args...).Related(a.Key, targetField).Fix("%s", fix)
}

func retarget(o *stores.Object) string {
	return fmt.Sprintf("set its scaleTargetRef to apiVersion: %s, kind: %s, name: %s", o.APIVersion, o.Key.Kind, o.Key.Name)
}

// checkLeftBehind finds the autoscaler of a deleted Rollout whose pods a Deployment takes over.
func checkLeftBehind(change *pipeline.Change, report *pipeline.Report) {
	a := autoscaler.Of(change.After, change.Old.Key)
	if a == nil {
		return
	}
	pods := change.Previous().Workload
	if pods == nil || pods.Template == nil {
		return
	}
	for _, successor := range workload.DeploymentsSelecting(change.After, a.Key.Namespace, pods.Template.Labels) {
		if autoscaler.Of(change.After, successor.Key) == nil {
			report.Add(wrongTarget, "", "%s still targets this Rollout, so nothing autoscales %s", a.Key, successor.Key).
				Related(a.Key, targetField).Fix("%s", retarget(successor))
		}
	}
}

func (s *subject) checkConflict() {
	if len(s.own) < 2 || len(s.own) == 2 && s.own[1].AdoptsHPA && !s.own[0].ScalesFromZero() {
		return
	}
	first, second := s.own[0].Key, s.own[1].Key
	s.report.Add(autoscalersConflict, "", "%s and %s both target this Rollout, so it is not autoscaled as either says", first, second).
		Related(first, targetField).Related(second, targetField).Fix("keep one, and give it the metrics of both")
}
