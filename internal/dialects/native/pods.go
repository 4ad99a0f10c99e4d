package native

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/preroll-dev/preroll/internal/kinds/podspec"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

var podsInvalid = &validation.Rule{
	ID: "workload-pods-invalid", Severity: validation.SeverityError, Class: validation.ClassSpec,
	Title: "The pods of a Deployment, StatefulSet or DaemonSet must be valid",
	Why: "The API server checks a pod more strictly than a template. It stores the workload and refuses each new pod, so the update stalls. " +
		"It is a warning while no pod is about to be created, and for a rollback.",
}

// imageTriggers marks a workload whose images OpenShift fills in. Its manifest holds a space.
const imageTriggers = "image.openshift.io/triggers"

// podsInDoubt is true of a template that the change brings. Of one that stays, it is true
// for the workload's own edits and for an audit, unless pods have been made from it.
func (r *release) podsInDoubt() bool {
	return !r.templates.Same || r.old.Status.Updated == 0 && (r.Subject || r.Before == r.After)
}

func (r *release) checkPods(prediction pipeline.Prediction) {
	if !r.podsInDoubt() {
		return
	}
	stage, errs := podspec.Refusal(withClaims(r.New), field.NewPath("spec", "template"))
	if stage != podspec.AtPod {
		return
	}
	p := prediction.Plan
	blocks := p.Starts() && (p.Unsized || p.FinalReplicas > 0) && prediction.Operation == pipeline.OperationEdit
	for _, err := range errs {
		if r.New.Annotations[imageTriggers] != "" && strings.HasSuffix(err.Field, ".image") {
			continue
		}
		problem, fix := podspec.Explain(err)
		finding := r.report.Add(podsInvalid, plan.FieldPath(err.Field), "%s; the API server stores the %s and refuses its pods", problem, r.New.Key.Kind).Fix("%s", fix)
		if !blocks {
			finding.Warning()
		}
		if p.FinalReplicas > p.StartPods {
			finding.Urgent()
		}
	}
}

// withClaims returns a workload's template, with the volumes that a StatefulSet's
// controller adds for its claim templates.
func withClaims(o *stores.Object) *corev1.PodTemplateSpec {
	template := workload.Of(o).Template
	set := stores.ValueOf[workload.StatefulSet](o)
	if set == nil {
		return &template
	}
	template.Spec.Volumes = slices.Clone(template.Spec.Volumes)
	named := make(map[string]bool, len(template.Spec.Volumes))
	for i := range template.Spec.Volumes {
		named[template.Spec.Volumes[i].Name] = true
	}
	for i := range set.VolumeClaimTemplates {
		if name := set.VolumeClaimTemplates[i].Name; !named[name] {
			source := corev1.VolumeSource{PersistentVolumeClaim: &corev1.PersistentVolumeClaimVolumeSource{ClaimName: name}}
			template.Spec.Volumes, named[name] = append(template.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source}), true
		}
	}
	return &template
}
