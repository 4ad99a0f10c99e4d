package manifest

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func inFolder(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o755))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
	}
}

func named(name string) string { return header + "metadata: {name: " + name + "}\n" }

func TestLoadSkipsWhatIsNoManifest(t *testing.T) {
	inFolder(t, map[string]string{
		"a.YML":                     named("a"),
		".deploy/b.json":            jsonB,
		"..data/c.yaml":             named("c"),
		"README.md":                 "# Hello",
		"chart/Chart.yaml":          "apiVersion: v2\nname: chart",
		"chart/values.yaml":         "kind: Rollout\nreplicas: 3",
		".github/workflows/ci.yaml": "on: push",
		".golangci.yml":             "version: 2",
		"patch.json":                `[{"op": "remove", "path": "/spec"}]`,
		"tsconfig.json":             "{ /* not JSON */ \"a\": }",
	})
	require.NoError(t, os.Symlink("..data/c.yaml", "c.yaml"))
	require.NoError(t, os.Symlink(".", "loop"))
	set, err := Load(t.Context(), []string{".", "a.YML", "-"}, strings.NewReader(named("d")))
	require.NoError(t, err)
	var names []string
	for _, doc := range set.Documents {
		names = append(names, doc.Name)
	}
	assert.Equal(t, []string{"b", "a", "c", "d"}, names)
	assert.ElementsMatch(t, []string{
		"chart/Chart.yaml", "chart/values.yaml", ".github/workflows/ci.yaml", ".golangci.yml", "patch.json", "tsconfig.json",
	}, set.Skipped)
}

func TestLoadReportsEveryFile(t *testing.T) {
	inFolder(t, map[string]string{
		"d/broken.yaml":             header + "a: [\n",
		"d/typo.yaml":               "apiversion: v1\nkind: Service\nmetadata: {}",
		"d/prod/kustomization.yaml": "namespace: prod",
		"d/chart/Chart.yaml":        "apiVersion: v2",
		"d/chart/templates/a.yaml":  named(`"{{ .Release.Name }}"`),
		"values.yaml":               "replicas: 3",
	})
	_, err := Load(t.Context(), []string{"d", "values.yaml", "gone.yaml"}, nil)
	for _, want := range []string{
		"d/broken.yaml:3: invalid YAML", "d/typo.yaml:1: this is not a Kubernetes object: it has no apiVersion\n",
		"preroll check -k d/prod", "helm template d/chart |", "values.yaml:1:", "gone.yaml: cannot be read: no such file",
	} {
		assert.ErrorContains(t, err, want)
	}
}

func TestLoadStopsWaitingForStdin(t *testing.T) {
	stdin, writer := io.Pipe()
	defer writer.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() {
		_, _ = writer.Write([]byte(header)) // Returns once Load is reading.
		cancel()
	}()
	_, err := Load(ctx, []string{Stdin}, stdin)
	require.ErrorIs(t, err, context.Canceled)
}
