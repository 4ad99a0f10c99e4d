//go:build unix

package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

func check(b *testing.B, name, state, change string) *program {
	dir := b.TempDir()
	return &program{name: name, args: []string{
		installedPreroll(b), "check", "--state", testbinary.WriteFile(b, dir, "state.yaml", state), "-f", testbinary.WriteFile(b, dir, "change.yaml", change),
	}}
}

// references returns the other tools, set to read change. Each list is empty if its tool
// is not installed. kubeconform is given local schemas, so that it downloads none.
func references(b *testing.B, change string) (kubeconform, lint []*program) {
	file := testbinary.WriteFile(b, b.TempDir(), "change.yaml", change)
	if path, err := exec.LookPath("kubectl-argo-rollouts"); err == nil {
		lint = append(lint, &program{name: "lint", args: []string{path, "lint", "-f", file}})
	}
	schemas := os.Getenv("KUBECONFORM_SCHEMAS")
	if path, err := exec.LookPath("kubeconform"); err == nil && schemas != "" {
		kubeconform = append(kubeconform, &program{name: "kubeconform", args: []string{path, "-schema-location", filepath.Join(schemas, "{{.ResourceKind}}.json"), file}})
	}
	return kubeconform, lint
}

// buildFloor returns the path of the program that does only the libraries' work.
func buildFloor(b *testing.B) string {
	path := filepath.Join(b.TempDir(), "floor")
	output, err := exec.CommandContext(b.Context(), "go", "build", "-o", path, "./floor").CombinedOutput()
	require.NoError(b, err, "%s", output)
	return installed(b, path)
}

// floor returns a run that does only the libraries' part of a check. With no change it only parses.
func floor(b *testing.B, name, state, change string) *program {
	dir := b.TempDir()
	p := &program{name: name, args: []string{buildFloor(b), testbinary.WriteFile(b, dir, "state.yaml", state)}}
	if change != "" {
		p.args = append(p.args, testbinary.WriteFile(b, dir, "change.yaml", change))
	}
	return p
}

// workload is a fleet of any size.
type workload struct {
	realistic bool
	// size is the usual number of Rollouts. A realistic one is five times as long.
	size int
}

func (w workload) manifests(rollouts, revision int) string {
	return fleet.Fleet{Rollouts: rollouts, Revision: revision, Realistic: w.realistic}.YAML()
}

// state has a status and managed fields if it is realistic, so that a change is merged with it.
func (w workload) state(rollouts int) string {
	return fleet.Fleet{Rollouts: rollouts, Revision: 1, Realistic: w.realistic, Running: w.realistic}.YAML()
}

// BenchmarkAudit reports an audit against a check of an update to every Rollout, on the
// same state. The audit should cost no more: its three ratios stay at or below 1.
func BenchmarkAudit(b *testing.B) {
	for _, rollouts := range []int{1000, 10_000} {
		b.Run(strconv.Itoa(rollouts), func(b *testing.B) {
			state := workload{}.manifests(rollouts, 1)
			audit := &program{name: "audit", args: []string{installedPreroll(b), "audit", "--state", testbinary.WriteFile(b, b.TempDir(), "state.yaml", state)}}
			compare(b, 3, audit, check(b, "check", state, workload{}.manifests(rollouts, 2)))
		})
	}
}

func BenchmarkCheck(b *testing.B) {
	b.Run("plain", workload{size: 5000}.run)
	b.Run("realistic", workload{size: 1000, realistic: true}.run)
}

func (w workload) run(b *testing.B) {
	b.Run("one", func(b *testing.B) {
		change := w.manifests(1, 1)
		kubeconform, lint := references(b, change)
		start := &program{name: "start", args: []string{installedPreroll(b), "version"}}
		compare(b, 31, check(b, "preroll", "", change), slices.Concat(kubeconform, lint, []*program{start})...)
	})
	b.Run("new", func(b *testing.B) {
		change := w.manifests(w.size, 1)
		kubeconform, _ := references(b, change)
		compare(b, 5, check(b, "preroll", "", change), append(kubeconform, floor(b, "floor", "", change), floor(b, "parse", change, ""))...)
	})
	b.Run("updated", func(b *testing.B) {
		state, change := w.state(w.size), w.manifests(w.size, 2)
		kubeconform, _ := references(b, change)
		compare(b, 5, check(b, "preroll", state, change), append(kubeconform, floor(b, "floor", state, change))...)
	})
	if w.realistic {
		b.Run("updated-client-side", func(b *testing.B) {
			state := fleet.Fleet{Rollouts: w.size, Revision: 1, Realistic: true, Running: true, ClientSide: true}.YAML()
			change := w.manifests(w.size, 2)
			kubeconform, _ := references(b, change)
			compare(b, 5, check(b, "preroll", state, change), append(kubeconform, floor(b, "floor", state, change))...)
		})
	}
	b.Run("one-updated", func(b *testing.B) {
		// To judge an object that nothing uses, preroll only has to read the state.
		const unused = "{apiVersion: v1, kind: ConfigMap, metadata: {name: unused}}"
		state, change := w.state(2*w.size), fleet.Fleet{Revision: 2, Realistic: w.realistic}.Rollout(0)
		compare(b, 5, check(b, "preroll", state, change), check(b, "read", state, unused), floor(b, "parse", state, ""))
	})
	b.Run("tenfold", func(b *testing.B) { w.tenfold(b, strings.Clone) })
	b.Run("tenfold-in-one-namespace", func(b *testing.B) {
		namespace := regexp.MustCompile(`team-\d+`)
		w.tenfold(b, func(text string) string { return namespace.ReplaceAllString(text, "team") })
	})
}

// tenfold compares inputs of two sizes, which edit has been through.
func (w workload) tenfold(b *testing.B, edit func(string) string) {
	grow := func(b *testing.B, sized func(name string, rollouts int) *program) {
		compareLong(b, sized("preroll", 10*w.size), sized("tenth", w.size))
	}
	b.Run("new", func(b *testing.B) {
		grow(b, func(name string, rollouts int) *program { return check(b, name, "", edit(w.manifests(rollouts, 1))) })
	})
	b.Run("updated", func(b *testing.B) {
		grow(b, func(name string, rollouts int) *program {
			return check(b, name, edit(w.state(rollouts)), edit(w.manifests(rollouts, 2)))
		})
	})
	b.Run("denied", func(b *testing.B) {
		grow(b, func(name string, rollouts int) *program {
			p := check(b, name, "", edit(strings.ReplaceAll(w.manifests(rollouts, 1), "setWeight: 50", "setWeight: 500")))
			p.exit = 1
			return p
		})
	})
}
