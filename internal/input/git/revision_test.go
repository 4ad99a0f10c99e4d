package git

import (
	"io/fs"
	"os"
	"os/exec"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// committed makes a repository of what a script writes, and stands in it.
func committed(t *testing.T, script string) *Repository {
	t.Chdir(t.TempDir())
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	output, err := exec.Command("sh", "-ec", "git init -q\n"+script+"\ngit add .; git -c user.name=test -c user.email=test@example.com commit -qm first").CombinedOutput()
	require.NoError(t, err, string(output))
	repository, err := Find(t.Context(), ".")
	require.NoError(t, err)
	return repository
}

func head(t *testing.T, repository *Repository) *Tree {
	tree, err := repository.Tree(t.Context(), "HEAD")
	require.NoError(t, err)
	t.Cleanup(tree.Close)
	return tree
}

func TestTreeIsAnFS(t *testing.T) {
	tree := head(t, committed(t, `mkdir -p a/b; echo one >a/b/one.yaml; printf two >'a/twö 2'; : >empty; ln -s b/one.yaml a/link`))
	require.NoError(t, fstest.TestFS(tree, "a/b/one.yaml", "a/twö 2", "empty", "a/link"))
	content, err := fs.ReadFile(tree, "a/link")
	require.NoError(t, err)
	assert.Equal(t, "one\n", string(content))
}

func TestLinksStayInTheRepository(t *testing.T) {
	tree := head(t, committed(t, `ln -s ../outside up; ln -s "$PWD/file" absolute; ln -s loop loop; echo >file`))
	for name, want := range map[string]string{"up": "out of the repository", "absolute": "out of the repository", "loop": "too many levels"} {
		_, err := fs.ReadFile(tree, name)
		assert.ErrorContains(t, err, want)
	}
	assert.NoError(t, tree.Err())
}

func TestFilesAreAsACheckoutWritesThem(t *testing.T) {
	tree := head(t, committed(t, `git config filter.rot.clean 'tr a-z b-za'; git config filter.rot.smudge 'tr b-za a-z'
		printf '*.txt text eol=crlf\n*.enc filter=rot\n' >.gitattributes
		yes line | head -5000 >lines.txt; echo plain >file.enc`))
	for name, want := range map[string]string{"lines.txt": strings.Repeat("line\r\n", 5000), "file.enc": "plain\n"} {
		content, err := fs.ReadFile(tree, name)
		require.NoError(t, err)
		assert.Equal(t, want, string(content))
	}
}
