package remote

import (
	"io/fs"
	"net/http"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/git"
)

// origin is a repository named repo. Its one file says which commit it is of.
type origin struct {
	user
	dir string
}

func newOrigin(u user) origin {
	o := origin{u, filepath.Join(u.TempDir(), "repo")}
	require.NoError(u, os.Mkdir(o.dir, 0o700))
	o.git("", "init", "--quiet", "--initial-branch=main")
	return o
}

func (o origin) git(input string, args ...string) string {
	command := exec.CommandContext(o.Context(), "git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	command.Dir, command.Stdin = o.dir, strings.NewReader(input)
	out, err := command.CombinedOutput()
	require.NoError(o, err, string(out))
	return strings.TrimSpace(string(out))
}

func (o origin) commit(text string) string {
	require.NoError(o, os.WriteFile(filepath.Join(o.dir, "file"), []byte(text), 0o600))
	o.git("", "add", ".")
	o.git("", "commit", "--quiet", "--message", text)
	return o.git("", "rev-parse", "HEAD")
}

func (o origin) handler() http.HandlerFunc {
	program, err := exec.LookPath("git")
	require.NoError(o, err)
	return (&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + filepath.Dir(o.dir), "GIT_HTTP_EXPORT_ALL=1"}}).ServeHTTP
}

func (u user) file(client *Client, s *server, revision string) string {
	u.Helper()
	tree, err := client.Repository(u.Context(), s.URL+"/repo", revision)
	require.NoError(u, err, revision)
	data, err := fs.ReadFile(tree, "file")
	require.NoError(u, err)
	return string(data)
}

func TestARepositoryIsReadAtEachKindOfRevision(t *testing.T) {
	u := newUser(t)
	o := newOrigin(u)
	untagged := o.commit("untagged")
	o.commit("first")
	o.git("", "tag", "--annotate", "--message=first", "v1.0.0")
	o.commit("second")
	o.git("", "tag", "v1.1.0")
	o.git("", "branch", "release/one")
	o.commit("latest")
	s := serve(t, o.handler())

	client := u.run()
	for revision, want := range map[string]string{
		"": "latest", "main": "latest", "release/one": "second", "refs/heads/release/one": "second", "v1.0.0": "first", "1.*": "second", "<1.1": "first",
		untagged: "untagged", untagged[:8]: "untagged",
	} {
		assert.Equal(t, want, u.file(client, s, revision), revision)
	}
	for _, revision := range []string{"one", "2.x", "--upload-pack=true", "main:other", strings.Repeat("a", 40)} {
		_, err := client.Repository(t.Context(), s.URL+"/repo", revision)
		assertFault(t, err, "has no branch, tag or commit")
	}
	_, err := client.Repository(t.Context(), o.dir, "")
	assertFault(t, err, "no URL of a remote git repository")
	_, err = client.Repository(t.Context(), s.URL+"/absent", "")
	assert.ErrorIs(t, err, ErrUnavailable)

	o.commit("newer")
	s.asked()
	assert.Equal(t, "latest", u.file(u.run(), s, "main"))
	u.age()
	assert.Equal(t, "first", u.file(u.run(), s, "v1.0.0"))
	assert.Equal(t, "untagged", u.file(u.run(), s, untagged))
	assert.Equal(t, "latest", u.file(u.run(Options{NoFetch: true}), s, "main"))
	_, err = u.run(Options{NoFetch: true}).Repository(t.Context(), s.URL+"/repo", "v1.1.0")
	assert.ErrorIs(t, err, ErrNoFetch)
	assert.Empty(t, s.asked())
	assert.Equal(t, "newer", u.file(u.run(), s, "main"))
}

func TestGitsCredentialsGoOnlyToTheirHost(t *testing.T) {
	u := newUser(t)
	o := newOrigin(u)
	o.commit("private")
	private, other := serve(t, loggedIn(o.handler())), serve(t, o.handler())
	_, err := u.run().Repository(t.Context(), private.URL+"/repo", "")
	require.ErrorIs(t, err, ErrUnavailable)

	redirecting := serve(t, redirectTo(other))
	store := u.write("credentials", "http://ci:s3cret@"+private.host()+"\n")
	u.write("gitconfig", "[credential]\nhelper = store --file "+filepath.ToSlash(store)+"\n[http \""+redirecting.URL+"\"]\nextraHeader = Private-Token: s3cret\n")
	assert.Equal(t, "private", u.file(u.run(), private, ""))
	assert.Equal(t, "private", u.file(u.run(), other, ""))
	_, err = u.run().Repository(t.Context(), redirecting.URL+"/repo", "")
	assert.ErrorIs(t, err, ErrUnavailable)
	other.assertSawNoCredential(t)
}

func TestFoldersThatMultiplyAreNotCountedToTheEnd(t *testing.T) {
	o := newOrigin(newUser(t))
	entry := "100644 blob " + o.git("", "hash-object", "-w", "--stdin")
	var small, tree string
	for depth := range 12 {
		var listing strings.Builder
		for _, name := range "abcdefghij" {
			listing.WriteString(entry + "\t" + string(name) + "\n")
		}
		if tree = o.git(listing.String(), "mktree"); depth == 1 {
			small = tree
		}
		entry = "040000 tree " + tree
	}
	for id, want := range map[string]bool{small: true, tree: false} {
		within, err := git.Bare(filepath.Join(o.dir, ".git")).HasAtMost(t.Context(), id, 110)
		require.NoError(t, err)
		assert.Equal(t, want, within)
	}
}
