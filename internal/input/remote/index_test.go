package remote

import (
	"context"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// charts serves an index of the chart web. Each archive holds its own name.
func charts(base string, versions ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if path.Base(r.URL.Path) != "index.yaml" {
			_, _ = io.WriteString(w, path.Base(r.URL.Path))
			return
		}
		_, _ = io.WriteString(w, "apiVersion: v1\nentries:\n  web:\n")
		for _, version := range versions {
			_, _ = fmt.Fprintf(w, "  - {version: %s, urls: ['%sweb-%[1]s.tgz']}\n", version, base)
		}
	}
}

func (u user) chart(client *Client, repository, version string) string {
	u.Helper()
	archive, err := client.Chart(u.Context(), repository, "web", version)
	require.NoError(u, err)
	return string(archive.Data)
}

func TestTheHighestVersionThatFitsIsTaken(t *testing.T) {
	u, s := newUser(t), serve(t, charts("", "1.2.0", "1.10.0", "2.0.0", "3.0.0-rc.1", "v0.9.0"))
	client := u.run()
	for wanted, want := range map[string]string{"1.2.0": "1.2.0", "1.x": "1.10.0", ">=1 <2": "1.10.0", "": "2.0.0", "*": "2.0.0", ">=3.0.0-0": "3.0.0-rc.1", "0.9.0": "v0.9.0"} {
		assert.Equal(t, "web-"+want+".tgz", u.chart(client, s.URL+"/stable/", wanted), wanted)
	}
	assert.Equal(t, 1, strings.Count(fmt.Sprint(s.asked()), "/stable/index.yaml"))

	_, err := client.Chart(t.Context(), s.URL, "web", "4.0.0")
	assertFault(t, err, "the chart web has no version 4.0.0\n  fix: correct the version, or publish it first; the newest is 2.0.0")
	_, err = client.Chart(t.Context(), s.URL, "wbe", "")
	assertFault(t, err, "no chart named wbe")
	for _, repository := range []string{"file:///srv/charts", "file://host/charts", "/srv/charts", "--help", ""} {
		_, err = client.Chart(t.Context(), repository, "web", "")
		assertFault(t, err, "no URL of a chart repository")
	}
	_, err = client.Chart(t.Context(), "s3://bucket/charts", "web", "")
	assert.ErrorIs(t, err, ErrUnavailable)
}

func TestAWarmRunNeedsNoNetwork(t *testing.T) {
	u, s := newUser(t), serve(t, charts("", "1.0.0"))
	_, err := u.run(Options{NoFetch: true}).Chart(t.Context(), s.URL, "web", "1.0.0")
	require.ErrorIs(t, err, ErrNoFetch)
	assert.Empty(t, s.asked())

	both := func(client *Client) {
		t.Helper()
		assert.Equal(t, "web-1.0.0.tgz", u.chart(client, s.URL, "1.0.0"))
		assert.Equal(t, "web-1.0.0.tgz", u.chart(client, s.URL, "1.x"))
	}
	both(u.run())
	s.asked()
	both(u.run())
	u.age()
	both(u.run(Options{NoFetch: true}))
	u.chart(u.run(), s.URL, "1.0.0")
	assert.Empty(t, s.asked())

	both(u.run())
	assert.Contains(t, s.asked(), "/index.yaml", "a range is looked up again after a while")

	kept, err := filepath.Glob(filepath.Join(u.home, "cache", cacheFormat, "charts", "*"))
	require.NoError(t, err)
	require.Len(t, kept, 1)
	require.NoError(t, os.WriteFile(kept[0], []byte("damaged"), 0o600))
	both(u.run())

	u.age()
	s.Close()
	both(u.run())
}

func TestACacheThatCannotBeWrittenIsNoObstacle(t *testing.T) {
	u, s := newUser(t), serve(t, charts("", "1.0.0"))
	assert.Equal(t, "web-1.0.0.tgz", u.chart(u.run(Options{CacheDir: u.write("file", "")}), s.URL, ""))
}

func TestManyWhoAskAtOnceShareOneFetch(t *testing.T) {
	u, arrived, release := newUser(t), make(chan struct{}, 2), make(chan struct{})
	s := serve(t, func(w http.ResponseWriter, r *http.Request) {
		arrived <- struct{}{}
		<-release
		charts("", "1.0.0")(w, r)
	})
	client := u.run()
	// The first to ask gives up, which must not fail the others.
	ctx, cancel := context.WithCancel(t.Context())
	go func() { <-arrived; cancel() }()
	_, err := client.Chart(ctx, s.URL, "web", "1.0.0")
	assert.ErrorIs(t, err, context.Canceled)
	var askers sync.WaitGroup
	for range 50 {
		askers.Go(func() {
			_, err := client.Chart(t.Context(), s.URL, "web", "1.0.0")
			assert.NoError(t, err)
		})
	}
	close(release)
	askers.Wait()
	assert.Equal(t, []string{"/index.yaml", "/web-1.0.0.tgz"}, s.asked())
}

func TestCloseEndsAFetchThatHangs(t *testing.T) {
	u, arrived := newUser(t), make(chan struct{})
	s := serve(t, func(_ http.ResponseWriter, r *http.Request) { close(arrived); <-r.Context().Done() })
	client := u.run()
	go func() { <-arrived; client.Close() }()
	_, err := client.Chart(t.Context(), s.URL, "web", "")
	assert.Error(t, err)
}

func TestHelmsPasswordGoesOnlyToItsRepository(t *testing.T) {
	u, other := newUser(t), serve(t, charts("", "1.0.0"))
	for name, handler := range map[string]http.HandlerFunc{"a link": charts(other.URL+"/", "1.0.0"), "a redirect": redirectTo(other)} {
		private := serve(t, loggedIn(handler))
		_, err := u.run().Chart(t.Context(), private.URL+"/team", "web", "")
		require.ErrorIs(t, err, ErrUnavailable, name)
		assert.ErrorContains(t, err, "401 Unauthorized")

		u.write("repositories.yaml", "repositories: [{name: team, url: '"+private.URL+"/team/', username: ci, password: s3cret, pass_credentials_all: true}]")
		assert.Equal(t, "web-1.0.0.tgz", u.chart(u.run(), private.URL+"/team", ""))
		assert.Equal(t, "web-1.0.0.tgz", u.chart(u.run(), "@team", "1.0.0"))
		assert.Equal(t, "web-1.0.0.tgz", u.chart(u.run(), strings.Replace(private.URL, "//", "//ci:s3cret@", 1), ""))
		other.assertSawNoCredential(t)

		for _, neighbour := range []string{"/teammate", "/team/../mate"} {
			_, err = u.run().Chart(t.Context(), private.URL+neighbour, "web", "")
			assert.ErrorContains(t, err, "401 Unauthorized", neighbour)
		}
	}
}

func TestHelmsAuthorityIsTrusted(t *testing.T) {
	u, s := newUser(t), unstarted(t, charts("", "1.0.0"))
	s.StartTLS()
	_, err := u.run().Chart(t.Context(), s.URL, "web", "")
	assert.ErrorContains(t, err, "certificate")

	authority := u.write("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw})))
	u.write("repositories.yaml", "repositories: [{name: own, url: '"+s.URL+"', caFile: '"+authority+"'}]")
	assert.Equal(t, "web-1.0.0.tgz", u.chart(u.run(), s.URL, ""))
}

func TestABadAnswerIsBoundedAndQuotesNoCredential(t *testing.T) {
	endless := func(w http.ResponseWriter, _ *http.Request) {
		for range 2 * maxIndexBytes >> 16 {
			if _, err := w.Write(make([]byte, 1<<16)); err != nil {
				return
			}
		}
	}
	for want, handler := range map[string]http.HandlerFunc{
		"its index is past the limit": endless,
		"4000000 values": func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, strings.Repeat(",", maxIndexValues+1))
		},
		"no index of charts":   func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>s3cret</html>") },
		"redirects more than":  func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, "/?token=s3cret", http.StatusFound) },
		"unsupported protocol": charts("file:///s3cret/", "1.0.0"),
		"larger than the limit of 32 MiB": func(w http.ResponseWriter, r *http.Request) {
			if r.URL.Path == "/index.yaml" {
				charts("", "1.0.0")(w, r)
			} else {
				endless(w, r)
			}
		},
	} {
		u, s := newUser(t), serve(t, handler)
		_, err := u.run().Chart(t.Context(), strings.Replace(s.URL, "//", "//ci:s3cret@", 1)+"?token=s3cret", "web", "")
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "s3cret")
	}
}
