package git

import (
	"context"
	"io/fs"
	"path"
	"strings"
)

// Folder returns a folder on the disk as a Tree, so that no link leads out of it.
func Folder(ctx context.Context, dir string) *Tree {
	return &Tree{ctx: ctx, hidden: map[string]bool{".git": true}, root: &node{name: ".", kind: fs.ModeDir, disk: dir}}
}

// DropUncommittable leaves only what a commit of the Scope would hold: nothing
// that git ignores, no .git, no empty folder and no special file.
func (w *WorkTree) DropUncommittable() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.drop(w.root)
}

func (w *WorkTree) drop(folder *node) error {
	if err := w.list(folder); err != nil {
		return err
	}
	for name, child := range folder.children {
		keep := name != ".git" && !w.ignored[child.name] && child.kind&^(fs.ModeDir|fs.ModeSymlink) == 0
		if keep && child.kind.IsDir() && child.id == "" && !w.emptySubmodules[child.name] {
			if err := w.drop(child); err != nil {
				return err
			}
			keep = len(child.children) > 0
		}
		if !keep {
			delete(folder.children, name)
		}
	}
	return nil
}

// TreeBesideDisk is Tree for a commit that is much like the work tree. The files
// that git knows to be the same are read from the disk, which is quicker, works in
// parallel, and fetches nothing into a partial clone.
func (r *Repository) TreeBesideDisk(ctx context.Context, id string) (*Tree, error) {
	t, err := r.Tree(ctx, id)
	if err != nil || id == "" {
		return t, err
	}
	// Unlike git diff, this leaves the index alone, and lists a file that was only touched.
	differing, err := r.git.records(ctx, "diff-index", "--name-only", "--no-renames", "--ignore-submodules", "-z", id, "--")
	if err != nil {
		return t, err
	}
	records, err := r.git.records(ctx, "ls-files", "-z", "-v")
	same := map[string]bool{}
	for _, record := range records {
		// Another tag marks a file that git has been told not to look at.
		if name, watched := strings.CutPrefix(record, "H "); watched {
			same[name] = true
		}
	}
	for _, name := range differing {
		delete(same, name)
	}
	t.root.moveToDisk(r.Top, same)
	return t, err
}

func (n *node) moveToDisk(top string, same map[string]bool) {
	if n.kind.IsRegular() && same[n.name] {
		n.disk, n.objects = path.Join(top, n.name), nil
	}
	for _, child := range n.children {
		child.moveToDisk(top, same)
	}
}

// IsOnDisk reports whether TreeBesideDisk found a file to be the same in the work tree.
func (t *Tree) IsOnDisk(name string) bool {
	onDisk, _ := look(t, "lstat", name, false, func(n *node) (bool, error) { return n.disk != "", nil }) // What is not there is not the same.
	return onDisk
}
