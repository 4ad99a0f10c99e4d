package filewatch

import (
	"context"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/fsnotify/fsnotify"
	"github.com/stretchr/testify/require"
)

func TestChangesAreSeen(t *testing.T) {
	notifier, err := fsnotify.NewWatcher()
	require.NoError(t, err)
	defer notifier.Close()
	for name, w := range map[string]watcher{
		"by events alone": {notifier: notifier, poll: time.Hour},
		"by poll alone":   {poll: 10 * time.Millisecond},
	} {
		t.Run(name, func(t *testing.T) { testChanges(t, w) })
	}
}

func testChanges(t *testing.T, w watcher) {
	dir := t.TempDir()
	path := func(name string) string { return filepath.Join(dir, name) }
	write := func(name, text string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(path(name)), 0o755))
		require.NoError(t, os.WriteFile(path(name), []byte(text), 0o600))
	}
	write("volume/..1/key", "1")
	write("tree/a", "a")
	require.NoError(t, os.Symlink("..1", path("volume/..data")))
	require.NoError(t, os.Symlink("..data/key", path("volume/key")))

	var seen atomic.Value
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	w.paths = []string{path("volume/key"), path("tree")}
	running.Go(func() {
		w.run(ctx, func() {
			var all []byte
			for _, name := range []string{"volume/key", "tree/a", "tree/new/b"} {
				text, _ := os.ReadFile(path(name))
				all = append(all, text...)
			}
			seen.Store(string(all))
		})
	})
	await := func(want string) {
		t.Helper()
		require.Eventually(t, func() bool { return seen.Load() == want }, time.Minute, 5*time.Millisecond)
	}
	await("1a")

	write("volume/..2/key", "2")
	require.NoError(t, os.Symlink("..2", path("volume/..next")))
	require.NoError(t, os.Rename(path("volume/..next"), path("volume/..data")))
	await("2a")

	write("next", "A")
	require.NoError(t, os.Rename(path("next"), path("tree/a")))
	await("2A")

	write("tree/new/b", "b")
	await("2Ab")
	write("tree/new/b", "bb")
	await("2Abb")

	require.NoError(t, os.RemoveAll(path("tree")))
	await("2")
	write("tree/a", "back")
	await("2back")
}

func TestMissingPathFailsAtOnce(t *testing.T) {
	err := Watch(t.Context(), []string{filepath.Join(t.TempDir(), "gone")}, func() { t.Error("called") })
	require.ErrorIs(t, err, os.ErrNotExist)
}
