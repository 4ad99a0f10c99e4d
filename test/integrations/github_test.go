package integrations_test

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const noCommit = "0000000000000000000000000000000000000000"

func TestGitHubBase(t *testing.T) {
	h := newHistory(t)
	pull := map[string]string{"pull_request.head.sha": h.branch, "pull_request.base.ref": "main", "pull_request.base.sha": h.fork, "before": h.fork}
	// A force push drops the only commit that had the Services.
	dropped := h.must("git checkout -q --detach change && git checkout -q main -- manifests/network.yaml && git commit -qm restore && git rev-parse HEAD")
	for name, test := range map[string]struct {
		event, checkout, sha string
		payload              map[string]string
		status               int
		says                 string
	}{
		"pull request":        {"pull_request", h.merge, h.merge, pull, 1, "service-missing"},
		"its head":            {"pull_request", h.branch, h.merge, pull, 1, "1 commit behind"},
		"its target":          {"pull_request_target", h.main, h.main, pull, 2, "does not hold the pull request"},
		"merge queue":         {"merge_group", h.merge, h.merge, map[string]string{"merge_group.base_sha": h.main}, 1, "service-missing"},
		"push":                {"push", h.branch, h.branch, map[string]string{"before": h.fork}, 1, "service-missing"},
		"new branch":          {"push", h.branch, h.branch, map[string]string{"before": noCommit}, 1, "service-missing"},
		"force push":          {"push", h.branch, h.branch, map[string]string{"before": dropped}, 1, "service-missing"},
		"a base that is gone": {"push", h.branch, h.branch, map[string]string{"before": strings.Repeat("1", 40)}, 2, "cannot be fetched"},
	} {
		for _, shallow := range []bool{false, true} {
			inputs := map[string]string{"files": "\n manifests\n", "github.event.repository.default_branch": "main"}
			for field, value := range test.payload {
				inputs["github.event."+field] = value
			}
			log, status, _, _ := h.checkout(test.checkout, shallow).runAction(inputs, "GITHUB_EVENT_NAME="+test.event, "GITHUB_SHA="+test.sha, "GITHUB_REF=refs/heads/change")
			assert.Equal(t, test.status, status, "%s, shallow %t: %s", name, shallow, log)
			assert.Contains(t, strings.Join(strings.Fields(log), " "), test.says, name)
			assert.NotContains(t, log, "~ image", "%s takes the image on main for its own", name)
		}
	}
}

type comment struct {
	ID   int    `json:"id"`
	Body string `json:"body"`
	User struct {
		Type string `json:"type"`
	} `json:"user"`
}

// forge stands in for GitHub's API, with the comments of one pull request.
type forge struct {
	mu       sync.Mutex
	comments []comment
}

func (f *forge) add(author, body string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	added := comment{ID: len(f.comments), Body: body}
	added.User.Type = author
	f.comments = append(f.comments, added)
}

func (f *forge) from(id int) []comment {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.comments[min(id, len(f.comments)):])
}

func (f *forge) handler(t *testing.T) http.Handler {
	body := func(r *http.Request) string {
		var sent comment
		assert.Equal(t, "Bearer secret", r.Header.Get("Authorization"))
		assert.NoError(t, json.NewDecoder(r.Body).Decode(&sent))
		return sent.Body
	}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /repos/shop/deploy/issues/7/comments", func(w http.ResponseWriter, r *http.Request) {
		page, _ := strconv.Atoi(r.FormValue("page"))
		rest := f.from((page - 1) * 100)
		assert.NoError(t, json.NewEncoder(w).Encode(rest[:min(100, len(rest))]))
	})
	routes.HandleFunc("POST /repos/shop/deploy/issues/7/comments", func(_ http.ResponseWriter, r *http.Request) { f.add("Bot", body(r)) })
	routes.HandleFunc("PATCH /repos/shop/deploy/issues/comments/{id}", func(_ http.ResponseWriter, r *http.Request) {
		id, _ := strconv.Atoi(r.PathValue("id"))
		f.mu.Lock()
		defer f.mu.Unlock()
		f.comments[id].Body = body(r)
	})
	return routes
}

func TestGitHubCommentReplacesOnlyItsOwn(t *testing.T) {
	for _, program := range []string{"curl", "jq"} {
		if _, err := exec.LookPath(program); err != nil {
			t.Skipf("the comment needs %s", program)
		}
	}
	var github forge
	for range 100 {
		github.add("Bot", "another workflow's comment")
	}
	server := httptest.NewServer(github.handler(t))
	defer server.Close()
	r := newRepository(t)
	run := func(job string) {
		log, _, _, _ := r.runAction(
			map[string]string{"files": "manifests", "base": "HEAD", "comment": "true", "token": "secret", "github.event.pull_request.number": "7"},
			"GITHUB_API_URL="+server.URL, "GITHUB_REPOSITORY=shop/deploy", "GITHUB_WORKFLOW=preroll", "GITHUB_JOB="+job)
		require.NotContains(t, log, "could not comment")
	}
	r.propose("broken.yaml")
	run("prod")
	r.propose("good.yaml")
	run("staging")
	comments := github.from(100)
	require.Len(t, comments, 2)
	assert.Contains(t, comments[0].Body, "Denied")
	assert.Contains(t, comments[1].Body, "Allowed")

	// A person's copy of the marker does not make their comment ours.
	github.mu.Lock()
	github.comments[0].Body, github.comments[0].User.Type = comments[1].Body, "User"
	github.mu.Unlock()
	r.must("printf 'apiVersion: v1\nkind: [' >manifests/rollout.yaml")
	run("staging")
	after := github.from(0)
	require.Len(t, after, 102)
	assert.Equal(t, comments[1].Body, after[0].Body)
	assert.Equal(t, comments[0], after[100])
	assert.Contains(t, after[101].Body, "Undecided")
}
