package plain

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

func TestObjectsAreThoseOfKubectlKustomize(t *testing.T) {
	archive, err := txtar.ParseFile("testdata/overlays.txtar")
	require.NoError(t, err)
	repository, dir := files{}, t.TempDir()
	for _, file := range archive.Files {
		repository[file.Name] = string(file.Data)
		require.NoError(t, os.MkdirAll(filepath.Join(dir, filepath.Dir(file.Name)), 0o755))
		require.NoError(t, os.WriteFile(filepath.Join(dir, file.Name), file.Data, 0o600))
	}
	objects := func(documents []manifest.Document) (all []string) {
		for _, document := range documents {
			all = append(all, string(document.JSON))
		}
		return all
	}
	applications := walk(t, repository)
	require.Len(t, applications, 3)
	for _, application := range applications {
		require.NoError(t, application.Err)
		output, err := exec.Command(testcluster.Binary(t, "kubectl"), "kustomize", "--load-restrictor=LoadRestrictionsNone", filepath.Join(dir, application.Path)).Output()
		require.NoError(t, err)
		want, err := manifest.Parse("kubectl", output)
		require.NoError(t, err)
		require.NotEmpty(t, want)
		assert.ElementsMatch(t, objects(want), objects(application.Documents), application.Name)
	}
}
