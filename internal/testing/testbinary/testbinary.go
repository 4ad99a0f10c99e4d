// Package testbinary builds the preroll binary and runs it, apart from the
// developer's own settings. For a binary that keeps running, see testserve.
package testbinary

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/lockedfile"
	"github.com/stretchr/testify/require"
)

// build runs once per test process.
var build = sync.OnceValues(func() (string, error) {
	// The binary lies in the checkout, where the linker finds it up to date for
	// every test package after the first.
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(root, "bin", "test")
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	unlock, err := lockedfile.MutexAt(filepath.Join(dir, "lock")).Lock()
	if err != nil {
		return "", err
	}
	defer unlock()
	path := filepath.Join(dir, "preroll")
	command := exec.Command("go", "build", "-ldflags=-s -w", "-o", path, "./cmd/preroll")
	command.Dir = root
	if output, err := command.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building preroll: %w\n%s", err, output)
	}
	// go test caches a result until a file that the test looked at changes.
	_, err = os.Stat(path)
	return path, err
})

// Path returns the path of the built binary.
func Path(t testing.TB) string {
	t.Helper()
	path, err := build()
	require.NoError(t, err)
	return path
}

// Root returns the folder of the checkout.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	require.NoError(t, err)
	return root
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	output, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		return "", fmt.Errorf("finding go.mod: %w", err)
	}
	return filepath.Dir(strings.TrimSpace(string(output))), nil
})
