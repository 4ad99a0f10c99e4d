package plan_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const pods = "selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: 'web:#1-2'}]}}"

// drawer fills in a manifest: "#3-9" becomes a number from 3 to 9.
type drawer struct{ *rapid.T }

func (d drawer) fill(text string) string {
	for {
		before, rest, found := strings.Cut(text, "#")
		if !found {
			return text
		}
		after := strings.TrimLeft(rest, "0123456789-")
		var least, most int
		_, err := fmt.Sscanf(rest, "%d-%d", &least, &most)
		require.NoError(d, err)
		text = before + strconv.Itoa(rapid.IntRange(least, most).Draw(d.T, "number")) + after
	}
}

func (d drawer) oneOf(choices ...string) string {
	return rapid.SampledFrom(choices).Draw(d.T, "choice")
}

func (d drawer) some(choices ...string) string {
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(choices), 1, 4).Draw(d.T, "list"), ", ")
}

func (d drawer) argo() string {
	steps := "steps: [" + d.some("{setWeight: #0-100}", "{pause: {}}",
		"{experiment: {duration: 1m, templates: [{name: a, specRef: canary, replicas: #1-40}, {name: b, specRef: stable}]}}") + "]"
	strategy := d.oneOf(
		"canary: {maxSurge: #1-5, maxUnavailable: #0-3, "+steps+"}",
		"canary: {stableService: a, canaryService: b, trafficRouting: {smi: {}}, dynamicStableScale: "+d.oneOf("true", "false")+", "+steps+"}",
		"blueGreen: {activeService: a, previewReplicaCount: #1-30}")
	return ruletest.Object("argoproj.io/v1alpha1", "Rollout", "web", "spec: {replicas: #0-20, "+pods+", strategy: {"+strategy+"}}, status: {"+
		d.oneOf("", "stableRS: a, currentPodHash: b, currentStepIndex: #0-3, replicas: #10-30, updatedReplicas: #0-10")+"}")
}

func (d drawer) kulta() string {
	strategy := d.oneOf("simple: {}", "blueGreen: {activeService: a, previewService: b}",
		"abTesting: {variantAService: a, variantBService: b, variantBMatch: {header: {name: x, value: b}}}",
		"canary: {stableService: a, canaryService: b, steps: ["+d.some("{setWeight: #0-100}", "{setWeight: #0-100, pause: {}}")+"]}")
	return ruletest.Object("kulta.io/v1beta1", "Rollout", "web", "spec: {replicas: #0-20, "+pods+", strategy: {"+strategy+"}}, status: {"+
		d.oneOf("", "phase: Progressing, currentStepIndex: #0-3, currentWeight: #0-100")+"}")
}

func (d drawer) kubeVela() string {
	return ruletest.Object("core.oam.dev/v1beta1", "AppRollout", "web", "spec: {"+d.oneOf("", "sourceAppRevisionName: v1, ")+
		"targetAppRevisionName: v2, rolloutPlan: {targetSize: #8-20, rolloutStrategy: "+d.oneOf("IncreaseFirst", "DecreaseFirst")+
		", rolloutBatches: ["+d.some("{replicas: 1}", "{replicas: '#1-15%'}")+", {replicas: 100%}]}}, status: {"+
		d.oneOf("", "rollingState: rollingInBatches, currentBatch: #0-2, upgradedReplicas: #0-8, rolloutTargetSize: #8-20")+"}")
}

func (d drawer) surroundings() string {
	kind := d.oneOf("Deployment", "StatefulSet")
	revision := func(name string) string {
		return ruletest.Object("core.oam.dev/v1beta1", "ApplicationRevision", name,
			"spec: {components: [{raw: {metadata: {name: live}, spec: {workload: {apiVersion: apps/v1, kind: "+kind+", spec: {"+pods+"}}}}}]}")
	}
	return ruletest.Join(testmanifest.Service("a", "web"), testmanifest.Service("b", "web"), revision("v1"), revision("v2"),
		ruletest.Object("apps/v1", kind, "live, labels: {app.oam.dev/component: live, app.oam.dev/appRevision: v1}", "spec: {replicas: #1-8, "+pods+"}"))
}

func TestNoStepPeaksAboveItsPlan(outer *testing.T) {
	p := ruletest.Pipeline(outer)
	for dialect, draw := range map[string]func(drawer) string{"argo": drawer.argo, "kulta": drawer.kulta, "kubevela": drawer.kubeVela} {
		outer.Run(dialect, func(outer *testing.T) {
			var steps int
			property.Check(outer, func(t *rapid.T) {
				d := drawer{t}
				change := ruletest.Scenario{State: d.fill(ruletest.Join(d.surroundings(), d.oneOf(draw(d), ""))), Apply: d.fill(draw(d))}
				for _, predicted := range ruletest.JudgeOn(outer, p, ruletest.State(outer, p, change), change).Plans {
					steps += len(predicted.Steps)
					requirePeaksAgree(t, &predicted)
					if predicted.Published != nil {
						requirePeaksAgree(t, predicted.Published)
					}
				}
			})
			assert.Greater(outer, steps, 50, "too few of the cases had steps to show anything")
		})
	}
}

func requirePeaksAgree(t *rapid.T, p *plan.Plan) {
	require.LessOrEqual(t, max(p.StartPods, p.FinalReplicas), p.PeakPods)
	for i := range p.Steps {
		step := &p.Steps[i]
		require.LessOrEqual(t, step.PeakPods, p.PeakPods, step.Action)
		require.LessOrEqual(t, max(step.Pods(), step.PeakCanaryReplicas), step.PeakPods, step.Action)
	}
}
