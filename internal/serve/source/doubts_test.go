package source

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/stores"
)

func catalog(t *testing.T) *stores.Catalog {
	c, err := stores.NewCatalog(policy.Kind)
	require.NoError(t, err)
	return c
}

func read(t *testing.T, body string, accepted *revision) (*revision, error) {
	return decodeNew(t.Context(), catalog(t), newContent([]byte(body)), config.Source{Name: "team", Namespace: "shop", MaxSize: 16 << 20}, accepted)
}

func mustRead(t *testing.T, body string, accepted *revision) *revision {
	t.Helper()
	r, err := read(t, body, accepted)
	require.NoError(t, err)
	return r
}

func TestJunkIsNoRemoval(t *testing.T) {
	a, b := policyNamed("a"), policyNamed("b")
	const status = `{"kind":"Status","apiVersion":"v1","metadata":{},"status":"Failure","code":403}`
	withB := func(text string) string { return archiveOf(t, "r-2/a.yaml", a, "r-2/b.yaml", text) }
	accepted := mustRead(t, archiveOf(t, "r-1/a.yaml", a, "r-1/b.yaml", b), nil)
	for name, c := range map[string]struct {
		body, want string
		// needsHistory marks content that looks sound to a replica with nothing accepted.
		needsHistory bool
	}{
		"a Status":                {body: status, want: "API server's error"},
		"another API's error":     {body: `{"apiVersion":"2.0","kind":"Error","message":"quota"}`, want: "error message"},
		"a Status after a policy": {body: a + "---\n" + status, want: "API server's error"},
		"an empty List":           {body: `{"apiVersion":"v1","kind":"List","items":[]}`, want: "no Kubernetes objects"},
		"a slip in apiVersion":    {body: a + strings.Replace(b, "preroll.dev", "preroll.io", 1), want: "is not a Policy"},
		"a slip in kind":          {body: a + strings.Replace(b, "kind: Policy", "kind: Polciy", 1), want: "is not a Policy"},
		"a file that is a Status": {body: withB(status), want: "API server's error"},
		"an empty file":           {body: withB(""), want: "r-2/b.yaml"},
		"a file with no items":    {body: withB("apiVersion: v1\nitems: []\nkind: List\n"), want: "r-2/b.yaml"},
		"a Git LFS pointer":       {body: withB("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n"), want: "r-2/b.yaml"},
		"an error page":           {body: withB("<html>Bad Gateway</html>"), want: "r-2/b.yaml"},
		"only a comment left":     {body: withB("# Source: chart/b.yaml\n"), want: "held the Policy b", needsHistory: true},
		"other settings":          {body: withB("replicas: 3\n"), want: "held the Policy b", needsHistory: true},
	} {
		_, err := read(t, c.body, accepted)
		assert.ErrorContains(t, err, c.want, name)
		if _, err = read(t, c.body, nil); !c.needsHistory {
			assert.ErrorContains(t, err, c.want, name)
		}
	}
}

func TestRemovalsAndOtherFilesPass(t *testing.T) {
	a, b := policyNamed("a"), policyNamed("b")
	accepted := mustRead(t, archiveOf(t, "a.yaml", a, "b.yaml", b), nil)
	for name, c := range map[string]struct {
		body string
		want []string
	}{
		"a document is removed":    {a, []string{"a"}},
		"a file is removed":        {archiveOf(t, "a.yaml", a, "values.yaml", "", "kind.yaml", "{apiVersion: kind.x-k8s.io/v1alpha4, kind: Cluster}"), []string{"a"}},
		"an empty file costs none": {archiveOf(t, "a.yaml", a+b, "b.yaml", ""), []string{"a", "b"}},
		"another project's Policy": {a + "---\n{apiVersion: kyverno.io/v1, kind: Policy, metadata: {name: b}}", []string{"a"}},
		"beside a kustomization":   {archiveOf(t, "a.yaml", a, "kustomization.yaml", "resources: [s.yaml]", "s.yaml", secretManifest), []string{"a"}},
		"a generated name":         {a + "---\n{apiVersion: batch/v1, kind: Job, metadata: {generateName: b-}}", []string{"a"}},
	} {
		r, err := read(t, c.body, accepted)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, r.policyNames, name)
	}
}

func TestTooManyPoliciesAreRefused(t *testing.T) {
	var body strings.Builder
	for i := range maxPolicies + 1 {
		body.WriteString(policyNamed("p" + strconv.Itoa(i)))
	}
	_, err := read(t, body.String(), nil)
	assert.ErrorContains(t, err, "more than 1000 policies")
}

func TestAChangeToPoliciesWaitsForASecondPoll(t *testing.T) {
	a, b, c := policyNamed("a"), policyNamed("b"), policyNamed("c")
	s := idleManager(t, t.TempDir(), "team").all()["team"]
	s.enact(mustRead(t, a+b, nil))
	poll := func(body string, unframed bool) bool {
		s.receive(t.Context(), fetched{content: newContent([]byte(body)), unframed: unframed})
		return s.judgeable()
	}
	assert.True(t, poll(a+b+c, false), "an addition does not wait")
	assert.False(t, poll(a, false), "the file may be half written")
	assert.False(t, poll(a+b, false))
	assert.False(t, poll("# 1\n"+a, false))
	assert.True(t, poll("# 2\n"+a, false), "the policies are the same, though the bytes are not")

	assert.False(t, poll(a+b, true))
	for range 2 {
		assert.False(t, poll(a, true), "a server may die at the same place each time")
		assert.ErrorContains(t, s.fetchErr, "no Content-Length")
	}
	assert.False(t, poll(b, true))
	assert.True(t, poll(b, true))
}
