// Package git reads a git repository as git does: a commit's files
// straight from its objects, and the work tree with what git knows about it. It
// changes neither the work tree nor the index.
package git

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Repository is a clone with a work tree.
type Repository struct {
	// Top is the real path of the work tree.
	Top    string
	gitDir string
	git    git
	// here is the real path of the working directory.
	here string
	// committing is whether git runs us as a hook of a commit.
	committing bool
}

// Find returns the repository that holds path, which need not exist any more. A
// path in a submodule belongs to the superproject, unless we stand in the
// submodule too.
func Find(ctx context.Context, path string) (*Repository, error) {
	folder, _ := splitExisting(path)
	// A git folder kept apart from its work tree is known only from the variables.
	inherited := git{env: os.Environ()}
	if os.Getenv("GIT_WORK_TREE") != "" {
		if r, err := open(ctx, inherited); err == nil && r.holds(folder) {
			return r, nil
		}
	}
	r, err := open(ctx, gitIn(folder))
	if err != nil && os.Getenv("GIT_DIR") != "" {
		r, err = open(ctx, inherited)
	}
	for err == nil && !r.holds(".") {
		outer, _ := gitIn(r.Top).run(ctx, "rev-parse", "--show-superproject-working-tree") // Empty if there is none.
		if outer == "" {
			break
		}
		r, err = open(ctx, gitIn(outer))
	}
	return r, err
}

func open(ctx context.Context, from git) (*Repository, error) {
	out, err := from.run(ctx, "rev-parse", "--show-toplevel", "--absolute-git-dir")
	if err != nil {
		return nil, err
	}
	top, gitDir, _ := strings.Cut(filepath.FromSlash(out), "\n")
	r := at(top, gitDir)
	// `git commit -a` and `git commit PATH` hand their hooks an index of its own.
	if index := os.Getenv("GIT_INDEX_FILE"); index != "" {
		if !filepath.IsAbs(index) {
			index = filepath.Join(top, index)
		}
		if folder, _ := splitExisting(index); folder == gitDir {
			r.git, r.committing = r.git.with("GIT_INDEX_FILE="+index), true
		}
	}
	return r, nil
}

func at(top, gitDir string) *Repository {
	here, _ := splitExisting(".")
	return &Repository{here: here, Top: top, gitDir: gitDir, git: gitIn(top).with("GIT_DIR="+gitDir, "GIT_WORK_TREE="+top, "GIT_LFS_SKIP_SMUDGE=1")}
}

// Committing reports whether git runs this process as a hook of a commit.
func (r *Repository) Committing() bool { return r.committing }

// Name returns what a path on the disk is called in the repository's Trees.
func (r *Repository) Name(path string) (string, error) {
	absolute := path
	if !filepath.IsAbs(path) {
		absolute = filepath.Join(r.here, path)
	}
	// A link in the repository may have led elsewhere in a revision, so links are
	// resolved only to find the way in.
	name, err := filepath.Rel(r.Top, absolute)
	if err != nil || !filepath.IsLocal(name) {
		name, err = filepath.Rel(r.Top, filepath.Join(splitExisting(path)))
	}
	if err != nil || !filepath.IsLocal(name) {
		return "", fmt.Errorf("%s is outside the git repository %s", path, r.Top)
	}
	return filepath.ToSlash(name), nil
}

// Path is the reverse of Name, and relative to the working directory.
func (r *Repository) Path(name string) string {
	path := filepath.Join(r.Top, filepath.FromSlash(name))
	if relative, err := filepath.Rel(r.here, path); err == nil {
		return relative
	}
	return path
}

func (r *Repository) holds(path string) bool {
	_, err := r.Name(path)
	return err == nil
}

// submodule returns the clone of the submodule at name, or nil if there is
// none. Git keeps its objects when it is removed or deinitialised.
func (r *Repository) submodule(ctx context.Context, name string) *Repository {
	folder := filepath.Join(r.Top, filepath.FromSlash(name))
	if isCheckedOut(folder) {
		found, _ := open(ctx, gitIn(folder)) // A broken clone is as good as none.
		return found
	}
	kept := filepath.Join(r.gitDir, "modules", filepath.FromSlash(name))
	if _, err := os.Stat(filepath.Join(kept, "HEAD")); err != nil {
		return nil
	}
	return at(r.Top, kept)
}

func isCheckedOut(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, ".git"))
	return err == nil
}

// splitExisting cuts a path after its last folder that exists, whose real path
// it returns, since that is how git names the top of the work tree.
func splitExisting(path string) (folder, rest string) {
	folder, _ = filepath.Abs(path) // Without a working directory, git will say so.
	for ; folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
		if info, err := os.Stat(folder); err == nil && info.IsDir() {
			break
		}
		rest = filepath.Join(filepath.Base(folder), rest)
	}
	if resolved, err := filepath.EvalSymlinks(folder); err == nil {
		folder = resolved
	}
	return folder, rest
}
