package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

var errOutside = errors.New("a link leads out of the repository")

// Tree is a repository's files as an fs.FS, with its submodules in place. It
// follows links, but none that leaves the repository. It is safe for concurrent
// use, and must be closed.
type Tree struct {
	// ctx is kept because the methods of an fs.FS take none.
	ctx context.Context
	// hidden are the names on the disk that are no part of the Tree.
	hidden map[string]bool

	mu      sync.Mutex
	root    *node
	readers []*objects
	unread  []string
	err     error
}

// Tree reads a commit or a tree from git's objects. The id "" has no files.
func (r *Repository) Tree(ctx context.Context, id string) (*Tree, error) {
	t := &Tree{ctx: ctx, root: &node{name: ".", kind: fs.ModeDir}}
	if id == "" {
		return t, nil
	}
	return t, t.graft(t.root, r, id)
}

// graft puts the files of a commit below a folder.
func (t *Tree) graft(folder *node, from *Repository, id string) error {
	records, err := from.git.records(t.ctx, "ls-tree", "-r", "-z", "--full-tree", id)
	if err != nil {
		return err
	}
	reader := &objects{repository: from, unsurveyed: []string{id}}
	t.readers = append(t.readers, reader)
	for _, record := range records {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // MODE TYPE ID
		folder.add(entry{mode: fields[0], id: fields[2], name: name}, reader)
	}
	return nil
}

// Close ends the git processes.
func (t *Tree) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, reader := range t.readers {
		reader.close()
	}
	t.err = cmp.Or(t.err, fs.ErrClosed)
}

// Err returns the first failure of git itself. What was read is then
// incomplete, through no fault of the files.
func (t *Tree) Err() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.err
}

// Unread names the submodules that were looked into, and seemed empty because
// this clone lacks their commit.
func (t *Tree) Unread() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Sorted(slices.Values(t.unread))
}

// list fills a folder in when it is first looked into.
func (t *Tree) list(folder *node) error {
	if folder.listed {
		return nil
	}
	if folder.disk != "" {
		if err := folder.addDisk(t.hidden); err != nil {
			return err
		}
	} else if folder.id != "" {
		clone := folder.objects.repository.submodule(t.ctx, folder.inRepository)
		if clone == nil || t.graft(folder, clone, folder.id) != nil {
			t.unread = append(t.unread, folder.name)
		}
	}
	folder.listed = true
	return nil
}

// find walks a name. With follow, a link at its end is followed too.
func (t *Tree) find(name string, follow bool) (*node, error) {
	if !fs.ValidPath(name) {
		return nil, fs.ErrInvalid
	}
	trail, rest := []*node{t.root}, strings.Split(name, "/")
	for links := 0; len(rest) > 0; {
		here, part := trail[len(trail)-1], rest[0]
		rest = rest[1:]
		switch {
		case !here.kind.IsDir():
			return nil, fs.ErrNotExist
		case part == "" || part == ".":
			continue
		case part == ".." && here == t.root:
			return nil, errOutside
		case part == "..":
			trail = trail[:len(trail)-1]
			continue
		}
		if err := t.list(here); err != nil {
			return nil, err
		}
		next := here.children[part]
		if next == nil {
			return nil, fs.ErrNotExist
		}
		if next.kind != fs.ModeSymlink || len(rest) == 0 && !follow {
			trail = append(trail, next)
			continue
		}
		target, err := t.target(next)
		switch links++; {
		case err != nil:
			return nil, err
		case links > maxLinks:
			return nil, errors.New("too many levels of symbolic links")
		case strings.HasPrefix(target, "/") || filepath.IsAbs(target):
			return nil, errOutside
		}
		rest = append(strings.Split(target, "/"), rest...)
	}
	return trail[len(trail)-1], nil
}

func (t *Tree) target(link *node) (string, error) {
	if link.disk != "" {
		target, err := os.Readlink(link.disk)
		return filepath.ToSlash(target), err
	}
	if link.target == "" {
		content, err := t.content(link)
		if err != nil {
			return "", err
		}
		link.target = string(content)
	}
	return link.target, nil
}

func (t *Tree) content(file *node) ([]byte, error) {
	switch {
	case file.kind.IsDir():
		return nil, errors.New("is a directory")
	case file.disk != "":
		return os.ReadFile(file.disk)
	case t.err != nil:
		return nil, t.err
	}
	content, err := file.objects.read(t.ctx, file.id, file.inRepository)
	if err != nil {
		t.err = fmt.Errorf("%s: %w", file.name, err)
	}
	return content, err
}

// Prefetch gets the named files of a partial clone in one request, and in one
// more what their links lead to. Of a named folder it gets the files, at any
// depth, that inFolder picks, or none if that is nil. Err tells of a failure.
func (t *Tree) Prefetch(names []string, inFolder func(name string) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	seen := map[*node]bool{}
	for follow := false; len(names) > 0 && t.err == nil; follow = true {
		wanted := map[*objects][]string{}
		var links []string
		var visit func(n *node, named bool)
		visit = func(n *node, named bool) {
			switch {
			case seen[n]:
			case n.kind.IsDir():
				if seen[n] = true; inFolder != nil && t.list(n) == nil {
					for _, child := range n.children {
						visit(child, false)
					}
				}
			case n.kind == fs.ModeSymlink:
				links = append(links, n.name)
				fallthrough
			case named || inFolder(n.name):
				if seen[n] = true; n.objects != nil {
					wanted[n.objects] = append(wanted[n.objects], n.id)
				}
			}
		}
		for _, name := range names {
			if found, err := t.find(name, follow); err == nil {
				visit(found, !follow || inFolder == nil || inFolder(name))
			}
		}
		for reader, ids := range wanted {
			t.err = cmp.Or(t.err, reader.fetch(t.ctx, ids))
		}
		names = links
	}
}
