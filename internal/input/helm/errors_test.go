package helm

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/remote"
)

const password = "hunter2-Xy9"

func TestATemplatesErrorNamesItsLineAndNoValue(t *testing.T) {
	values := []Layer{ValuesFile("prod.yaml", []byte("password: "+password+"\nbroken: '"+password+" {{ if }}'\nfailing: '"+password+" {{ .Values.a.b }}'\n"))}
	for template, want := range map[string]string{
		`{{ .Values.image.tag }}`:                        "a.yaml:4: the template reads .Values.image.tag, but .Values.image is not set",
		`{{ required "set the tag" .Values.tag }}`:       "a.yaml:4: the chart refuses its values: set the tag",
		`{{ fail (print .Values.password " is weak") }}`: "a.yaml:4: the chart refuses its values: *** is weak",
		`{{ range .Values.password }}{{ end }}`:          "a.yaml:4: the template fails: at .Values.password: range needs a list or a mapping",
		`{{ mustToDate "2006" .Values.password }}`:       "a.yaml:4: the template fails: error calling mustToDate: parsing time ***",
		`{{ upper .Values }}`:                            "a.yaml:4: the template fails: ",
		`{{ tpl .Values.broken . }}`:                     "a.yaml:4: the template fails: the text for tpl is no valid template",
		`{{ tpl .Values.failing . }}`:                    "a.yaml:4: the template reads .Values.a.b, but .Values.a is not set",
		`{{ include "web.nmae" . }}`:                     `a.yaml:4: no template is named "web.nmae"`,
		`{{ tpYaml .Values }}`:                           `a.yaml:4: Helm has no function "tpYaml"`,
		`{{ env "HOME" }}`:                               "a chart cannot read the environment",
		`{{ expandenv "$HOME" }}`:                        "a chart cannot read the environment",
		`{{ .Values.a }`:                                 "a.yaml:4: the template does not parse: ",
		"{{ include \"f\" . }}'}\n{{ define \"f\" }}\n\n{{ .a.b.c }}{{ end }}": "a.yaml:7: the template reads .a.b.c, but .a is not set",
		"'}\n{{- if false }}\n\n{{- end }}\nb: {{ .Values.password }}: c\n#":   "a.yaml:8: as rendered, ",
	} {
		_, err := render(t, printing(template), Options{Values: values})
		require.Error(t, err, template)
		assert.Contains(t, err.Error(), want)
		assert.Contains(t, err.Error(), "\n  fix: ")
		assert.NotContains(t, err.Error(), password)
		assert.NotRegexp(t, `\b_[a-z]+\b`, err.Error(), "the budget's functions are not the author's")
	}
}

func TestAFaultOfTheChartOrItsValuesNamesTheFile(t *testing.T) {
	const needs = "-- chart/Chart.yaml --\napiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n"
	const lib = "-- lib/Chart.yaml --\n{apiVersion: v2, name: lib, version: 1.0.0}\n"
	const schema = "-- chart/values.schema.json --\n"
	file := func(text string) []Layer { return []Layer{ValuesFile("prod.yaml", []byte(text))} }
	for name, c := range map[string]struct {
		files   string
		options Options
		want    string
	}{
		"no version":        {files: "-- chart/Chart.yaml --\nname: web\n", want: "chart/Chart.yaml: Helm refuses the file: chart.metadata.version is required"},
		"a library":         {files: "-- chart/Chart.yaml --\n{name: web, version: 1.0.0, type: library}\n", want: "a library chart cannot be installed"},
		"its own values":    {files: "-- chart/values.yaml --\na: 1\nb: " + password + ": c\n", want: "chart/values.yaml:2: "},
		"a values file":     {options: Options{Values: file("a: 1\n\tb: " + password)}, want: "prod.yaml:2: "},
		"a bare value":      {options: Options{Values: file("# a\n" + password)}, want: "prod.yaml:2: the values are no mapping"},
		"a bare template":   {options: Options{Values: file("a: 1\nb: {{ " + password + " }}")}, want: "prod.yaml:2: a key is a mapping"},
		"a parameter":       {options: Options{Values: []Layer{Set(Place{}, "a=b,"+password)}}, want: "Helm cannot set the parameter"},
		"an old cluster":    {files: "-- chart/Chart.yaml --\nname: web\nversion: 1.0.0\nkubeVersion: '>=1.30'\n", options: Options{KubeVersion: "1.29"}, want: "chart/Chart.yaml:3: the chart needs Kubernetes >=1.30"},
		"not vendored":      {files: needs + "- {name: lib, version: 1.0.0}\n", want: "chart/Chart.yaml:5: the dependency lib is missing"},
		"a wrong path":      {files: needs + "- {name: lib, version: 1.0.0, repository: 'file://../lbi'}\n", want: "chart/Chart.yaml:5: the dependency lib cannot be read from lbi"},
		"a path that rises": {files: needs + "- {name: lib, version: 1.0.0, repository: 'file://../../lib'}\n", want: "is outside the repository"},
		"an absolute path":  {files: needs + "- {name: lib, version: 1.0.0, repository: 'file:///lib'}\n" + lib, want: "is outside the repository"},
		"another version":   {files: needs + "- {name: lib, version: 2.x, repository: 'file://../lib'}\n" + lib, want: "is wanted at version 2.x, but lib has 1.0.0"},
		"a dependency's values": {
			files:   needs + "- {name: lib, version: 1.x, repository: 'file://../lib'}\n" + lib,
			options: Options{Values: file("a: 1\nlib: " + password)}, want: "prod.yaml:2: the values of the dependency lib are no mapping",
		},
		"a pattern": {
			files:   schema + `{"properties": {"db": {"properties": {"password": {"pattern": "^[a-z]+$"}}}}}`,
			options: Options{Values: file("db:\n  user: a\n  password: " + password)}, want: "prod.yaml:3: the schema of the chart web refuses db.password: it must match ^[a-z]+$",
		},
		"an unknown value": {
			files:   schema + `{"properties": {"replicas": {}}, "additionalProperties": false}`,
			options: Options{Values: file("replicas: 1\nreplcas: 2")}, want: "prod.yaml:2: the schema of the chart web refuses the values: it has no field replcas",
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := render(t, filesOf(c.files), c.options)
			require.ErrorContains(t, err, c.want)
			assert.NotContains(t, err.Error(), password)
		})
	}
}

func TestASchemaReadsNothingOutsideItself(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the schema's URL was fetched") }))
	defer server.Close()
	refusing := filepath.Join(t.TempDir(), "schema.json")
	require.NoError(t, os.WriteFile(refusing, []byte("false"), 0o600))
	files := printing("")
	files["chart/values.schema.json"] = &fstest.MapFile{Data: []byte(`{"properties": {
		"a": {"$ref": "` + server.URL + `/schema.json#/definitions/a"}, "b": {"$ref": "file://` + filepath.ToSlash(refusing) + `"},
		"c": {"oneOf": [{"type": "integer"}, {"$ref": "` + server.URL + `"}]}, "d": {"type": "integer"}}}`)}

	mustRender(t, files, Options{Values: []Layer{Set(Place{}, "a=1,b=1,c=1,d=1")}})
	wrong := []Layer{Set(Place{}, "d=x")}
	_, err := render(t, files, Options{Values: wrong})
	assert.ErrorContains(t, err, "refuses d: got string, want integer")
	mustRender(t, files, Options{Values: wrong, SkipSchema: true})

	files["chart/values.schema.json"].Data = []byte(`{"$schema": "` + server.URL + `"}`)
	mustRender(t, files, Options{})
}

func TestDependenciesComeFromTheirRepositoryAtTheLockedVersion(t *testing.T) {
	served := fstest.MapFS{"index.yaml": {Data: []byte("entries: {db: [{version: 1.0.0, urls: [1.0.0.tgz]}, {version: 1.1.0, urls: [1.1.0.tgz]}]}")}}
	for _, version := range []string{"1.0.0", "1.1.0"} {
		served[version+".tgz"] = &fstest.MapFile{Data: pack(t, map[string]string{
			"Chart.yaml":       "{apiVersion: v2, name: db, version: " + version + "}",
			"templates/a.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: v{{ .Chart.Version }} }}",
		})}
	}
	server := httptest.NewServer(http.FileServerFS(served))
	defer server.Close()
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	client := remote.New(remote.Options{CacheDir: t.TempDir()})
	defer client.Close()
	chartWanting := func(version, lock string) fstest.MapFS {
		return filesOf("-- chart/Chart.yaml --\napiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n- {name: db, version: " + version + ", repository: '" + server.URL + "'}\n" + lock)
	}
	const lock = "-- chart/Chart.lock --\ndependencies: [{name: db, version: 1.0.0}]\n"

	for _, c := range []struct {
		version, lock, want string
		stale               bool
	}{{"1.x", "", "v1.1.0", false}, {"1.x", lock, "v1.0.0", false}, {"1.1.0", lock, "v1.1.0", true}} {
		chart, err := NewLoader(client).Load(t.Context(), chartWanting(c.version, c.lock), "chart")
		require.NoError(t, err)
		assert.True(t, chart.HasFetched())
		assert.Equal(t, c.stale, chart.LockError() != nil)
		documents, err := Render(t.Context(), chart, Options{})
		require.NoError(t, err)
		assert.Equal(t, c.want, documents[0].Name)
	}
	_, err := NewLoader(client).Load(t.Context(), chartWanting("2.x", ""), "chart")
	assert.ErrorContains(t, err, "chart/Chart.yaml:5: the dependency db cannot be fetched from "+server.URL+": the chart db has no version 2.x")
	_, err = NewLoader(nil).Load(t.Context(), chartWanting("1.x", ""), "chart")
	assert.ErrorIs(t, err, remote.ErrNoFetch)
}
