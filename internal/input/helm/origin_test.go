package helm

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

func originOptions(t *testing.T, files fstest.MapFS) Options {
	definitions, err := manifest.Parse("app.yaml", files["app.yaml"].Data)
	require.NoError(t, err)
	at := func(field plan.FieldPath) Place { return Place{definitions[0].Origin, field} }
	return Options{ReleaseName: "web", Definition: at("spec"), Values: []Layer{
		ValuesFile("prod.yaml", files["prod.yaml"].Data), ValuesText(at("spec.text"), "other: 1\nteam: shop\n"),
		ValuesObject(at("spec.object"), []byte(`{"other":2,"replicas":3}`)), Set(at("spec.parameters[0]"), "other=3"), Set(at("spec.parameters[1]"), "mode=fast"),
	}}
}

// where locates NAME:FIELD, or a field of the object named web.
func where(documents []Document, field string) string {
	name, path, named := strings.Cut(field, ":")
	if !named {
		name, path = "web", field
	}
	document := documents[slices.IndexFunc(documents, func(d Document) bool { return d.Name == name })]
	at := document.Origin.WithUnknown([]string{"spec.replcas", "spec.steps[3].setWieght"}).Location(plan.FieldPath(path))
	return fmt.Sprintf("%s:%d", at.File, at.Line)
}

func TestAFieldIsTracedToTheLineThatTheAuthorCanEdit(t *testing.T) {
	files := sample(t, "origins")
	chart, err := NewLoader(nil).Load(t.Context(), files, "chart")
	require.NoError(t, err)
	own, err := Render(t.Context(), chart, originOptions(t, files))
	require.NoError(t, err)
	foreign, err := Render(t.Context(), chart.Foreign("web@1.0.0"), originOptions(t, files))
	require.NoError(t, err)

	for name, file := range files {
		for i, line := range strings.Split(string(file.Data), "\n") {
			_, fields, _ := strings.Cut(line, "# at ")
			for field := range strings.FieldsSeq(fields) {
				want := fmt.Sprintf("%s:%d", name, i+1)
				assert.Equal(t, want, where(own, field), field)
				if strings.HasPrefix(name, "chart/") {
					want = "app.yaml:4"
				}
				assert.Equal(t, want, where(foreign, field), "%s, from a chart of another repository", field)
			}
		}
	}
}

func TestALineThatWasParsedAgainIsTracedToTheInclude(t *testing.T) {
	documents := mustRender(t, filesOf(`-- chart/templates/_a.tpl --
{{- define "base" }}
z: 1
a: 2
{{- end }}
-- chart/templates/a.yaml --
apiVersion: v1
kind: Pod
metadata: {name: web}
spec:
  {{- merge (dict "a" 3) (include "base" . | fromYaml) | toYaml | nindent 2 }}
  last: 4
`), Options{})
	assert.Equal(t, "chart/templates/a.yaml:5", where(documents, "spec.z"))
	assert.Equal(t, "chart/templates/a.yaml:6", where(documents, "spec.last"))
}

func TestAFaultInAnotherRepositorysChartIsTheDefinitions(t *testing.T) {
	chart, err := NewLoader(nil).Load(t.Context(), printing(`{{ required "set the host" .Values.host }}`), "chart")
	require.NoError(t, err)
	_, err = Render(t.Context(), chart.Foreign("web@1.0.0"), originOptions(t, sample(t, "origins")))
	assert.ErrorContains(t, err, "app.yaml:4: in web@1.0.0/templates/a.yaml:4, the chart refuses its values: set the host")
}

func TestTheQuotedLineStartsAtTheColumn(t *testing.T) {
	files := sample(t, "origins")
	web := mustRender(t, files, originOptions(t, files))[2]
	for field, want := range map[plan.FieldPath]string{"spec.revisionHistoryLimit": "revisionHistoryLimit: ", "spec.steps[0].setWeight": "setWeight: 20"} {
		at := web.Origin.Location(field)
		assert.True(t, strings.HasPrefix(at.Source[at.Column-1:], want), "%+v", at)
	}
}
