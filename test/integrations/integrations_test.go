// Package integrations_test runs the commands of the CI integrations, as their
// files spell them, on a git repository and with the real binary.
package integrations_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	batchv1 "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

// repository has the state of examples/argo committed under manifests/.
type repository struct {
	t   *testing.T
	dir string
}

func newRepository(t *testing.T) repository {
	r := repository{t, t.TempDir()}
	require.NoError(t, os.CopyFS(filepath.Join(r.dir, "manifests"), os.DirFS(filepath.Join(testbinary.Root(t), "examples/argo/state"))))
	output, status := r.shell("git init -q -b main && git add . && git commit -qm base")
	require.Zero(t, status, output)
	return r
}

// propose replaces the Rollout with an example.
func (r repository) propose(example string) {
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, "manifests/rollout.yaml"), projectFile(r.t, "examples/argo/"+example), 0o644))
}

// shell runs a script with preroll on PATH, and with no kubeconfig.
func (r repository) shell(script string, env ...string) (output string, status int) {
	result := testbinary.Runner{Dir: r.dir, Env: env}.Shell(r.t, script)
	return result.Output(), result.Exit
}

// must runs a script that has to succeed, and returns its output.
func (r repository) must(script string) string {
	output, status := r.shell(script)
	require.Zero(r.t, status, output)
	return strings.TrimSpace(output)
}

// checkout clones one commit as a runner does, with all branches or at depth 1.
func (r repository) checkout(commit string, shallow bool) repository {
	clone, fetch := repository{r.t, r.t.TempDir()}, "'+refs/heads/*:refs/remotes/origin/*'"
	if shallow {
		fetch = "--depth=1"
	}
	clone.must("git init -q && git remote add origin file://" + r.dir + " && git fetch -q origin " + fetch + " " + commit + " && git checkout -q " + commit)
	return clone
}

// history has a branch that deletes the Services. Since it left main at fork,
// main has got a new image, and merge is the two together.
type history struct {
	repository
	fork, main, branch, merge string
}

func newHistory(t *testing.T) history {
	h := history{repository: newRepository(t)}
	h.fork = h.must("git rev-parse HEAD")
	h.branch = h.must("git checkout -qb change && git rm -q manifests/network.yaml && git commit -qm delete && git commit -q --allow-empty -m more && git rev-parse HEAD")
	h.must("git checkout -q main")
	h.propose("good.yaml")
	h.main = h.must("git commit -qam image && git rev-parse HEAD")
	h.merge = h.must("git checkout -q --detach && git merge -q --no-edit change >/dev/null && git rev-parse HEAD")
	return h
}

func read(t *testing.T, path ...string) string {
	content, err := os.ReadFile(filepath.Join(path...))
	require.NoError(t, err)
	return string(content)
}

func projectFile(t *testing.T, name string) []byte {
	return []byte(read(t, testbinary.Root(t), name))
}

// runAction runs the last step of action.yml, and returns the runner's files too.
// inputs also holds the values of other expressions, such as github.event.before.
func (r repository) runAction(inputs map[string]string, runner ...string) (log string, status int, outputs, summary string) {
	var action struct {
		Runs struct {
			Steps []struct {
				Run string
				Env map[string]string
			}
		}
	}
	require.NoError(r.t, yaml.Unmarshal(projectFile(r.t, "action.yml"), &action))
	step, temp := action.Runs.Steps[len(action.Runs.Steps)-1], r.t.TempDir()
	env := []string{
		"GITHUB_ACTION_PATH=" + testbinary.Root(r.t), "RUNNER_TEMP=" + temp,
		"GITHUB_OUTPUT=" + filepath.Join(temp, "outputs"), "GITHUB_STEP_SUMMARY=" + filepath.Join(temp, "summary"),
	}
	inputs["binary"] = "preroll"
	for name, expression := range step.Env {
		env = append(env, name+"="+inputs[strings.TrimSuffix(strings.TrimPrefix(strings.TrimPrefix(expression, "${{ "), "inputs."), " }}")])
	}
	log, status = r.shell(`touch "$GITHUB_STEP_SUMMARY"; `+step.Run, append(env, runner...)...)
	return log, status, read(r.t, temp, "outputs"), read(r.t, temp, "summary")
}

func TestGitHubAction(t *testing.T) {
	r := newRepository(t)
	r.propose("good.yaml")
	log, status, outputs, summary := r.runAction(map[string]string{
		"files": "manifests/rollout.yaml\n  manifests/network.yaml\n\nmanifests/analysis.yaml\n", "base": "HEAD", "fail-on": "error", "namespace": "shop",
	})
	require.Zero(t, status, log)
	assert.Contains(t, summary, "<code>Rollout shop/cart</code></b> will update")
	reports, found := strings.CutPrefix(strings.TrimSpace(outputs), "result=passed\nreports=")
	require.True(t, found, outputs)
	for _, name := range []string{"preroll.json", "preroll.md", "preroll.sarif", "preroll.html"} {
		assert.NotEmpty(t, read(t, reports, name))
	}

	r.propose("broken.yaml")
	log, status, outputs, summary = r.runAction(map[string]string{"files": "manifests", "base": "HEAD"})
	assert.Equal(t, 1, status, log)
	assert.Contains(t, log, "\n::error file=manifests/rollout.yaml,line=")
	assert.Contains(t, outputs, "result=failed\n")
	assert.Contains(t, summary, "preroll: Denied")

	log, status, outputs, _ = r.runAction(map[string]string{"files": "no such $folder"})
	assert.Equal(t, 2, status)
	assert.Contains(t, log, "no such $folder")
	assert.Equal(t, "result=undecided\n", outputs)
}

func TestTheActionNeedsNoSettings(t *testing.T) {
	r := newRepository(t)
	r.propose("broken.yaml")
	log, status, _, summary := r.runAction(map[string]string{})
	assert.Equal(t, 1, status, log)
	assert.Contains(t, summary, "### Applications")
}

func TestPreCommitHooks(t *testing.T) {
	var hooks []struct {
		Entry string
		Args  []string
	}
	require.NoError(t, yaml.Unmarshal(projectFile(t, ".pre-commit-hooks.yaml"), &hooks))
	require.NotEmpty(t, hooks)
	for _, hook := range hooks {
		r, command := newRepository(t), hook.Entry+" "+strings.Join(hook.Args, " ")
		log, status := r.shell(command)
		assert.Zero(t, status, log)

		log, status = r.shell("echo 'kind: [Rollout' >manifests/draft.yaml; echo 'apiVersion: v1' >>manifests/draft.yaml; " + command)
		assert.Zero(t, status, log)

		// The file stays on the disk, but the commit deletes it.
		log, status = r.shell("git rm -q --cached manifests/network.yaml; " + command)
		assert.Equal(t, 1, status, log)
		assert.Contains(t, log, "service-missing")
	}
}

func TestArgoCDPreSyncJob(t *testing.T) {
	documents := strings.Split(string(projectFile(t, "integrations/argocd/presync.yaml")), "\n---\n")
	var job batchv1.Job
	require.NoError(t, yaml.UnmarshalStrict([]byte(documents[len(documents)-1]), &job))
	command := "preroll " + strings.ReplaceAll(strings.Join(job.Spec.Template.Spec.Containers[0].Args, " "), "/change/", "")

	r := newRepository(t)
	r.propose("broken.yaml")
	log, status := r.shell("cp manifests/rollout.yaml manifests.yaml; " + command)
	assert.Equal(t, 1, status, log)
}
