// Package conformance holds the built binary to what the real controllers do.
package conformance

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	binary := testbinary.Path(t)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(path), "testdata/"), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			dir := t.TempDir()
			require.NoError(t, txtar.Write(archive, dir))
			verdict := check(t, binary, dir)
			if e := read[expected](t, dir, "expected.json"); e != nil {
				e.check(t, verdict)
			}
			if w := read[wanted](t, dir, "want.json"); w != nil {
				w.check(t, verdict)
			}
		})
	}
}

func exists(dir, name string) bool {
	_, err := os.Stat(filepath.Join(dir, name))
	return err == nil
}

func read[T any](t *testing.T, dir, name string) *T {
	if !exists(dir, name) {
		return nil
	}
	data, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	value := new(T)
	require.NoError(t, json.Unmarshal(data, value))
	return value
}

func check(t *testing.T, binary, dir string) *validation.Verdict {
	state := "state.yaml"
	if exists(dir, "live.yaml") {
		state = "live.yaml"
	}
	args := []string{"check", "-o", "json", "--state", state, "-f", "proposal.yaml"}
	if exists(dir, "delete.yaml") {
		args = append(args, "--delete", "delete.yaml")
	}
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), binary, args...)
	command.Dir, command.Stderr = dir, &stderr
	output, _ := command.Output() // the exit code is checked below
	verdict := &validation.Verdict{}
	require.NoError(t, json.Unmarshal(output, verdict), "no verdict: %s", &stderr)
	require.Equal(t, map[bool]int{true: 0, false: 1}[verdict.Allowed], command.ProcessState.ExitCode())
	return verdict
}

func withSeverity(verdict *validation.Verdict, severities ...validation.Severity) []validation.Finding {
	return slices.DeleteFunc(slices.Clone(verdict.Findings), func(f validation.Finding) bool { return !slices.Contains(severities, f.Severity) })
}

// wanted is the outcome that a bug report calls for.
type wanted struct {
	Severity validation.Severity `json:"severity"`
	Mentions []string            `json:"mentions"`
	Allowed  *bool               `json:"allowed"`
	// Says stands in a finding, or under notChecked.
	Says  string `json:"says"`
	Plans []struct {
		Object  string       `json:"object"`
		Trigger plan.Trigger `json:"trigger"`
	} `json:"plans"`
}

func (w *wanted) check(t *testing.T, verdict *validation.Verdict) {
	if w.Allowed != nil {
		assert.Equal(t, *w.Allowed, verdict.Allowed, "findings: %v", verdict.Findings)
	}
	if w.Says != "" {
		assert.Contains(t, fmt.Sprint(verdict.Findings, verdict.NotChecked), w.Says)
	}
	for _, want := range w.Plans {
		assert.True(t, slices.ContainsFunc(verdict.Plans, func(p plan.Plan) bool {
			return p.Object.Namespace+"/"+p.Object.Name == want.Object && p.Trigger == want.Trigger
		}), "no plan has %v", want)
	}
	if w.Severity != "" {
		w.checkFindings(t, verdict)
	}
}

func (w *wanted) checkFindings(t *testing.T, verdict *validation.Verdict) {
	raised := withSeverity(verdict, validation.SeverityError, validation.SeverityWarning)
	switch w.Severity {
	case "none":
		assert.Empty(t, raised)
		return
	case validation.SeverityError, validation.SeverityWarning:
		raised = withSeverity(verdict, w.Severity)
		assert.Equal(t, w.Severity == validation.SeverityWarning, verdict.Allowed)
	}
	var said strings.Builder
	for _, f := range raised {
		said.WriteString(f.String() + " " + f.Fix + "\n")
	}
	assert.Contains(t, strings.ToLower(said.String()), strings.ToLower(w.Mentions[0]))
}
