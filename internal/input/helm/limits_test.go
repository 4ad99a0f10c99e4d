package helm

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

func requireRefusal(t *testing.T, err error, cause string) *manifest.Error {
	t.Helper()
	fault, ok := errors.AsType[*manifest.Error](err)
	require.True(t, ok, "%v", err)
	assert.Contains(t, fault.Cause, cause)
	assert.True(t, fault.Explosive)
	return fault
}

func aliasBomb() string {
	bomb := "a0: &a0 " + strings.Repeat("x", 1000) + "\n"
	for i := 1; i < 9; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [%s]\n", i, i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return bomb
}

func TestATemplateThatExplodesIsRefused(t *testing.T) {
	const (
		steps, large, deep, cycle = "million steps", "a value is larger", "nested deeper", "contains itself"
		prints, handles           = "prints more", "handle more"
		doubled                   = `{{ $l := list 1 }}{{ range 60 }}{{ $l = list $l $l }}{{ end }}`
		looped                    = `{{ $d := dict }}{{ $_ := set $d "d" $d }}`
		long                      = `{{ $s := repeat 100000 "a" }}`
	)
	for name, c := range map[string]struct{ template, cause string }{
		"a loop that calls nothing": {`{{ range 1000000000000 }}{{ end }}`, steps},
		"nested loops":              {`{{ $l := until 999 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}`, steps},
		"a loop in tpl":             {`{{ tpl "{{ range 1000000000000 }}{{ end }}" . }}`, steps},
		"calls that fork":           {`{{ define "f" }}{{ if . }}{{ template "f" (sub . 1) }}{{ template "f" (sub . 1) }}{{ end }}{{ end }}{{ template "f" 60 }}`, steps},
		"text in a loop":            {`{{ range 100000 }}` + strings.Repeat("x", 1<<16) + `{{ end }}`, prints},
		"a value in a loop":         {long + `{{ range 100000 }}{{ $s }}{{ end }}`, prints},
		"values that are kept":      {`{{ $l := list }}{{ range 1000 }}{{ $l = append $l (repeat 90000 "a") }}{{ end }}`, handles},
		"include of itself":         {`{{ define "f" }}{{ include "f" . }}{{ end }}{{ include "f" . }}`, deep},
		"template of itself":        {`{{ define "f" }}{{ template "f" }}{{ end }}{{ template "f" }}`, deep},
		"tpl of itself":             {`{{ tpl "{{ tpl . . }}" "{{ tpl . . }}" }}`, deep},
		"parentheses":               {`{{ ` + strings.Repeat("(", 200) + "1" + strings.Repeat(")", 200) + ` }}`, deep},
		"until":                     {`{{ until 1000000000000 }}`, large},
		"until, downwards":          {`{{ until -1000000000000 }}`, large},
		"a counter that overflows":  {`{{ untilStep 9223372036854775800 9223372036854775807 5 }}`, large},
		"seq":                       {`{{ seq 1000000000000 }}`, large},
		"repeat":                    {`{{ repeat 1000000000000 "ab" }}`, large},
		"indent":                    {`{{ nindent 1000000000000 "ab" }}`, large},
		"random text":               {`{{ randAlphaNum 1000000000000 }}`, large},
		"random bytes":              {`{{ randBytes 1000000000000 }}`, large},
		"replace":                   {long + `{{ replace "a" $s $s }}`, large},
		"a regular expression":      {long + `{{ regexReplaceAll "a" $s $s }}`, large},
		"join":                      {long + `{{ join $s (until 100000) }}`, large},
		"a width":                   {`{{ printf "%999999d" (until 100000) }}`, large},
		"an operand many times":     {long + `{{ printf (repeat 100000 "%[1]s") $s }}`, "limit"},
		"text that doubles":         {`{{ $s := "a" }}{{ range 60 }}{{ $s = print $s $s }}{{ end }}`, large},
		"a pipeline that doubles":   {`{{ "a"` + strings.Repeat(" | toJson", 60) + ` }}`, large},
		"a list that doubles":       {`{{ $l := list 1 }}{{ range 60 }}{{ $l = concat $l $l }}{{ end }}`, large},
		"shared parts as YAML":      {doubled + `{{ toYaml $l }}`, large},
		"shared parts, printed":     {doubled + `{{ $l }}`, large},
		"shared parts, by method":   {doubled + `{{ $_ := set .Values "l" $l }}{{ .Values.YAML }}`, large},
		"a cycle, printed":          {looped + `{{ $d }}`, cycle},
		"a cycle, compared":         {looped + `{{ eq $d $d }}`, cycle},
		"a cycle as a key":          {looped + `{{ dict $d 1 }}`, cycle},
		"a cycle, merged":           {looped + `{{ merge $d $d }}`, cycle},
		"a cycle, copied":           {looped + `{{ $d | deepCopy }}`, cycle},
		"aliases in fromYaml":       {"{{ fromYaml `" + aliasBomb() + "` }}", large},
		"brackets in fromToml":      {`{{ fromToml (print "a = " (repeat 9000000 "[")) }}`, large},
		"items in fromJson":         {`{{ fromJson (print "[" (repeat 5000000 "1,") "1]") }}`, large},
		"a split at each letter":    {`{{ regexSplit "" (repeat 9000000 "a") -1 }}`, large},
		"a chain of elses":          {`{{ if 0 }}` + strings.Repeat(`{{ else if 0 }}`, 600) + `{{ end }}`, deep},
		"uniq":                      {`{{ uniq (until 100000) }}`, steps},
	} {
		t.Run(name, func(t *testing.T) {
			chart, err := NewLoader(nil).Load(t.Context(), printing(c.template), "chart")
			require.NoError(t, err)
			p, err := (&release{chart: chart}).prepare()
			require.NoError(t, err)
			// Using up a whole budget would only make the test slow.
			b := &budget{ctx: t.Context()}
			switch c.cause {
			case steps:
				b.steps = maxSteps - 100_000
			case prints:
				b.output = maxOutputBytes - 1<<20
			case handles:
				b.handled = maxHandledBytes - 1<<20
			}
			testbudget.Require(t, 512<<20, func() { _, err = p.execute(b, metered) })
			fault := requireRefusal(t, err, c.cause)
			assert.Equal(t, "chart/templates/a.yaml", fault.File)
			assert.Equal(t, 4, fault.Line)
		})
	}
}

func TestARenderHasABudget(t *testing.T) {
	_, err := render(t, printing(`{{ range 1000000000000 }}{{ if false }}`+strings.Repeat(`{{ 1 }}`, 1000)+`{{ end }}{{ end }}`), Options{})
	_ = requireRefusal(t, err, "20 million steps")
}

func TestATemplateCannotCallTheBudget(t *testing.T) {
	for _, template := range []string{`{{ _step -1000 0 }}`, `{{ tpl "{{ _leave 1 }}" . }}`} {
		_, err := render(t, printing(template), Options{})
		assert.Error(t, err, template)
	}
}

func TestAChartThatExplodesIsRefused(t *testing.T) {
	zeros := &fstest.MapFile{Data: pack(t, map[string]string{"Chart.yaml": chartFile, "zeros": strings.Repeat("0", maxChartBytes+1)})}
	nested := pack(t, map[string]string{"Chart.yaml": chartFile})
	for range maxChartDepth + 1 {
		nested = pack(t, map[string]string{"Chart.yaml": chartFile, "charts/next.tgz": string(nested)})
	}
	aliases := "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n"
	for i := range 40 {
		aliases += fmt.Sprintf("- {name: web, version: 1.0.0, alias: a%d}\n", i)
	}
	schema := `{"$ref": "#/$defs/0", "$defs": {"60": {}`
	for i := range 60 {
		schema += fmt.Sprintf(`, "%d": {"allOf": [{"$ref": "#/$defs/%d"}, {"$ref": "#/$defs/%[2]d"}]}`, i, i+1)
	}
	for name, c := range map[string]struct {
		files fstest.MapFS
		cause string
	}{
		"an archive bomb":       {fstest.MapFS{"chart/charts/a.tgz": zeros}, "larger than the limit"},
		"archives in archives":  {fstest.MapFS{"chart/charts/a.tgz": {Data: nested}}, "nested more than"},
		"aliases in the values": {fstest.MapFS{"chart/values.yaml": {Data: []byte(aliasBomb())}}, "aliases"},
		"endless values":        {fstest.MapFS{"chart/values.yaml": {Data: []byte("a: [" + strings.Repeat("1,", maxSeparators) + "]")}}, "more values"},
		"a schema that forks":   {fstest.MapFS{"chart/values.schema.json": {Data: []byte(schema + "}}")}}, "more checks"},
		"aliases of aliases": {filesOf("-- chart/Chart.yaml --\n" + aliases + "-- chart/charts/a/Chart.yaml --\n" + aliases +
			"-- chart/charts/a/charts/b/Chart.yaml --\n" + chartFile), "1000 charts"},
	} {
		t.Run(name, func(t *testing.T) {
			if c.files["chart/Chart.yaml"] == nil {
				c.files["chart/Chart.yaml"] = &fstest.MapFile{Data: []byte(chartFile)}
			}
			_, err := render(t, c.files, Options{})
			_ = requireRefusal(t, err, c.cause)
		})
	}
}

func TestNestedArchivesShareOneLimit(t *testing.T) {
	half := &fstest.MapFile{Data: pack(t, map[string]string{"Chart.yaml": chartFile, "zeros": strings.Repeat("0", 4<<20)})}
	r := &reader{ctx: t.Context(), loader: NewLoader(nil), bytes: maxChartBytes - 6<<20, files: fstest.MapFS{
		"Chart.yaml": {Data: []byte(chartFile)}, "charts/a.tgz": half, "charts/b.tgz": half,
	}}
	_, err := r.open(".")
	assert.Equal(t, "charts/b.tgz", requireRefusal(t, err, "larger than the limit").File)
}

func TestLinksAreFollowedWithinTheRepository(t *testing.T) {
	load := func(target string) (*Chart, error) {
		dir := t.TempDir()
		require.NoError(t, os.CopyFS(dir, filesOf("-- outside --\nprivate\n")))
		top := filepath.Join(dir, "top")
		require.NoError(t, os.CopyFS(top, filesOf("-- shared/a.txt --\nshared\n")))
		require.NoError(t, os.Symlink(target, filepath.Join(top, "chart", "link")))
		root, err := os.OpenRoot(top)
		require.NoError(t, err)
		defer func() { _ = root.Close() }()
		return NewLoader(nil).Load(t.Context(), root.FS(), "chart")
	}
	chart, err := load("../shared")
	require.NoError(t, err)
	data, _ := chart.File("link/a.txt")
	assert.Equal(t, "shared\n", string(data))
	for _, target := range []string{"../../outside", "."} {
		_, err = load(target)
		assert.ErrorContains(t, err, "chart", target)
	}
}

func TestTheContextEndsARender(t *testing.T) {
	chart, err := NewLoader(nil).Load(t.Context(), printing(`{{ range 1000 }}{{ end }}`), "chart")
	require.NoError(t, err)
	ctx, cancel := context.WithCancelCause(t.Context())
	cancel(fs.ErrClosed)
	_, err = Render(ctx, chart, Options{})
	assert.ErrorIs(t, err, fs.ErrClosed)

	// The engine stops too, rather than going on unseen.
	p, err := (&release{chart: chart}).prepare()
	require.NoError(t, err)
	_, err = p.execute(&budget{ctx: ctx}, metered)
	assert.ErrorContains(t, err, context.Canceled.Error())
}
