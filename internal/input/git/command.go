package git

import (
	"bytes"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

// pipeDelay is how long the output of a git that has ended may stay open. A
// shared ssh connection or a credential cache keeps it open for good.
const pipeDelay = 500 * time.Millisecond

// git runs git in one folder and environment.
type git struct {
	dir string
	env []string
}

// gitIn leaves out the variables that bind git to one repository. Git sets them
// for its hooks, and they would hold in every other folder too.
func gitIn(dir string) git {
	binding := []string{
		"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_IMPLICIT_WORK_TREE",
		"GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_GRAFT_FILE", "GIT_SHALLOW_FILE",
	}
	return git{dir, slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(binding, name)
	})}
}

func (g git) with(variables ...string) git {
	return git{g.dir, slices.Concat(g.env, variables)}
}

func (g git) command(ctx context.Context, args ...string) *exec.Cmd {
	command := exec.CommandContext(ctx, "git", args...)
	command.Dir, command.Env, command.WaitDelay = g.dir, g.env, pipeDelay
	cancelWithChildren(command)
	return command
}

// run returns git's output without the last line end.
func (g git) run(ctx context.Context, args ...string) (string, error) {
	return g.feed(ctx, "", args...)
}

func (g git) feed(ctx context.Context, input string, args ...string) (string, error) {
	var stderr bytes.Buffer
	command := g.command(ctx, args...)
	command.Stdin, command.Stderr = strings.NewReader(input), &stderr
	out, err := command.Output()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return "", failure(ctx, err, stderr.String())
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

// records runs a command whose output is split by -z.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, args...)
	return strings.FieldsFunc(out, func(char rune) bool { return char == 0 }), err
}

// failure prefers git's own words to an exit status.
func failure(ctx context.Context, err error, stderr string) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if stderr = strings.TrimPrefix(strings.TrimSpace(stderr), "fatal: "); stderr != "" {
		return errors.New(strings.ReplaceAll(stderr, "\n", "\n  "))
	}
	return err
}
