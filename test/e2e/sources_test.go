package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// sharingReplica starts a replica as the chart does: with an empty data folder,
// and the shipped Secret and rights. It does not wait for it to be ready.
func (c *cluster) sharingReplica(t *testing.T, configFile string) *replica {
	server := testserve.StartUnready(t, "--kubeconfig", c.KubeconfigFor(t, "preroll", "preroll"),
		"--config", configFile, "--refresh", "200ms", "--data-dir", t.TempDir(), "--data-secret", "preroll/preroll-sources")
	server.DrainAtEnd(t)
	return &replica{server}
}

// awaitAnswer waits for a status code and a part of the body. With a body, it posts.
func (r *replica) awaitAnswer(t *testing.T, path, body string, code int, part string) {
	t.Helper()
	testcluster.Eventually(t, func(c *assert.CollectT) {
		method := http.MethodGet
		if body != "" {
			method = http.MethodPost
		}
		status, answer := r.Send(method, path, strings.NewReader(body))
		assert.Equal(c, code, status)
		assert.Contains(c, answer, part)
	})
}

func TestReplicasShareTheirSourcesPolicies(t *testing.T) {
	c := install(t)
	secrets := c.Client.CoreV1().Secrets("preroll")
	setData := func(data string) {
		_, err := secrets.Patch(t.Context(), "preroll-sources", types.MergePatchType, []byte(`{"data":`+data+`}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}
	setData("null")
	var content atomic.Pointer[string]
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch body := content.Load(); {
		case r.URL.Path == "/hangs":
			<-r.Context().Done()
		case body == nil || r.URL.Path == "/typo":
			http.NotFound(w, r)
		default:
			_, _ = io.WriteString(w, *body)
		}
	}))
	t.Cleanup(origin.Close)
	publish := func(name string) {
		content.Store(new(fmt.Sprintf(`{apiVersion: preroll.dev/v1, kind: Policy, metadata: {name: %s}, spec: {rules: [{name: cap, expression: plan.peakPods <= 20}]}}
---
{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}`, name)))
	}
	settings := func(dir, sources string) string {
		return testbinary.WriteFile(t, dir, "config.yaml", "{apiVersion: preroll.dev/v1, kind: Config, sources: ["+sources+"]}")
	}
	platform := func(path string) string { return "{name: platform, timeout: 1h, url: '" + origin.URL + path + "'}" }
	large := Rollout{Name: "large", Replicas: 40}.YAML()

	// A first install waits for its source.
	dir := t.TempDir()
	first := c.sharingReplica(t, settings(dir, platform("/")))
	first.awaitAnswer(t, "/readyz", "", http.StatusServiceUnavailable, "source platform may be missing: it is unreachable")
	publish("one")
	first.awaitAnswer(t, "/proposals", large, http.StatusUnprocessableEntity, "one/cap")

	// A new pod that never hears from the source has its policies, and follows them.
	second := c.sharingReplica(t, settings(t.TempDir(), platform("/hangs")))
	second.awaitAnswer(t, "/proposals", large, http.StatusUnprocessableEntity, "one/cap")
	publish("two")
	second.awaitAnswer(t, "/proposals", large, http.StatusUnprocessableEntity, "two/cap")

	// An entry that is lost or damaged is written again, with no private value.
	content.Store(nil)
	for _, damage := range []string{"null", `{"platform.accepted.gz":"AAAA"}`} {
		setData(damage)
		testcluster.Eventually(t, func(ct *assert.CollectT) {
			secret, err := secrets.Get(t.Context(), "preroll-sources", metav1.GetOptions{})
			require.NoError(ct, err)
			entry, err := gzip.NewReader(bytes.NewReader(secret.Data["platform.accepted.gz"]))
			require.NoError(ct, err)
			record, err := io.ReadAll(entry)
			require.NoError(ct, err)
			assert.Contains(ct, string(record), `"name":"two"`)
			assert.NotContains(ct, string(record), "hunter2")
		})
	}

	// A slip in the URL of an added source takes no replica out of service.
	settings(dir, platform("/")+", {name: added, url: '"+origin.URL+"/typo'}")
	first.awaitAnswer(t, "/proposals", large, http.StatusUnprocessableEntity, "the policies of the source added")

	// The policies outlive every pod, while the source is down.
	first.Kill()
	second.Kill()
	third := c.sharingReplica(t, settings(t.TempDir(), platform("/")))
	third.awaitAnswer(t, "/proposals", large, http.StatusUnprocessableEntity, "two/cap")
	assert.NotContains(t, first.Log()+second.Log()+third.Log(), "preroll-sources", "nothing went wrong with the Secret")
}
