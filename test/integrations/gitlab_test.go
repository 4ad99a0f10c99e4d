package integrations_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

type gitLabJob struct {
	BeforeScript []string `json:"before_script"`
	Script       []string
	Artifacts    struct {
		Paths   []string
		Reports struct{ Codequality, JUnit string }
	}
}

func (r repository) runGitLabJob(variables ...string) (job gitLabJob, log string, status int) {
	var pipeline struct{ Preroll gitLabJob }
	require.NoError(r.t, yaml.Unmarshal(projectFile(r.t, "integrations/gitlab/preroll.gitlab-ci.yml"), &pipeline))
	job = pipeline.Preroll
	log, status = r.shell(strings.Join(append(job.BeforeScript, job.Script...), "\n"), append(variables, "CI_PROJECT_DIR="+r.dir)...)
	return job, log, status
}

func TestGitLabReports(t *testing.T) {
	r := newRepository(t)
	r.propose("broken.yaml")
	job, log, status := r.runGitLabJob("CI_MERGE_REQUEST_DIFF_BASE_SHA=HEAD")
	require.Equal(t, 1, status, log)
	assert.Contains(t, read(t, r.dir, job.Artifacts.Reports.Codequality), `"path": "manifests/rollout.yaml"`)
	assert.Contains(t, read(t, r.dir, job.Artifacts.Reports.JUnit), "<failure ")
	assert.Contains(t, read(t, r.dir, job.Artifacts.Paths[0]), "Denied")
}

func TestGitLabBase(t *testing.T) {
	h := newHistory(t)
	request := []string{"CI_MERGE_REQUEST_IID=1", "CI_MERGE_REQUEST_DIFF_BASE_SHA=" + h.fork, "CI_COMMIT_BEFORE_SHA=" + noCommit}
	for name, test := range map[string]struct {
		commit    string
		variables []string
		status    int
	}{
		"detached":                {h.branch, append([]string{"CI_MERGE_REQUEST_TARGET_BRANCH_SHA="}, request...), 1},
		"merged results or train": {h.merge, append([]string{"CI_MERGE_REQUEST_TARGET_BRANCH_SHA=" + h.main}, request...), 1},
		"push to the target":      {h.merge, []string{"CI_COMMIT_BEFORE_SHA=" + h.main}, 1},
		"scheduled on the target": {h.main, []string{"CI_COMMIT_BEFORE_SHA=" + noCommit}, 0},
	} {
		clone := h.checkout(test.commit, false)
		job, log, status := clone.runGitLabJob(append(test.variables, "PREROLL_PATH=manifests")...)
		assert.Equal(t, test.status, status, "%s: %s", name, log)
		assert.NotContains(t, log, "~ image", "%s takes the image on main for its own", name)
		assert.NotEmpty(t, read(t, clone.dir, job.Artifacts.Reports.Codequality), name)
	}
}
