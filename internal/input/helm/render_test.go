package helm

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAChartRendersTheSameEachTime(t *testing.T) {
	const unordered = `(dict "a" 1 "b" 2 "c" 3 "d" 4 "e" 5 "f" 6 "g" 7 "h" 8 "i" 9)`
	for _, call := range []string{
		"randAlphaNum 9", "randAlpha 9", "randNumeric 9", "randAscii 9", "randBytes 9", "randInt 0 999999", "uuidv4", `shuffle "abcdefghij"`,
		"now", "now.UnixNano", `date "15:04:05.000000" "no date"`, `dateInZone "05.000000" now "Local"`, "ago 0", "keys " + unordered, "values " + unordered,
		`bcrypt "a"`, `htpasswd "a" "b"`, `encryptAES "a" "b"`, `genPrivateKey "rsa"`, `genCA "ca" 1`, `genCAWithKey "ca" 1 (genPrivateKey "ecdsa")`,
		`genSelfSignedCert "a" nil nil 1`, `genSelfSignedCertWithKey "a" nil nil 1 (genPrivateKey "rsa")`,
		`genSignedCert "a" (list "10.0.0.1") (list "a") 1 (genCA "ca" 1)`, `genSignedCertWithKey "a" nil nil 1 (genCA "ca" 1) (genPrivateKey "rsa")`,
		`$ca := genCA "ca" 1 }}{{ genSignedCert "a" nil nil 1 (buildCustomCert (b64enc $ca.Cert) (b64enc $ca.Key))`, `tpl "{{ uuidv4 }}" .`,
	} {
		files := printing("{{ " + call + " | toJson | b64enc }}")
		assert.Equal(t, printed(t, mustRender(t, files, Options{})[0]), printed(t, mustRender(t, files, Options{})[0]), call)
	}
}

func TestRandomValuesDifferButOutlastOtherEdits(t *testing.T) {
	files := printing(`{{ randAlphaNum 8 }} {{ randAlphaNum 8 }}`)
	before := printed(t, mustRender(t, files, Options{})[0])
	first, second, _ := strings.Cut(before, " ")
	assert.NotEqual(t, first, second)

	files["chart/templates/b.yaml"] = &fstest.MapFile{Data: []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: b}, data: {text: {{ randAlphaNum 8 }} }}`)}
	files["chart/templates/a.yaml"].Data = append([]byte("# {{ uuidv4 }} {{ randAlphaNum 5 }}\n"), files["chart/templates/a.yaml"].Data...)
	files["chart/Chart.yaml"].Data = []byte("{name: web, version: 2.0.0}")
	after := mustRender(t, files, Options{})
	assert.Equal(t, before, printed(t, after[0]))
	assert.NotEqual(t, first, printed(t, after[1]))
}

func TestRendersOfOneChartShareNothing(t *testing.T) {
	files := sample(t, "umbrella")
	files["chart/templates/edit.yaml"] = &fstest.MapFile{Data: []byte(`{{ $_ := set .Values.order "chart" (print .Values.order.chart "!") }}`)}
	chart, err := NewLoader(nil).Load(t.Context(), files, "chart")
	require.NoError(t, err)
	var renders sync.WaitGroup
	for i := range 8 {
		options := Options{Values: []Layer{Set(Place{}, fmt.Sprintf("search.enabled=%t", i%2 == 0))}}
		want := mustRender(t, files, options)
		renders.Go(func() {
			got, err := Render(t.Context(), chart, options)
			if assert.NoError(t, err) && assert.Len(t, got, len(want)) {
				assert.Equal(t, string(want[len(want)-1].JSON), string(got[len(got)-1].JSON))
			}
		})
	}
	renders.Wait()
}

func TestHooksAndCRDsAreMarked(t *testing.T) {
	files := sample(t, "umbrella")
	for name, hook := range map[string]string{"smoke": "test-success", "both": "test, Post-Install"} {
		files["chart/templates/"+name+".yaml"] = &fstest.MapFile{Data: []byte("{apiVersion: v1, kind: Pod, metadata: {name: " + name + ", annotations: {helm.sh/hook: '" + hook + "'}}}")}
	}
	byName := func(options Options) map[string]Document {
		documents := map[string]Document{}
		for _, document := range mustRender(t, files, options) {
			documents[document.Name] = document
		}
		return documents
	}
	assert.NotContains(t, byName(Options{}), "things.example.com")
	documents := byName(Options{IncludeCRDs: true})
	assert.True(t, documents["things.example.com"].CRD)
	assert.True(t, documents["smoke"].IsTest())
	assert.False(t, documents["both"].IsTest())
	assert.Equal(t, []string{"test", "post-install"}, documents["both"].Hooks)
	assert.Nil(t, documents["release-name-shop"].Hooks)
}

func TestOptionsReachTheTemplates(t *testing.T) {
	files := printing(`{{ .Capabilities.APIVersions.Has "policy/v1/PodDisruptionBudget" }} {{ .Release.IsUpgrade }} {{ .Values.own }}|{{ .Values.other }}`)
	files["chart/values.yaml"] = &fstest.MapFile{Data: []byte("own: chart")}
	assert.Equal(t, "true false chart|", printed(t, mustRender(t, files, Options{})[0]))
	utf16 := []byte("\xff\xfeo\x00t\x00h\x00e\x00r\x00:\x00 \x001\x00\r\x00\n\x00")
	assert.Equal(t, "true true |1", printed(t, mustRender(t, files, Options{Upgrade: true, Defaults: []Layer{ValuesFile("b.yaml", utf16)}})[0]))
}

func BenchmarkRender(b *testing.B) {
	files, loader := sample(b, "umbrella"), NewLoader(nil)
	b.ReportAllocs()
	for b.Loop() {
		chart, err := loader.Load(b.Context(), files, "chart")
		require.NoError(b, err)
		_, err = Render(b.Context(), chart, Options{})
		require.NoError(b, err)
	}
}
