package testserve

import (
	"crypto/tls"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Client calls one listener. It keeps no connection open, so that a test can
// count the server's goroutines.
type Client struct {
	URL   string
	token string
	tls   *tls.Config
}

// As returns a client that sends a bearer token.
func (c Client) As(token string) Client {
	c.token = token
	return c
}

// TrustingAnyone returns a client for a listener whose certificate is not TLSDir's.
func (c Client) TrustingAnyone() Client {
	c.tls = &tls.Config{InsecureSkipVerify: true}
	return c
}

// Send returns the status 0 and the error's text if there is no answer. It reads
// body only once the handler has asked for it.
func (c Client) Send(method, path string, body io.Reader) (int, string) {
	request, err := http.NewRequest(method, c.URL+path, body)
	if err != nil {
		return 0, err.Error()
	}
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if body != nil {
		request.Header.Set("Expect", "100-continue")
	}
	transport := &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: testcluster.Patience, TLSClientConfig: c.tls}
	response, err := (&http.Client{Transport: transport, Timeout: testcluster.Patience}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil {
		return 0, err.Error()
	}
	return response.StatusCode, string(answer)
}

// Get returns the body of the answer, whatever its status.
func (c Client) Get(path string) string {
	_, body := c.Send(http.MethodGet, path, nil)
	return body
}

// MustGet is Get for an answer that has to be 200 OK.
func (c Client) MustGet(t require.TestingT, path string) string {
	status, body := c.Send(http.MethodGet, path, nil)
	require.Equal(t, http.StatusOK, status, body)
	return body
}

// Post is Send with a body that is ready.
func (c Client) Post(path, body string) (int, string) {
	return c.Send(http.MethodPost, path, strings.NewReader(body))
}

// Propose returns the status of POST /proposals.
func (c Client) Propose(manifests string) int {
	status, _ := c.Post("/proposals", manifests)
	return status
}

// Verdict returns the verdict of POST /proposals, or an empty one after failing t.
// It may be called from any goroutine.
func (c Client) Verdict(t assert.TestingT, namespace, manifests string) (verdict validation.Verdict) {
	status, body := c.Post("/proposals?namespace="+namespace, manifests)
	if assert.Contains(t, []int{http.StatusOK, http.StatusUnprocessableEntity}, status, body) {
		assert.NoError(t, json.Unmarshal([]byte(body), &verdict), body)
	}
	return verdict
}

// Metric returns the value of a series, named as /metrics prints it. A name
// without labels stands for the sum of all its series.
func (c Client) Metric(t require.TestingT, series string) (sum float64) {
	line := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(series) + `(?:\{.*\})? (\S+)$`)
	found := line.FindAllStringSubmatch(c.MustGet(t, "/metrics"), -1)
	require.NotEmpty(t, found, "there is no %s", series)
	for _, match := range found {
		value, err := strconv.ParseFloat(match[1], 64)
		require.NoError(t, err)
		sum += value
	}
	return sum
}

// Await waits for a line of an answer.
func (c Client) Await(t testing.TB, path, line string) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Contains(t, "\n"+c.Get(path), "\n"+line+"\n") })
}

// AwaitProposal waits until Propose gives a status.
func (c Client) AwaitProposal(t testing.TB, manifests string, status int) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.Equal(t, status, c.Propose(manifests)) })
}
