package git

import (
	"bufio"
	"context"
	"errors"
	"os"
	"strings"
)

// ErrNoRevision means that a remote repository has no such branch, tag or commit.
var ErrNoRevision = errors.New("there is no such revision")

// Remote fetches from a URL into a bare repository. The caller vouches for the
// URL's form, and for that of each ref.
type Remote struct {
	git git
	url string
}

// NewRemote makes a bare repository in an empty folder.
func NewRemote(ctx context.Context, folder, url string) (*Remote, error) {
	// Nobody could answer a prompt, since git runs apart from the terminal.
	g := gitIn(folder).with("GIT_DIR="+folder, "GIT_TERMINAL_PROMPT=0")
	if os.Getenv("SSH_ASKPASS") == "" {
		g = g.with("SSH_ASKPASS=false", "SSH_ASKPASS_REQUIRE=force")
	}
	if _, err := g.run(ctx, "init", "--quiet", "--bare", "--template="); err != nil {
		return nil, err
	}
	// After a redirect git looks for the new host's own password, but goes on
	// sending the old host's extra headers, in which CI systems put their tokens.
	if header, _ := g.run(ctx, "config", "--get-urlmatch", "http.extraHeader", url); header != "" { // It fails if there is none.
		if _, err := g.run(ctx, "config", "http."+url+".followRedirects", "false"); err != nil {
			return nil, err
		}
	}
	return &Remote{g, url}, nil
}

// Refs returns the commit of each ref that ends in a pattern.
func (r *Remote) Refs(ctx context.Context, pattern string) (map[string]string, error) {
	out, err := r.git.run(ctx, "ls-remote", "--", r.url, pattern, pattern+"^{}")
	commits := map[string]string{}
	for line := range strings.Lines(out) {
		// An annotated tag is followed by its commit.
		id, ref, _ := strings.Cut(strings.TrimSpace(line), "\t")
		commits[strings.TrimSuffix(ref, "^{}")] = id
	}
	return commits, err
}

// Fetch gets the commit of a full ref or an id, without its history, and returns the full id.
func (r *Remote) Fetch(ctx context.Context, ref string) (string, error) {
	// One pack, rather than loose objects, is no larger on the disk than on the wire.
	fetch := []string{"-c", "fetch.unpackLimit=1", "fetch", "--quiet", "--no-tags", "--no-auto-gc", "--recurse-submodules=no"}
	name := "FETCH_HEAD"
	if len(ref) < 40 && strings.Trim(ref, "0123456789abcdef") == "" { // No server looks up a short id.
		fetch, name = append(fetch, "--", r.url, "refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"), ref
	} else {
		fetch = append(fetch, "--depth=1", "--", r.url, ref)
	}
	if _, err := r.git.run(ctx, fetch...); err != nil {
		if strings.Contains(err.Error(), "not our ref") {
			return "", ErrNoRevision
		}
		return "", err
	}
	commit, err := r.git.run(ctx, "rev-parse", "--verify", "--quiet", name+"^{commit}")
	if err != nil && ctx.Err() == nil {
		return "", ErrNoRevision
	}
	return commit, err
}

// Bare returns the repository that a Remote has filled. It is good only for Tree.
func Bare(folder string) *Repository { return at(folder, folder) }

// Holds reports whether the repository has a commit.
func (r *Repository) Holds(ctx context.Context, commit string) bool {
	_, err := r.git.run(ctx, "cat-file", "-e", commit+"^{tree}")
	return err == nil
}

// HasAtMost reports whether a commit has no more files and folders than limit. It stops counting there.
func (r *Repository) HasAtMost(ctx context.Context, commit string, limit int) (bool, error) {
	listing, stop := context.WithCancel(ctx)
	defer stop()
	command := r.git.command(listing, "ls-tree", "-r", "-t", "--name-only", "--full-tree", commit)
	out, err := command.StdoutPipe()
	if err := errors.Join(err, command.Start()); err != nil {
		return false, err
	}
	lines := bufio.NewScanner(out)
	for limit >= 0 && lines.Scan() {
		limit--
	}
	if limit < 0 || lines.Err() != nil {
		stop()
		_ = command.Wait() // It was told to end.
		return false, context.Cause(ctx)
	}
	if err := command.Wait(); err != nil {
		return false, failure(ctx, err, "")
	}
	return true, nil
}
