package git

import (
	"bytes"
	"io"
	"io/fs"
	"os"
	"path"
	"time"
)

// look does something with the node at a name, and words errors as package fs does.
func look[T any](t *Tree, op, name string, follow bool, use func(*node) (T, error)) (result T, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	found, err := t.find(name, follow)
	if err == nil {
		result, err = use(found)
	}
	if err != nil {
		err = &fs.PathError{Op: op, Path: name, Err: err}
	}
	return result, err
}

// Open implements fs.FS.
func (t *Tree) Open(name string) (fs.File, error) {
	return look(t, "open", name, true, func(n *node) (fs.File, error) {
		about := info{t, n, path.Base(name)}
		switch {
		case n.kind.IsDir():
			entries, err := t.entries(n)
			return &file{info: about, entries: entries}, err
		case n.disk != "":
			return os.Open(n.disk)
		}
		content, err := t.content(n)
		return &file{info: about, content: *bytes.NewReader(content)}, err
	})
}

// Stat implements fs.StatFS. It reads no file, until the size is asked for.
func (t *Tree) Stat(name string) (fs.FileInfo, error) {
	return look(t, "stat", name, true, func(n *node) (fs.FileInfo, error) { return info{t, n, path.Base(name)}, nil })
}

// Lstat implements fs.ReadLinkFS.
func (t *Tree) Lstat(name string) (fs.FileInfo, error) {
	return look(t, "lstat", name, false, func(n *node) (fs.FileInfo, error) { return info{t, n, path.Base(name)}, nil })
}

// ReadLink implements fs.ReadLinkFS.
func (t *Tree) ReadLink(name string) (string, error) {
	return look(t, "readlink", name, false, func(n *node) (string, error) {
		if n.kind != fs.ModeSymlink {
			return "", fs.ErrInvalid
		}
		return t.target(n)
	})
}

// RealName returns the name that has no link in it.
func (t *Tree) RealName(name string) (string, error) {
	return look(t, "stat", name, true, func(n *node) (string, error) { return n.name, nil })
}

func (t *Tree) entries(folder *node) ([]fs.DirEntry, error) {
	err := t.list(folder)
	var entries []fs.DirEntry
	for _, child := range folder.sortedChildren() {
		entries = append(entries, fs.FileInfoToDirEntry(info{t, child, path.Base(child.name)}))
	}
	return entries, err
}

type info struct {
	tree *Tree
	node *node
	name string
}

func (i info) Name() string       { return i.name }
func (i info) Mode() fs.FileMode  { return i.node.kind | 0o555 }
func (i info) IsDir() bool        { return i.node.kind.IsDir() }
func (i info) ModTime() time.Time { return time.Time{} }
func (i info) Sys() any           { return nil }

// Size has to read the file, since filters change the size that git has stored.
func (i info) Size() int64 {
	if !i.node.kind.IsRegular() {
		return 0
	}
	i.tree.mu.Lock()
	defer i.tree.mu.Unlock()
	content, _ := i.tree.content(i.node) // Whoever reads the file is told.
	return int64(len(content))
}

// file is an open file or folder.
type file struct {
	info    info
	content bytes.Reader
	entries []fs.DirEntry
}

func (f *file) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f *file) Close() error               { return nil }

func (f *file) Read(into []byte) (int, error) {
	if f.info.IsDir() {
		return 0, &fs.PathError{Op: "read", Path: f.info.node.name, Err: fs.ErrInvalid}
	}
	return f.content.Read(into)
}

func (f *file) ReadDir(count int) ([]fs.DirEntry, error) {
	switch {
	case !f.info.IsDir():
		return nil, &fs.PathError{Op: "readdir", Path: f.info.node.name, Err: fs.ErrInvalid}
	case count > 0 && len(f.entries) == 0:
		return nil, io.EOF
	case count <= 0 || count > len(f.entries):
		count = len(f.entries)
	}
	next := f.entries[:count:count]
	f.entries = f.entries[count:]
	return next, nil
}
