package pods

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/checks/internal/newpods"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var safeguardLost = &validation.Rule{
	ID: "probe-or-resources-lost", Severity: validation.SeverityWarning, Class: validation.ClassSpec,
	Title: "An update should not drop a container's probes or all its resources",
	Why:   "A patch on a custom resource replaces the whole container list, so they are often lost by accident. Without a readiness probe, a broken revision passes every step.",
}

// safeguard is a part of a container whose loss has a consequence.
type safeguard struct {
	field, consequence string
	has                func(*corev1.Container) bool
}

func safeguards() []safeguard {
	return []safeguard{
		{"readinessProbe", "its pods count as ready and get traffic as soon as they start", func(c *corev1.Container) bool { return c.ReadinessProbe != nil }},
		{"livenessProbe", "it is no longer restarted when it hangs", func(c *corev1.Container) bool { return c.LivenessProbe != nil }},
		{"startupProbe", "a slow start is no longer waited for", func(c *corev1.Container) bool { return c.StartupProbe != nil }},
		{"resources", "its pods are scheduled as if it needed nothing", func(c *corev1.Container) bool { return len(c.Resources.Requests)+len(c.Resources.Limits) > 0 }},
	}
}

func checkSafeguards(change *pipeline.Change, report *pipeline.Report) {
	workload := change.Rendering.Workload
	if change.Old == nil || change.Prediction.Plan.Trigger != plan.TriggerUpdate {
		return
	}
	containers := workload.Template.Spec.Containers
	for i := range containers {
		lost := lostBy(change, containers, i)
		if len(lost) == 0 {
			continue
		}
		fields := make([]string, len(lost))
		for j, s := range lost {
			fields[j] = s.field
		}
		newpods.InTemplate(change, report, safeguardLost, workload.TemplateField.Child("spec.containers").Index(i),
			"container %s loses its %s: %s", containers[i].Name, strings.Join(fields, " and "), lost[0].consequence).
			Fix("if that is not meant, look for a patch that replaces the container list instead of merging into it")
	}
}

func lostBy(change *pipeline.Change, containers []corev1.Container, i int) []safeguard {
	lacking := slices.DeleteFunc(safeguards(), func(s safeguard) bool { return s.has(&containers[i]) })
	if len(lacking) == 0 {
		return nil
	}
	old := change.Previous().Workload
	if old == nil || old.Template == nil {
		return nil
	}
	before := old.Template.Spec.Containers
	j := slices.IndexFunc(before, func(c corev1.Container) bool { return c.Name == containers[i].Name })
	if j < 0 && len(before) == 1 && len(containers) == 1 {
		j = 0 // renamed
	}
	return slices.DeleteFunc(lacking, func(s safeguard) bool { return j < 0 || !s.has(&before[j]) })
}
