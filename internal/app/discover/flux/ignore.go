package flux

import (
	"bytes"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fluxcd/pkg/sourceignore"
	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/textfile"
)

// unignored are the files that source-controller packs: those that neither a
// .sourceignore nor the source's own patterns leave out. Folders all remain.
type unignored struct {
	discover.Files
	own []gitignore.Pattern
	// inFolder holds the patterns of a folder's .sourceignore and of those above it.
	inFolder sync.Map
}

func withoutIgnored(files discover.Files, patterns string) *unignored {
	return &unignored{Files: files, own: sourceignore.ReadPatterns(strings.NewReader(patterns), nil)}
}

func (u *unignored) patterns(dir string) []gitignore.Pattern {
	if known, found := u.inFolder.Load(dir); found {
		return known.([]gitignore.Pattern)
	}
	var patterns []gitignore.Pattern
	var domain []string
	if dir != "." {
		patterns, domain = u.patterns(path.Dir(dir)), strings.Split(dir, "/")
	}
	if data, err := fs.ReadFile(u.Files, path.Join(dir, sourceignore.IgnoreFile)); err == nil {
		text, _ := textfile.Decode(data) // What is no text has no patterns.
		patterns = slices.Concat(patterns, sourceignore.ReadPatterns(bytes.NewReader(text), domain))
	}
	u.inFolder.Store(dir, patterns)
	return patterns
}

func (u *unignored) ignores(file string) bool {
	patterns := slices.Concat(u.patterns(path.Dir(file)), u.own)
	// Any pattern of the user's turns off the defaults, except those for git's own files.
	if len(patterns) == 0 {
		patterns = sourceignore.DefaultPatterns(nil)
	}
	return sourceignore.NewMatcher(append(sourceignore.VCSPatterns(nil), patterns...)).Match(strings.Split(file, "/"), false)
}

var errIgnored = fmt.Errorf("%w for Flux, since its source's ignore rules leave it out", fs.ErrNotExist)

func (u *unignored) Stat(name string) (fs.FileInfo, error) {
	info, err := fs.Stat(u.Files, name)
	if err == nil && !info.IsDir() && u.ignores(name) {
		return nil, &fs.PathError{Op: "open", Path: name, Err: errIgnored}
	}
	return info, err
}

func (u *unignored) Open(name string) (fs.File, error) {
	if _, err := u.Stat(name); err != nil {
		return nil, err
	}
	return u.Files.Open(name)
}

func (u *unignored) ReadDir(name string) ([]fs.DirEntry, error) {
	entries, err := fs.ReadDir(u.Files, name)
	return slices.DeleteFunc(entries, func(entry fs.DirEntry) bool { return !entry.IsDir() && u.ignores(path.Join(name, entry.Name())) }), err
}
