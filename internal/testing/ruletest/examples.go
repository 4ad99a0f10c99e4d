package ruletest

import (
	"io/fs"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/proposalvalidator"
)

// Example returns the change that applies the file proposal of a folder under
// examples/ to that folder's state.
func Example(t testing.TB, dir, proposal string) Scenario {
	t.Helper()
	folder := os.DirFS(dir)
	read := func(name string) string {
		data, err := fs.ReadFile(folder, name)
		require.NoError(t, err)
		return string(data)
	}
	names, err := fs.Glob(folder, "state/*.yaml")
	require.NoError(t, err)
	var state []string
	for _, name := range names {
		state = append(state, read(name))
	}
	return Scenario{State: Join(state...), Apply: read(proposal)}
}

// Benchmark measures the decision on a change that is already decoded.
func Benchmark(b *testing.B, change Scenario) {
	p := Pipeline(b)
	service := proposalvalidator.NewService(&proposalvalidator.ServiceConfig{Pipeline: p, BaseStoreProvider: State(b, p, change)})
	proposal := Decode(b, p, change)
	for b.Loop() {
		_, err := proposal.Judge(b.Context(), service)
		require.NoError(b, err)
	}
}
