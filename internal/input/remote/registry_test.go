package remote

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"path"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func manifestOf(tag string) string {
	return fmt.Sprintf(`{"schemaVersion": 2, "layers": [{"mediaType": "application/vnd.cncf.helm.chart.content.v1.tar+gzip", "digest": "sha256:%s", "size": %d}]}`, digestOf([]byte(tag)), len(tag))
}

// registry serves the chart team/web. Each archive holds its tag.
func registry(tags ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		for _, tag := range tags {
			switch strings.TrimPrefix(r.URL.Path, "/v2/team/web/") {
			case "tags/list":
				_, _ = fmt.Fprintf(w, `{"tags": ["%s"]}`, strings.Join(tags, `", "`))
			case "manifests/" + tag, "manifests/sha256:" + digestOf([]byte(manifestOf(tag))):
				w.Header().Set("Content-Type", "application/vnd.oci.image.manifest.v1+json")
				_, _ = io.WriteString(w, manifestOf(tag))
			case "blobs/sha256:" + digestOf([]byte(tag)):
				_, _ = io.WriteString(w, tag)
			default:
				continue
			}
			return
		}
		http.NotFound(w, r)
	}
}

func withBlobs(blobs, rest http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if path.Base(path.Dir(r.URL.Path)) == "blobs" {
			blobs(w, r)
		} else {
			rest(w, r)
		}
	}
}

func (s *server) host() string { return s.Listener.Addr().String() }

func loginFor(s *server) string {
	return `{"auths": {"` + s.host() + `": {"auth": "` + base64.StdEncoding.EncodeToString([]byte("ci:s3cret")) + `"}}}`
}

func TestAChartComesFromARegistry(t *testing.T) {
	u, s := newUser(t), serve(t, registry("1.0.0", "1.1.0_build.5", "latest"))
	client := u.run()
	for wanted, want := range map[string]string{
		"1.0.0": "1.0.0", "1.1.0+build.5": "1.1.0_build.5", "1.x": "1.1.0_build.5", "": "1.1.0_build.5", "latest": "latest",
		"sha256:" + digestOf([]byte(manifestOf("1.0.0"))): "1.0.0",
	} {
		assert.Equal(t, want, u.chart(client, "oci://"+s.host()+"/team", wanted), wanted)
	}
	archive, err := client.Chart(t.Context(), s.host()+"/team/web", "", "1.0.0")
	require.NoError(t, err)
	assert.Equal(t, "web@1.0.0", archive.Name)
	for _, wanted := range []string{"2.0.0", "2.x"} {
		_, err = client.Chart(t.Context(), s.host()+"/team", "web", wanted)
		assertFault(t, err, "has no version "+wanted)
	}
	s.asked()
	u.chart(u.run(), s.host()+"/team", "1.0.0")
	assert.Empty(t, s.asked())
}

func TestABlobMustMatchItsDigest(t *testing.T) {
	s := serve(t, withBlobs(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "6.6.6") }, registry("1.0.0")))
	_, err := newUser(t).run().Chart(t.Context(), s.host()+"/team", "web", "1.0.0")
	assert.ErrorContains(t, err, "mismatch")
}

func TestALoginGoesOnlyToItsRegistry(t *testing.T) {
	for _, file := range []string{"registry.json", "config.json"} {
		u, storage := newUser(t), serve(t, registry("1.0.0"))
		private := serve(t, loggedIn(withBlobs(redirectTo(storage), registry("1.0.0"))))
		_, err := u.run().Chart(t.Context(), private.host()+"/team", "web", "1.0.0")
		require.ErrorIs(t, err, ErrUnavailable)
		assert.ErrorContains(t, err, "helm registry login")

		u.write(file, loginFor(private))
		client := u.run()
		assert.Equal(t, "1.0.0", u.chart(client, private.host()+"/team", "1.0.0"))
		assert.Equal(t, "1.0.0", u.chart(client, storage.host()+"/team", "1.0.0"))
		storage.assertSawNoCredential(t)
	}
}

func asksForToken(realm *server, next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer granted" {
			w.Header().Set("Www-Authenticate", `Bearer realm="`+realm.URL+`/token",service="registry"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func TestOnlyTheRegistryItselfSaysWhereToLogIn(t *testing.T) {
	u := newUser(t)
	tokens := serve(t, loggedIn(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, `{"token": "granted"}`) }))
	private := serve(t, asksForToken(tokens, registry("1.0.0")))
	u.write("config.json", loginFor(private))
	assert.Equal(t, "1.0.0", u.chart(u.run(), private.host()+"/team", "1.0.0"))

	tokens.asked()
	redirecting := serve(t, redirectTo(private))
	u.write("config.json", loginFor(redirecting))
	_, err := u.run().Chart(t.Context(), redirecting.host()+"/team", "web", "1.0.0")
	assert.ErrorIs(t, err, ErrUnavailable)
	assert.Empty(t, tokens.asked())
}
