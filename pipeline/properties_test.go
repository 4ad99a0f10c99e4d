package pipeline_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/stores"
)

// world draws so many thirds of a small cluster, whose references may dangle, nest
// and cross.
func world(t *rapid.T, thirds int) map[string]string {
	name := func() string { return rapid.SampledFrom([]string{"a", "b", "c"}).Draw(t, "name") }
	makers := map[string]func(own string) string{
		"rollout": func(own string) string {
			return testmanifest.Rollout{Name: own, Image: "web:" + name(), Canary: fmt.Sprintf(
				"stableService: %s, canaryService: %s, trafficRouting: {nginx: {stableIngress: %s}}, steps: [{setWeight: 20}, {analysis: {templates: [{templateName: %s}]}}]",
				name(), name(), name(), name())}.YAML()
		},
		"service": func(own string) string { return testmanifest.Service(own, name()) },
		"ingress": func(own string) string {
			return ruletest.Object("networking.k8s.io/v1", "Ingress", own,
				"spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: "+name()+", port: {number: 80}}}}]}}]}")
		},
		"template": func(own string) string {
			return ruletest.Object("argoproj.io/v1alpha1", "AnalysisTemplate", own, rapid.SampledFrom([]string{
				"spec: {templates: [{templateName: " + name() + "}]}",
				"spec: {metrics: [{name: " + name() + ", provider: {prometheus: {address: 'http://p', query: up}}}]}",
				"spec: {metrics: 3}",
			}).Draw(t, "template"))
		},
	}
	objects := map[string]string{}
	for _, kind := range slices.Sorted(maps.Keys(makers)) {
		for _, own := range []string{"a", "b", "c"} {
			if rapid.IntRange(0, 2).Draw(t, "exists") < thirds {
				objects[kind+own] = makers[kind](own)
			}
		}
	}
	return objects
}

func inOrder(objects map[string]string) []string {
	var documents []string
	for _, key := range slices.Sorted(maps.Keys(objects)) {
		documents = append(documents, objects[key])
	}
	return documents
}

func TestRenderingOnlyTheAffectedEqualsRenderingAll(outer *testing.T) {
	p := ruletest.Pipeline(outer)
	property.Check(outer, func(t *rapid.T) {
		change := drawChange(t)
		base := ruletest.State(outer, p, change).Snapshot()
		proposal, err := p.Catalog().Resolve(base, ruletest.Decode(outer, p, change).Overlays)
		require.NoError(t, err)
		before, after := proposal.Views(base)
		evaluation, err := p.Run(outer.Context(), pipeline.Request{Before: before, After: after, Changes: proposal.Changes})
		require.NoError(t, err)

		files := renderAll(t, p, before)
		for _, outcome := range evaluation.Outcomes {
			files[outcome.Key] = outcome.File
		}
		maps.DeleteFunc(files, func(_ stores.Key, content string) bool { return content == "" })
		require.Equal(t, renderAll(t, p, after), files)
	})
}

func drawChange(t *rapid.T) ruletest.Scenario {
	return ruletest.Scenario{
		State:  ruletest.Join(inOrder(world(t, 2))...),
		Apply:  ruletest.Join(append(inOrder(world(t, 1)), testmanifest.Service("unused", "none"))...),
		Delete: ruletest.Join(inOrder(world(t, 1))...),
	}
}

func renderAll(t *rapid.T, p *pipeline.Pipeline, view *stores.Snapshot) map[stores.Key]string {
	files := map[stores.Key]string{}
	for _, kind := range p.Catalog().Kinds() {
		for _, o := range view.List(kind.GroupKind(), "") {
			file, err := p.Render(view, o.Key)
			require.NoError(t, err)
			if file != nil {
				files[o.Key] = file.Content()
			}
		}
	}
	return files
}

func TestDocumentOrderDoesNotMatter(outer *testing.T) {
	p := ruletest.Pipeline(outer)
	property.Check(outer, func(t *rapid.T) {
		change := drawChange(t)
		shuffle := func(stream string) string {
			return ruletest.Join(rapid.Permutation(strings.Split(stream, "\n---\n")).Draw(t, "order")...)
		}
		shuffled := ruletest.Scenario{State: shuffle(change.State), Apply: shuffle(change.Apply), Delete: shuffle(change.Delete)}
		want, got := ruletest.JudgeOn(outer, p, ruletest.State(outer, p, change), change), ruletest.JudgeOn(outer, p, ruletest.State(outer, p, shuffled), shuffled)
		require.Equal(t, want.Allowed, got.Allowed)
		require.Equal(t, fmt.Sprint(want.Findings), fmt.Sprint(got.Findings))
		require.Equal(t, want.Plans, got.Plans)
	})
}
