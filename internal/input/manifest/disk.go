package manifest

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// disk takes paths as the user gave them, which os.DirFS would refuse.
type disk struct{}

func (disk) Open(name string) (fs.File, error)          { return os.Open(name) }
func (disk) Stat(name string) (fs.FileInfo, error)      { return os.Stat(name) }
func (disk) ReadDir(name string) ([]fs.DirEntry, error) { return os.ReadDir(name) }

func (l Loader) files() fs.FS {
	if l.FS == nil {
		return disk{}
	}
	return l.FS
}

// name spells a path as files takes it.
func (l Loader) name(file string) string {
	if l.FS == nil {
		return file
	}
	return path.Clean(filepath.ToSlash(file))
}

func (l Loader) stat(file string) (fs.FileInfo, error) { return fs.Stat(l.files(), l.name(file)) }

// maxLinks is how many links Linux follows for one path.
const maxLinks = 40

// realPath gives the same answer for all the paths that lead to one file.
func (l Loader) realPath(file string) string {
	if l.FS == nil {
		if absolute, err := filepath.Abs(file); err == nil {
			file = absolute
		}
		if resolved, err := filepath.EvalSymlinks(file); err == nil {
			return resolved
		}
		return file
	}
	resolved, rest := ".", l.name(file)
	for links := 0; rest != ""; {
		var next string
		next, rest, _ = strings.Cut(rest, "/")
		next = path.Join(resolved, next)
		if target, err := fs.ReadLink(l.FS, next); err == nil && links < maxLinks {
			rest, links = target+"/"+rest, links+1
		} else {
			resolved = next
		}
	}
	return resolved
}
