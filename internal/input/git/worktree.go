package git

import (
	"context"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Scope says which of a work tree's files count.
type Scope int

const (
	// Everything is what `git add --all` would stage.
	Everything Scope = iota
	// Tracked leaves out the files that were never added.
	Tracked
	// Staged is what the next commit will hold.
	Staged
)

// WorkTree is what git knows about the files on the disk.
type WorkTree struct {
	// Tree has the files of the Scope, also those that a sparse checkout leaves
	// out. Ignored files are in it, since a kustomization may name one.
	*Tree
	// Differs is false if the disk has just the same files as the Tree.
	Differs bool

	ignored, emptySubmodules map[string]bool
}

// WorkTree reads the index and the rules for ignoring. The caller must close it.
func (r *Repository) WorkTree(ctx context.Context, scope Scope) (*WorkTree, error) {
	w := &WorkTree{
		Tree:    &Tree{ctx: ctx, hidden: map[string]bool{}, root: &node{name: ".", kind: fs.ModeDir, disk: r.Top}},
		ignored: map[string]bool{}, emptySubmodules: map[string]bool{},
	}
	return w, w.add(r, ".", scope)
}

// add takes in the repository, or the submodule, that is checked out at prefix.
func (w *WorkTree) add(r *Repository, prefix string, scope Scope) error {
	modified := map[string]bool{}
	for _, list := range []struct {
		from  Scope
		into  map[string]bool
		flags []string
	}{
		{Everything, w.ignored, []string{"--others", "--ignored", "--directory"}},
		{Tracked, w.hidden, []string{"--others"}},
		{Staged, modified, []string{"--modified"}},
	} {
		if scope < list.from {
			break
		}
		names, err := r.git.records(w.ctx, append([]string{"ls-files", "-z", "--exclude-standard"}, list.flags...)...)
		if err != nil {
			return err
		}
		for _, name := range names {
			list.into[path.Join(prefix, name)] = true
		}
	}
	w.Differs = w.Differs || len(w.hidden) > 0
	records, err := r.git.records(w.ctx, "ls-files", "-z", "--stage", "-t")
	if err != nil {
		return err
	}
	reader := &objects{repository: r, unsurveyed: []string{"--ignore-missing", "HEAD"}}
	w.readers = append(w.readers, reader)
	for _, record := range records {
		about, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(about) // TAG MODE ID STAGE
		e := entry{mode: fields[1], id: fields[2], name: path.Join(prefix, name)}
		var stored bool
		switch {
		case e.mode == submoduleMode:
			if stored, err = w.addSubmodule(r, name, e.name, scope); err != nil {
				return err
			}
		case fields[0] == "S": // Outside the sparse checkout, or marked to be left alone.
			_, err := os.Lstat(filepath.Join(r.Top, name))
			stored = err != nil || scope == Staged
		default:
			stored = modified[e.name]
		}
		if stored {
			w.root.add(e, reader).inRepository, w.Differs = name, true
		}
	}
	return nil
}

// addSubmodule reports whether the submodule has to be read from git's objects.
func (w *WorkTree) addSubmodule(r *Repository, inRepository, name string, scope Scope) (stored bool, err error) {
	clone := r.submodule(w.ctx, inRepository)
	switch {
	case clone == nil:
		w.emptySubmodules[name] = true
		return false, nil
	case scope == Staged || !isCheckedOut(filepath.Join(r.Top, inRepository)):
		return true, nil
	}
	return false, w.add(clone, name, scope)
}

// Ignores reports whether git ignores a name, or a folder that it lies in.
func (w *WorkTree) Ignores(name string) bool {
	for ; name != path.Dir(name); name = path.Dir(name) {
		if w.ignored[name] {
			return true
		}
	}
	return false
}

// IsEmptySubmodule reports whether name is a submodule that was never cloned.
func (w *WorkTree) IsEmptySubmodule(name string) bool { return w.emptySubmodules[name] }
