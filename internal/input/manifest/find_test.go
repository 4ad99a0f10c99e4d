package manifest

import (
	"io/fs"
	"os"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func namesOf(set Set) (names []string) {
	for _, doc := range set.Documents {
		names = append(names, doc.Name)
	}
	return names
}

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text)} }

func link(target string) *fstest.MapFile {
	return &fstest.MapFile{Data: []byte(target), Mode: fs.ModeSymlink}
}

func TestAPlainKustomizationSaysWhatIsRead(t *testing.T) {
	inFolder(t, map[string]string{
		"base/kustomization.yaml": "# Shared.\n---\nresources: [a.yaml]",
		"base/a.yaml":             named("a"),
		"prod/kustomization.yaml": "resources:\n- ../base\n- b.txt",
		"prod/b.txt":              named("b"),
		"prod/retired.yaml":       header + "broken: [",
		"prod/old/c.yaml":         named("c"),
		"prod/values.yaml":        "a: 1",
		"apps/.keep":              "",
		"bad/kustomization.yaml":  "resources:\n- https://git.example/a?token=hunter2\n- ../apps\n- ../base/a.yaml",
	})
	require.NoError(t, os.Symlink("../prod", "apps/prod"))
	for _, folder := range []string{"prod", "apps/prod"} {
		set, err := Load(t.Context(), []string{folder}, nil)
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b"}, namesOf(set))
		assert.Equal(t, []string{folder + "/old/c.yaml", folder + "/retired.yaml"}, set.Unlisted)
		assert.Equal(t, []string{folder + "/values.yaml"}, set.Skipped)
	}

	set, err := Load(t.Context(), []string{"prod", "prod/old"}, nil)
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b", "c"}, namesOf(set), "a folder that is named is read")

	_, err = Load(t.Context(), []string{"bad"}, nil)
	for _, want := range []string{":2: this resource is not a file", ":3: this resource is a folder without", ":4: kustomize reads only"} {
		require.ErrorContains(t, err, "bad/kustomization.yaml"+want)
	}
	assert.NotContains(t, err.Error(), "hunter2")
}

func TestAnArchiveThatDisagreesWithItsKustomizationIsUnclear(t *testing.T) {
	set, err := ParseFolder(t.Context(), []File{
		{"app/a.yaml", []byte(named("a"))},
		{"app/more/b.yaml", []byte(named("b"))},
		{"app/kustomization.yaml", []byte("resources: [./a.yaml, ../base]")},
		{"c.yaml", []byte(named("c"))},
	})
	require.NoError(t, err)
	require.Len(t, set.Unclear, 2)
	require.ErrorContains(t, set.Unclear[0], "app/kustomization.yaml:1: this resource is not among the files")
	require.ErrorContains(t, set.Unclear[1], "app/more/b.yaml: the kustomization in app does not list")
}

func TestLoadThroughAnFS(t *testing.T) {
	set, err := Loader{
		FS: fstest.MapFS{
			"apps/a.yaml":       file(named("a")),
			"apps/again.yaml":   link("a.yaml"),
			"apps/loop":         link("."),
			"apps/prod":         link("../vendor/prod"),
			"apps/shared":       link("../shared"),
			"apps/submodule":    {Mode: fs.ModeDir},
			"apps/build/b.yaml": file(named("b")),
			"shared/c.yaml":     file(named("c")),
		},
		Ignore: func(path string, isDir bool) bool { return isDir && path == "apps/build" },
	}.Load(t.Context(), []string{"./apps/"})
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "c"}, namesOf(set))
	assert.Equal(t, []string{"apps/submodule"}, set.EmptyFolders)
	require.ErrorContains(t, set.UnclearError(), "apps/prod: this link leads nowhere")
}
