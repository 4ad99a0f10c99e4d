package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/validation"
)

const header = "apiVersion: preroll.dev/v1\nkind: Config\n"

var builtIn = []string{"service-missing"}

func TestEveryField(t *testing.T) {
	c, err := parse("c.yaml", []byte(header+`
mode: strict
namespaces: [shop]
controllerAccounts: ["system:serviceaccount:ops:rollouts"]
fieldManagers: [deployer]
rules: {service-missing: off, careful/small-surge: warning}
sources:
- {name: team, url: "https://git.example/a.tar.gz", path: apps, refresh: 5m, maxSize: 1Mi, tokenFile: t, caFile: ca}
api: {maxBodySize: 2048, maxConcurrent: 2, timeout: 1s}
---
`), builtIn)
	require.NoError(t, err)
	assert.Equal(t, &Config{
		APIVersion: apiVersion, Kind: kind, Mode: "strict", Namespaces: []string{"shop"},
		ControllerAccounts: []string{"system:serviceaccount:ops:rollouts"}, FieldManagers: []string{"deployer"},
		Rules: map[string]string{"service-missing": "off", "careful/small-surge": "warning"},
		Sources: []Source{{
			Name: "team", URL: "https://git.example/a.tar.gz", Namespace: "default", Path: "apps",
			Refresh: 5 * time.Minute, Timeout: 30 * time.Second, MaxSize: 1 << 20, TokenFile: "t", CAFile: "ca",
		}},
		API: API{MaxBodySize: 2048, MaxConcurrent: 2, Timeout: time.Second, ClientTimeout: 16 * time.Second, Audience: "preroll"},
	}, c)
}

func TestHeaderAloneGivesTheDefaults(t *testing.T) {
	c, err := parse("c.yaml", []byte(header), builtIn)
	require.NoError(t, err)
	assert.Equal(t, Default(), c)
}

func TestErrorsNameFileLineAndFix(t *testing.T) {
	for text, want := range map[string]string{
		"":    "c.yaml: the file is empty",
		"- a": "c.yaml:1: this version of preroll reads only apiVersion: preroll.dev/v1",
		"kind: Config\napiVersion: preroll.dev/v2\nnew: 1": "c.yaml:2: this version of preroll reads only apiVersion",
		header + "mode: [":                                                              "c.yaml:3: ",
		header + "---\nmode: warn":                                                      "c.yaml:3: a second document",
		header + "mode: warn\nmode: strict":                                             `c.yaml:4: mapping key "mode" already defined`,
		header + "api:\n\ttimeout: 1s":                                                  "c.yaml:4: invalid YAML: found character that cannot start any token\n  fix: indent with spaces",
		header + "mode: deny":                                                           `c.yaml:3: unknown mode "deny"; write warn, enforce or strict`,
		header + "api:\n  timeOut: 1s":                                                  `c.yaml:4: unknown field "timeOut"; the fields here are maxBodySize, maxConcurrent, timeout`,
		header + "api:\n  timeout: 30":                                                  "c.yaml:4: cannot read the int as a duration; write one like 30s",
		header + "api:\n  timeout: -1s":                                                 "c.yaml:4: the duration -1s is negative",
		header + "api:\n  maxBodySize: big":                                             `c.yaml:4: "big" is not a size`,
		header + "namespaces:\n- a\n- B":                                                `c.yaml:5: "B" is not a namespace name`,
		header + "fieldManagers: ['']":                                                  "c.yaml:3: an empty field manager",
		header + "rules:\n  service-mising: off":                                        `c.yaml:4: unknown rule "service-mising"; did you mean service-missing?`,
		header + "rules:\n  service-missing: no":                                        `c.yaml:4: unknown severity "no"`,
		header + "rules:\n  revision-withheld: off":                                     "c.yaml:4: revision-withheld is always a warning",
		header + "sources:\n- name: a":                                                  "c.yaml:4: a source's url must be",
		header + "sources:\n- {name: ../a, url: 'http://h'}":                            `c.yaml:4: "../a" is not a source name`,
		header + "sources:\n- {name: a, url: 'http://h', path: ../x}":                   `c.yaml:4: path "../x" leaves the archive`,
		header + "sources:\n- {name: a, url: 'http://h'}\n- {name: a, url: 'http://h'}": `c.yaml:5: a second source named "a"`,
	} {
		_, err := parse("c.yaml", []byte(text), builtIn)
		assert.ErrorContains(t, err, want, text)
	}
}

func TestParseSource(t *testing.T) {
	s, err := ParseSource("team=https://git.example/a?ref=main")
	require.NoError(t, err)
	assert.Equal(t, "https://git.example/a?ref=main", s.URL)

	for _, flag := range []string{"https://git.example/a?token=hunter2", "a=https://me:hunter2@git.example", "a=file:///hunter2"} {
		_, err := ParseSource(flag)
		require.Error(t, err, flag)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestTheFileAsPeopleSaveIt(t *testing.T) {
	const clean = header + "rules: {service-missing: off}\nsources:\n- {name: a, url: 'http://h', timeout: 5s}\n- {name: b, url: 'http://h', timeout: 5s}\n"
	want, err := parse("c.yaml", []byte(clean), builtIn)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"mark and CRLF":   "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":          "\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		"Windows-1252":    "# Gr\xf6\xdfe\n" + clean,
		"empty documents": "---\n# Source: a\n---\n" + clean + "---\n---\n",
		"equal repeat":    clean + "rules: {service-missing: off}\n",
		"through Helm":    strings.Replace(clean, "off", "false", 1),
		"merge key":       header + "rules: {service-missing: off}\nsources:\n- &a {name: a, url: 'http://h', timeout: 5s}\n- {name: b, <<: *a}\n",
	} {
		path := filepath.Join(t.TempDir(), "c.yaml")
		require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		got, err := Read(path, []validation.Rule{{ID: "service-missing"}})
		require.NoError(t, err, name)
		assert.Equal(t, want, got, name)
	}
}

func TestAMergeKeyHidesNoUnknownField(t *testing.T) {
	_, err := parse("c.yaml", []byte(header+"api:\n  <<: {timeOut: 1s}"), builtIn)
	require.ErrorContains(t, err, `c.yaml:4: unknown field "timeOut"`)
}

func TestErrorsQuoteNoMisplacedValue(t *testing.T) {
	for _, text := range []string{"sources: hunter2", "sources: [hunter2]", "mode: *hunter2"} {
		_, err := parse("c.yaml", []byte(header+text), builtIn)
		require.Error(t, err)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestUnknownPolicyRules(t *testing.T) {
	c := &Config{Rules: map[string]string{"service-missing": "off", "careful/small": "off", "careful/smal": "error"}}
	assert.Equal(t, []string{"the configuration sets a severity for careful/smal, but no policy in force has that rule; did you mean careful/small?"},
		c.UnknownPolicyRules([]string{"careful/small"}))
}
