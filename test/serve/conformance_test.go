package serve

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// TestServerGivesTheLocalVerdict takes every eighth conformance case, or all of
// them if PREROLL_ALL_CASES is set.
func TestServerGivesTheLocalVerdict(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(testbinary.Root(t), "test", "conformance", "testdata", "*", "*.txtar"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for i, path := range paths {
		if i%8 != 0 && os.Getenv("PREROLL_ALL_CASES") == "" {
			continue
		}
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			files, err := txtar.ParseFile(path)
			require.NoError(t, err)
			dir := t.TempDir()
			require.NoError(t, txtar.Write(files, dir))
			state, change := filepath.Join(dir, "state.yaml"), []string{"-f", "proposal.yaml"}
			for _, f := range files.Files {
				switch f.Name {
				case "live.yaml":
					state = filepath.Join(dir, f.Name)
				case "delete.yaml":
					change = append(change, "--delete", f.Name)
				}
			}
			local, localCode := check(t, dir, append([]string{"--state", state}, change...)...)
			remote, remoteCode := check(t, dir, append([]string{"--server", start(t, "--state", state).url}, change...)...)
			assert.Equal(t, localCode, remoteCode)
			assert.Equal(t, decode(t, local, state), decode(t, remote, ""))
		})
	}
}

// decode forgets places in the state file: to a server's callers, its state is
// a cluster and has no lines.
func decode(t *testing.T, output, stateFile string) validation.Verdict {
	var verdict validation.Verdict
	require.NoError(t, json.Unmarshal([]byte(output), &verdict), output)
	forget := func(at *validation.Location) {
		if at.File == stateFile {
			*at = validation.Location{}
		}
	}
	for i := range verdict.Findings {
		f := &verdict.Findings[i]
		forget(&f.Location)
		for j := range f.Related {
			forget(&f.Related[j].Location)
		}
	}
	return verdict
}
