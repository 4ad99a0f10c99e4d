package git

import (
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Git's modes for what is not a regular file.
const (
	linkMode      = "120000"
	submoduleMode = "160000"
)

// node is a file, a link or a folder of a Tree.
type node struct {
	// name is the path from the top of the Tree, with no link in it.
	name string
	kind fs.FileMode
	// The content is on the disk, or else it is the object id, which is at
	// inRepository in its own repository. A folder's id is a submodule's commit.
	disk         string
	objects      *objects
	id           string
	inRepository string

	children map[string]*node
	listed   bool
	target   string
}

// entry is a line of git's listing of a tree or the index.
type entry struct{ mode, id, name string }

// add puts an entry below a folder, with the folders between them.
func (n *node) add(e entry, from *objects) *node {
	for part := range strings.SplitSeq(e.name, "/") {
		if n.children[part] == nil {
			n.adopt(part, &node{kind: fs.ModeDir})
		}
		n = n.children[part]
	}
	n.objects, n.id, n.inRepository = from, e.id, e.name
	switch e.mode {
	case linkMode:
		n.kind = fs.ModeSymlink
	case submoduleMode:
		n.kind = fs.ModeDir
	default:
		n.kind = 0
	}
	return n
}

func (n *node) adopt(name string, child *node) {
	if n.children == nil {
		n.children = map[string]*node{}
	}
	child.name, n.children[name] = path.Join(n.name, name), child
}

// addDisk adds what the folder holds on the disk. Git's objects come first.
func (n *node) addDisk(hidden map[string]bool) error {
	entries, err := os.ReadDir(n.disk)
	for _, found := range entries {
		disk := filepath.Join(n.disk, found.Name())
		switch known := n.children[found.Name()]; {
		case known == nil && !hidden[path.Join(n.name, found.Name())]:
			n.adopt(found.Name(), &node{kind: found.Type(), disk: disk})
		case known != nil && known.id == "" && found.IsDir():
			known.disk = disk
		}
	}
	return err
}

func (n *node) sortedChildren() []*node {
	return slices.SortedFunc(maps.Values(n.children), func(a, b *node) int { return strings.Compare(a.name, b.name) })
}
