package git

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
)

const deepen = "git fetch --unshallow, or clone with fetch-depth: 0 on GitHub and GIT_DEPTH: 0 on GitLab"

// Base is what a change is compared with.
type Base struct {
	// ID names a commit or a tree. It is empty before the first commit.
	ID string
	// Commit is empty if the revision is only a tree.
	Commit string
	// Behind counts the commits of the revision that HEAD lacks. Unless it is 0,
	// ID is their merge base.
	Behind int
}

// Base resolves a revision. A commit that is no ancestor of HEAD stands for the
// merge base, since a merge undoes nothing that came after it. A tree, such as
// main^{tree}, has no history and stands for itself.
func (r *Repository) Base(ctx context.Context, revision string) (Base, error) {
	object, head := r.resolve(ctx, revision), r.resolve(ctx, "HEAD")
	commit, tree := r.resolve(ctx, object+"^{commit}"), r.resolve(ctx, object+"^{tree}")
	switch {
	case ctx.Err() != nil:
		return Base{}, context.Cause(ctx)
	case revision == "HEAD" && head == "":
		return Base{}, nil
	case tree == "":
		return Base{}, fmt.Errorf("git knows no revision %q in %s\n  fix: check the name, and fetch it with git fetch; in a shallow clone, %s", revision, r.Top, deepen)
	case commit == "" || commit == head || head == "":
		return Base{ID: tree, Commit: commit}, nil
	}
	ours := []string{head}
	// During a merge the work tree already holds the other side.
	if merging := r.resolve(ctx, "MERGE_HEAD"); merging != "" {
		ours = append(ours, merging)
	}
	fork, err := r.git.run(ctx, append([]string{"merge-base", commit}, ours...)...)
	if err != nil {
		return Base{}, cmp.Or(context.Cause(ctx), r.unrelated(ctx, revision))
	}
	count, err := r.git.run(ctx, append([]string{"rev-list", "--count", commit, "--not"}, ours...)...)
	if err != nil {
		return Base{}, fmt.Errorf("comparing %s with HEAD: %w", revision, err)
	}
	behind, err := strconv.Atoi(count)
	return Base{ID: fork, Commit: fork, Behind: behind}, err
}

// resolve returns "" for a name that git does not know.
func (r *Repository) resolve(ctx context.Context, name string) string {
	if strings.HasPrefix(name, "^") {
		return ""
	}
	id, _ := r.git.run(ctx, "rev-parse", "--verify", "--quiet", "--end-of-options", name)
	return id
}

func (r *Repository) unrelated(ctx context.Context, revision string) error {
	if r.IsShallow(ctx) {
		return fmt.Errorf("this clone is shallow, and lacks the commit where HEAD branched from %s\n  fix: %s", revision, deepen)
	}
	return fmt.Errorf("%s and HEAD have no commit in common\n  fix: name the branch that this one will be merged into, or compare with exactly its files: --base '%[1]s^{tree}'", revision)
}

// Short cuts a commit's id to the twelve digits that the Linux kernel cites.
func Short(id string) string { return id[:min(len(id), 12)] }
