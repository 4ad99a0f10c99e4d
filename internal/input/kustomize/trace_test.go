package kustomize

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/plan"
)

func TestFieldsAreTracedToTheirEdit(t *testing.T) {
	files := inMemory(map[string]string{
		"kustomization.yaml": withCart + `replicas:
- {name: cart, count: 4}
patches:
- target: {kind: Deployment, name: "ca.*"}
  patch: |
    - op: add
      path: /spec/steps
      value:
      - weight: 10
      - weight: 120
- patch: |
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: cart}
    spec:
      paused: true
- {target: {kind: Deployment}, path: patch.yaml}
- target: {kind: Service}
  patch: "- {op: add, path: /spec/paused, value: true}"`,
		"patch.yaml": "- op: replace\n  path: /spec/minReadySeconds\n  value: 9",
	})
	app := parse(t, "app.yaml", `apiVersion: v1
kind: App
images:
- name: cart
patches:
- patch: |
    - op: add
      path: /spec/revisionHistoryLimit
      value: 3
commonLabels: {team: shop}`)[0]
	docs, err := Options{Edits: Edits{
		Origin: app.Origin, Labels: Labels{Pairs: map[string]string{"team": "shop"}},
		Images:  []Image{{Name: "cart", NewName: Keep, NewTag: "2", Field: "images[0]"}},
		Patches: []Patch{{Target: &Selector{Kind: "Deployment"}, Patch: "- op: add\n  path: /spec/revisionHistoryLimit\n  value: 3", Field: "patches[0]"}},
	}}.Build(t.Context(), files, ".")
	require.NoError(t, err)
	for field, want := range map[plan.FieldPath]string{
		"spec":                                   "cart.yaml:5",
		"metadata.labels.team":                   "app.yaml:10",
		"spec.replicas":                          "kustomization.yaml:3",
		"spec.steps[1]":                          "kustomization.yaml:11",
		"spec.steps[1].weight":                   "kustomization.yaml:11",
		"spec.paused":                            "kustomization.yaml:17",
		"spec.minReadySeconds":                   "patch.yaml:3",
		"spec.revisionHistoryLimit":              "app.yaml:9",
		"spec.template.spec.containers[0].image": "cart.yaml:12",
		"spec.template.spec.containers[1].image": "app.yaml:4",
	} {
		at := docs[0].Origin.Location(field)
		assert.Equal(t, want, fmt.Sprint(at.File, ":", at.Line), field)
	}
}
