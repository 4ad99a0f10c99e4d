package remote

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/helmpath"
)

// user is a machine with no credentials and an empty cache.
type user struct {
	*testing.T
	home string
}

func newUser(t *testing.T) user {
	u := user{t, t.TempDir()}
	for name, path := range map[string]string{
		"HELM_REPOSITORY_CONFIG": "repositories.yaml", "HELM_REGISTRY_CONFIG": "registry.json", "DOCKER_CONFIG": "", "GIT_CONFIG_GLOBAL": "gitconfig", "PREROLL_CACHE_DIR": "cache",
	} {
		t.Setenv(name, filepath.Join(u.home, path))
	}
	t.Setenv("GIT_CONFIG_NOSYSTEM", "1")
	t.Setenv("GIT_ASKPASS", "")
	return u
}

func (u user) write(name, text string) string {
	path := filepath.Join(u.home, name)
	require.NoError(u, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// run is one run of the program.
func (u user) run(options ...Options) *Client {
	client := New(append(options, Options{})[0])
	u.Cleanup(client.Close)
	return client
}

// age makes all that the cache remembers older than movingAge.
func (u user) age() {
	c := &cache{}
	names, err := c.path("names", "")
	require.NoError(u, err)
	entries, err := os.ReadDir(names)
	require.NoError(u, err)
	for _, entry := range entries {
		known := c.recall(entry.Name())
		c.write("names", entry.Name(), []byte(`{"digest":"`+known.Digest+`","time":"`+known.Time.Add(-time.Hour).Format(time.RFC3339)+`"}`))
	}
}

// server records what it is asked.
type server struct {
	*httptest.Server
	mu             sync.Mutex
	paths, secrets []string
}

func unstarted(t *testing.T, handler http.HandlerFunc) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		s.paths = append(s.paths, r.URL.Path)
		s.secrets = slices.Concat(s.secrets, r.Header["Authorization"], r.Header["Referer"], r.Header["Private-Token"])
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func serve(t *testing.T, handler http.HandlerFunc) *server {
	s := unstarted(t, handler)
	s.Start()
	return s
}

// asked returns the paths since the last call.
func (s *server) asked() (paths []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	paths, s.paths = s.paths, nil
	return paths
}

func (s *server) assertSawNoCredential(t *testing.T) {
	t.Helper()
	assert.NotEmpty(t, s.asked())
	s.mu.Lock()
	defer s.mu.Unlock()
	assert.Empty(t, s.secrets)
}

func loggedIn(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if name, password, _ := r.BasicAuth(); name != "ci" || password != "s3cret" {
			w.Header().Set("Www-Authenticate", `Basic realm="private"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		next(w, r)
	}
}

func redirectTo(target *server) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, target.URL+r.URL.RequestURI(), http.StatusTemporaryRedirect)
	}
}

// assertFault checks that an error blames the name, and not this machine.
func assertFault(t *testing.T, err error, cause string) {
	t.Helper()
	assert.ErrorContains(t, err, cause)
	assert.False(t, isOffline(err), "%v", err)
}

func TestLinkLocalAddressesAreRefused(t *testing.T) {
	for address, refused := range map[string]bool{"169.254.1.1:80": true, "[::ffff:169.254.1.1]:80": true, "[fe80::1]:443": true, "127.0.0.1:80": false, "10.0.0.1:443": false} {
		assert.Equal(t, refused, checkAddress(address) != nil, address)
	}
}

func TestOnlyRemoteGitURLsAreTaken(t *testing.T) {
	for _, address := range []string{"https://git.example/a/b.git", "ssh://git@git.example:2222/a", "git@git.example:a/b.git", "git@ssh.example:v3/a/b%20c/d", "git://git.example/a"} {
		assert.True(t, isGitURL(address), address)
	}
	for _, address := range []string{
		"", "/srv/repo", "../repo", "repo", "file:///srv/repo", "file:/srv/repo", "FILE://host/repo", "ext::true", "ext::true https://git.example/a", "fd::3", "helper://host/a",
		"--upload-pack=true", "-u@host:a", "ssh://-oProxyCommand=true/a", "ssh://-l@host/a", "git@host:-a", "https://git.example/a\nb", `c:/repo`,
	} {
		assert.False(t, isGitURL(address), address)
	}
}

func TestHelmsFilesAreFoundWhereHelmKeepsThem(t *testing.T) {
	variables := []string{"HOME", "XDG_CONFIG_HOME", "HELM_CONFIG_HOME"}
	for _, variable := range append(variables, "AppData", "HELM_REPOSITORY_CONFIG") {
		t.Setenv(variable, "")
	}
	assert.Empty(t, helmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml"), "the working directory is no home")
	for _, variable := range variables {
		t.Setenv(variable, t.TempDir())
		assert.Equal(t, helmpath.ConfigPath("repositories.yaml"), helmFile("HELM_REPOSITORY_CONFIG", "repositories.yaml"), variable)
	}
}
