package testbinary

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// Environment has preroll and the given programs first on its PATH, and a git
// identity. It has no kubeconfig, proxy or token of the developer's.
func Environment(t testing.TB, programs ...string) []string {
	t.Helper()
	path := []string{filepath.Dir(Path(t))}
	for _, program := range programs {
		path = append(path, filepath.Dir(program))
	}
	return []string{
		"PATH=" + strings.Join(append(path, os.Getenv("PATH")), string(os.PathListSeparator)),
		"HOME=" + t.TempDir(),
		"GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@example.com",
		"GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@example.com",
	}
}

// Runner runs preroll in an Environment. The zero value uses the test's folder.
type Runner struct {
	Dir, Stdin string
	// Env is added to the Environment, and wins over it.
	Env []string
}

// Result is how a program ended.
type Result struct {
	Stdout, Stderr string
	Exit           int
}

// Output is all that the program printed.
func (r Result) Output() string { return r.Stdout + r.Stderr }

// Command returns preroll with args, for a test that has to start it by itself.
// The process is killed when the test ends.
func (r Runner) Command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	return r.command(t, Path(t), args...)
}

func (r Runner) command(t testing.TB, program string, args ...string) *exec.Cmd {
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env, command.Stdin = r.Dir, slices.Concat(Environment(t), r.Env), strings.NewReader(r.Stdin)
	return command
}

// Run runs preroll to its end.
func (r Runner) Run(t testing.TB, args ...string) Result {
	t.Helper()
	return run(t, r.Command(t, args...))
}

// Shell runs a bash script, which stops at its first failure. Both its streams
// are in Stdout, in the order in which they were written.
func (r Runner) Shell(t testing.TB, script string) Result {
	t.Helper()
	return run(t, r.command(t, "bash", "-ec", "exec 2>&1\n"+script))
}

func run(t testing.TB, command *exec.Cmd) Result {
	t.Helper()
	var stdout, stderr strings.Builder
	command.Stdout, command.Stderr = &stdout, &stderr
	err := command.Run()
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		require.NoError(t, err)
	}
	return Result{Stdout: stdout.String(), Stderr: stderr.String(), Exit: command.ProcessState.ExitCode()}
}

// Check runs `preroll check`, which must give a verdict and the exit code that goes with it.
func (r Runner) Check(t testing.TB, args ...string) *validation.Verdict {
	t.Helper()
	result := r.Run(t, append([]string{"check", "-o", "json"}, args...)...)
	verdict := &validation.Verdict{}
	require.NoError(t, json.Unmarshal([]byte(result.Stdout), verdict), "no verdict: %s", result.Output())
	require.Equal(t, map[bool]int{true: 0, false: 1}[verdict.Allowed], result.Exit, result.Output())
	return verdict
}

// WithoutPlacesIn empties the verdict's locations in files of that name, so that
// a verdict on a state file can be compared with one on a cluster, which has no lines.
func WithoutPlacesIn(name string, verdict *validation.Verdict) *validation.Verdict {
	forget := func(at *validation.Location) {
		if filepath.Base(at.File) == name {
			*at = validation.Location{}
		}
	}
	for i := range verdict.Findings {
		finding := &verdict.Findings[i]
		forget(&finding.Location)
		for j := range finding.Related {
			forget(&finding.Related[j].Location)
		}
	}
	return verdict
}

// WriteFile creates or replaces a file in one step, since a server may be watching
// it, and returns its path.
func WriteFile(t testing.TB, dir, name, content string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	hidden := filepath.Join(filepath.Dir(path), "."+filepath.Base(path))
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(hidden, []byte(content), 0o600))
	require.NoError(t, os.Rename(hidden, path))
	return path
}
