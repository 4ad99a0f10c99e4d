// Package repos runs a bare `preroll check` in whole repositories. Each archive in
// testdata has the files of the first commit under base/, those that the second
// writes under head/, and in want.json a model-labelled outcome, taken from the
// sync tool's source and documentation.
package repos

import (
	"encoding/json"
	"maps"
	"os"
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

type want struct {
	Allowed bool
	// Severity is that of a finding which has the first of Mentions and points at
	// File, or "none" if there must be no finding.
	Severity validation.Severity
	Mentions []string
	File     string
	// Removed are the paths that the second commit removes.
	Removed, Deleted []string
	// Plans, unless nil, has some fields of every plan that starts something.
	Plans []map[string]any
}

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("testdata/*.txtar")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			archive, err := txtar.ParseFile(path)
			require.NoError(t, err)
			var w want
			require.NoError(t, json.Unmarshal(archive.Files[0].Data, &w))
			r := newCheckout(t)
			r.commit(t, archive, "base/")
			r.commit(t, archive, "head/", w.Removed...)

			verdict := r.Check(t, "--no-fetch", "--base", "HEAD~1")
			w.check(t, verdict)
			assert.Equal(t, verdict, r.Check(t, "--no-fetch", "--base", "HEAD~1"), "the cache changes the verdict")
			unchanged := r.Check(t, "--no-fetch", "--base", "HEAD")
			assert.True(t, unchanged.Allowed)
			assert.Empty(t, unchanged.Findings)
			assert.Empty(t, unchanged.Plans)
			assert.Empty(t, unchanged.NotChecked)
		})
	}
}

// checkout is a clone of https://git.example/shop/deploy, with one cache for all runs.
type checkout struct{ testbinary.Runner }

func newCheckout(t *testing.T) checkout {
	r := checkout{testbinary.Runner{Dir: t.TempDir(), Env: []string{"PREROLL_CACHE_DIR=" + t.TempDir()}}}
	r.shell(t, "git init -b main && git remote add origin https://git.example/shop/deploy.git")
	return r
}

func (r checkout) shell(t *testing.T, script string) {
	result := r.Shell(t, script)
	require.Zero(t, result.Exit, result.Output())
}

func (r checkout) commit(t *testing.T, archive *txtar.Archive, prefix string, removed ...string) {
	for _, file := range archive.Files {
		if name, found := strings.CutPrefix(file.Name, prefix); found {
			testbinary.WriteFile(t, r.Dir, name, string(file.Data))
		}
	}
	for _, name := range removed {
		require.NoError(t, os.RemoveAll(filepath.Join(r.Dir, name)))
	}
	r.shell(t, "git add -A && git commit --allow-empty -m "+prefix)
}

func name(ref plan.ObjectRef) string { return ref.Namespace + "/" + ref.Name }

func (w want) check(t *testing.T, verdict *validation.Verdict) {
	assert.Equal(t, w.Allowed, verdict.Allowed, "findings: %v", verdict.Findings)
	switch w.Severity {
	case "":
	case "none":
		assert.False(t, slices.ContainsFunc(verdict.Findings, func(f validation.Finding) bool { return f.Severity != validation.SeverityInfo }), "%v", verdict.Findings)
	default:
		assert.True(t, slices.ContainsFunc(verdict.Findings, func(f validation.Finding) bool {
			return f.Severity == w.Severity && strings.Contains(f.String()+f.Fix, w.Mentions[0]) && (w.File == "" || f.File == w.File)
		}), "%+v", verdict.Findings)
	}
	var deleted []string
	for _, object := range verdict.Deleted {
		deleted = append(deleted, name(object.ObjectRef))
	}
	assert.Subset(t, deleted, w.Deleted)
	if w.Plans != nil {
		w.checkPlans(t, verdict.Plans)
	}
}

func (w want) checkPlans(t *testing.T, plans []plan.Plan) {
	left := slices.Clone(w.Plans)
	for _, p := range plans {
		got := map[string]any{
			"object": name(p.Object), "trigger": string(p.Trigger), "destination": p.Destination,
			"finalReplicas": float64(p.FinalReplicas), "peakPods": float64(p.PeakPods),
		}
		at := slices.IndexFunc(left, func(fields map[string]any) bool {
			merged := maps.Clone(got)
			maps.Copy(merged, fields)
			return maps.Equal(merged, got)
		})
		if at >= 0 {
			left = slices.Delete(left, at, at+1)
		} else {
			assert.Equal(t, plan.TriggerNone, p.Trigger, "%v", got)
		}
	}
	assert.Empty(t, left, "plans that are missing")
}
