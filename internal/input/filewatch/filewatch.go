// Package filewatch tells when files or folders have changed.
//
// File system events only prompt a look: what counts is whether the files, seen
// through their symbolic links, differ from the last look. That covers atomic
// renames and the link swap of a Secret or ConfigMap volume alike, and a poll
// covers file systems that send no events.
package filewatch

import (
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

const (
	// pollInterval is the longest that a change without an event goes unseen.
	pollInterval = 2 * time.Second
	// settleTime lets a writer finish, and makes one change of a burst.
	settleTime = 50 * time.Millisecond
)

// Watch follows files and folders (recursively) until ctx ends, and then
// returns nil. It calls changed once as soon as it is watching, so that nothing
// written since the caller's own first read is lost, and then after each
// change. Calls never overlap. A path must exist at the start, but may vanish
// and come back.
func Watch(ctx context.Context, paths []string, changed func()) error {
	for _, path := range paths {
		if _, err := os.Stat(path); err != nil {
			return fmt.Errorf("watching files: %w", err)
		}
	}
	// When the kernel has no watches left to give, the poll does the job alone.
	notifier, err := fsnotify.NewWatcher()
	if err == nil {
		defer notifier.Close()
	}
	watcher{paths: paths, notifier: notifier, poll: pollInterval}.run(ctx, changed)
	return nil
}

type watcher struct {
	paths    []string
	notifier *fsnotify.Watcher // May be nil.
	poll     time.Duration
}

func (w watcher) run(ctx context.Context, changed func()) {
	var events <-chan fsnotify.Event
	var failures <-chan error
	if w.notifier != nil {
		events, failures = w.notifier.Events, w.notifier.Errors
	}
	last := w.look()
	changed()
	timer := time.NewTimer(w.poll)
	defer timer.Stop()
	for settling := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-events:
		case <-failures: //nolint:errcheck // Whatever it says, events were lost, which is a reason to look too.
		case <-timer.C:
			if now := w.look(); !maps.EqualFunc(last, now, sameFile) {
				last = now
				changed()
			}
			settling = false
			timer.Reset(w.poll)
			continue
		}
		if !settling {
			settling = true
			timer.Reset(settleTime)
		}
	}
}

func sameFile(a, b os.FileInfo) bool {
	return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
}

// look lists the files, and subscribes to each folder before it is read.
func (w watcher) look() map[string]os.FileInfo {
	files, visited := map[string]os.FileInfo{}, map[string]bool{}
	for _, path := range w.paths {
		w.subscribe(filepath.Dir(filepath.Clean(path)))
		w.walk(path, files, visited)
	}
	return files
}

// walk lists a link that leads nowhere as the link itself, and leaves out what
// it cannot read, so that either is a change.
func (w watcher) walk(path string, files map[string]os.FileInfo, visited map[string]bool) {
	info, err := os.Stat(path)
	if err != nil {
		if link, err := os.Lstat(path); err == nil {
			files[path] = link
		}
		return
	}
	if !info.IsDir() {
		files[path] = info
		return
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || visited[resolved] {
		return
	}
	visited[resolved] = true
	w.subscribe(resolved)
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		// The kubelet keeps a volume's old and new versions under "..".
		if name := entry.Name(); name != ".git" && !strings.HasPrefix(name, "..") {
			w.walk(filepath.Join(path, name), files, visited)
		}
	}
}

func (w watcher) subscribe(folder string) {
	if w.notifier != nil {
		_ = w.notifier.Add(folder) // The poll covers a folder that cannot be watched.
	}
}
