package serve

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

type client struct {
	t          *testing.T
	url, token string
	http       *http.Client
}

func newClient(t *testing.T, url string) client {
	transport := &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: testcluster.Patience}
	if strings.HasPrefix(url, "https:") {
		transport.TLSClientConfig = trusting(t)
	}
	return client{t: t, url: url, http: &http.Client{Transport: transport, Timeout: testcluster.Patience}}
}

func (c client) as(token string) client {
	c.token = token
	return c
}

// send returns the status 0 and the error's text if there is no answer.
func (c client) send(method, path string, body io.Reader) (int, string) {
	request, err := http.NewRequestWithContext(c.t.Context(), method, c.url+path, body)
	if err != nil {
		return 0, err.Error()
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if body != nil {
		request.Header.Set("Expect", "100-continue")
	}
	response, err := c.http.Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(data)
}

func (c client) get(path string) string {
	_, body := c.send(http.MethodGet, path, nil)
	return body
}

func (c client) propose(manifests string) int {
	status, _ := c.send(http.MethodPost, "/proposals", strings.NewReader(manifests))
	return status
}

// await waits for a line of an answer.
func (c client) await(path, line string) {
	c.t.Helper()
	testcluster.Eventually(c.t, func(t *assert.CollectT) { assert.Contains(t, "\n"+c.get(path), "\n"+line+"\n") })
}

func (c client) awaitProposal(manifests string, status int) {
	c.t.Helper()
	testcluster.Eventually(c.t, func(t *assert.CollectT) { assert.Equal(t, status, c.propose(manifests)) })
}

// awaitSource waits for a source to be in a state, with cause in its error.
func (c client) awaitSource(name string, state source.State, cause string) (status source.Status) {
	c.t.Helper()
	testcluster.Eventually(c.t, func(t *assert.CollectT) {
		var list struct{ Sources []source.Status }
		require.NoError(t, json.Unmarshal([]byte(c.get("/sources?name="+name)), &list))
		require.Len(t, list.Sources, 1)
		status = list.Sources[0]
		assert.Equal(t, state, status.State, status.Error)
		assert.Contains(t, status.Error, cause)
	})
	return status
}

func (c client) awaitContent(name, want string) {
	c.t.Helper()
	testcluster.Eventually(c.t, func(t *assert.CollectT) { assert.Equal(t, want, c.get("/sources/"+name+"/content")) })
}

// admit asks a webhook about creating an Argo Rollout.
func (c client) admit(rollout string) *admissionv1.AdmissionResponse {
	c.t.Helper()
	documents, err := manifest.Parse("rollout", []byte(rollout))
	require.NoError(c.t, err)
	status, body := c.send(http.MethodPost, "/validate?timeout=30s", strings.NewReader(`{
		"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": {
		"uid": "review-1", "operation": "CREATE", "namespace": "default", "name": "`+documents[0].Name+`",
		"kind": {"group": "argoproj.io", "version": "v1alpha1", "kind": "Rollout"},
		"resource": {"group": "argoproj.io", "version": "v1alpha1", "resource": "rollouts"},
		"userInfo": {"username": "dev"}, "object": `+string(documents[0].JSON)+`}}`))
	require.Equal(c.t, http.StatusOK, status, body)
	var review admissionv1.AdmissionReview
	require.NoError(c.t, json.Unmarshal([]byte(body), &review))
	return review.Response
}

// origin is the server behind a source.
type origin struct {
	url     string
	handler atomic.Pointer[http.HandlerFunc]
}

func newOrigin(t *testing.T, content string) *origin {
	o := &origin{}
	o.serve(content)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { (*o.handler.Load())(w, r) }))
	t.Cleanup(server.Close)
	o.url = server.URL
	return o
}

func (o *origin) handle(handler http.HandlerFunc) { o.handler.Store(&handler) }

func (o *origin) serve(content string) {
	o.handle(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
}
