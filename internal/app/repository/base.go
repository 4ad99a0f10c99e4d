package repository

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"strings"

	"github.com/preroll-dev/preroll/internal/input/git"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// base is the revision that the work tree is compared with.
type base struct {
	validation.Base
	// target is the branch that the change will be merged into, if that is known.
	target string
	behind int
	// tree is nil if there is an err.
	tree *git.Tree
	err  error
}

// label names the base in front of a file's name.
func (b base) label() string {
	if b.behind > 0 {
		return git.Short(b.Commit)
	}
	return b.Revision
}

func (r *Repository) findBase(ctx context.Context) base {
	if name := defaultBranchInCI(); name != "" && (r.branches.Revision(name) != "" || r.branches.Default == "") {
		r.branches.Default = name
	}
	b := r.chooseBase(ctx)
	if b.err != nil {
		return b
	}
	resolved, err := r.clone.Base(ctx, b.Revision)
	if b.Commit, b.behind, b.err = resolved.Commit, resolved.Behind, err; err != nil {
		return b
	}
	tree, err := r.clone.TreeBesideDisk(ctx, resolved.ID)
	if err != nil {
		b.err = fmt.Errorf("reading %s: %w", b.Revision, err)
		return b
	}
	b.tree = tree
	return b
}

func (r *Repository) chooseBase(ctx context.Context) base {
	chosen := func(revision, reason, target string) base {
		return base{Base: validation.Base{Revision: revision, Reason: reason}, target: target}
	}
	const requested = "the target of the pull request"
	target, usual := cmp.Or(os.Getenv("GITHUB_BASE_REF"), os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_NAME")), r.branches.Default
	// GitLab fetches no branch for a merge request, but names the merge base.
	fork := cmp.Or(os.Getenv("CI_MERGE_REQUEST_TARGET_BRANCH_SHA"), os.Getenv("CI_MERGE_REQUEST_DIFF_BASE_SHA"))
	switch {
	case r.Base != "":
		return chosen(r.Base, "as --base says", cmp.Or(r.branches.Branch(r.Base), target))
	case fork != "" && r.clone.Knows(ctx, fork):
		return chosen(fork, requested, target)
	case target != "" && r.branches.Revision(target) != "":
		return chosen(r.branches.Revision(target), requested, target)
	case target != "" && r.isTestMerge(ctx):
		return chosen("HEAD^1", requested, target)
	case target != "":
		return base{err: errUnfetched(target, "which the pull request is for")}
	case usual != "" && usual == r.branches.Current:
		return chosen("HEAD", "the last commit, since this is the default branch", usual)
	case usual != "" && r.branches.Revision(usual) != "":
		return chosen(r.branches.Revision(usual), "the default branch", usual)
	case usual != "" || r.clone.IsShallow(ctx):
		// HEAD would hide every commit of the branch, and so allow it unseen.
		return base{err: errUnfetched(cmp.Or(usual, "main"), "or whichever branch this one will be merged into")}
	}
	return chosen("HEAD", "the last commit, since no default branch is known", "")
}

// isTestMerge reports whether HEAD is the commit in which GitHub has merged a pull
// request into its target.
func (r *Repository) isTestMerge(ctx context.Context) bool {
	head, err := r.clone.Base(ctx, "HEAD")
	return err == nil && strings.HasSuffix(os.Getenv("GITHUB_REF"), "/merge") && head.Commit == os.Getenv("GITHUB_SHA") && r.clone.Knows(ctx, "HEAD^2")
}

func errUnfetched(branch, role string) error {
	return fmt.Errorf("this clone lacks the branch %s, %s\n  fix: clone with fetch-depth: 0 on GitHub and GIT_DEPTH: 0 on GitLab, or run git fetch --unshallow origin %[1]s:refs/remotes/origin/%[1]s, or name a revision with --base", branch, role)
}

func defaultBranchInCI() string {
	var event struct {
		Repository struct {
			DefaultBranch string `json:"default_branch"`
		}
	}
	if data, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH")); err == nil {
		_ = json.Unmarshal(data, &event) // The clone's own refs may still tell.
	}
	return cmp.Or(event.Repository.DefaultBranch, os.Getenv("CI_DEFAULT_BRANCH"))
}
