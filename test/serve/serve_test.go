// Package serve tests `preroll serve` through the built binary, on loopback.
package serve

import (
	"path/filepath"
	"testing"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// eager adds the flags that have a server log all it can, and poll without delay.
func eager(flags ...string) []string {
	return append([]string{"--log-level", "debug", "--refresh", "20ms"}, flags...)
}

func start(t *testing.T, flags ...string) *testserve.Server {
	return testserve.Start(t, eager(flags...)...)
}

func state(t *testing.T, manifests string) string {
	return filepath.Dir(testbinary.WriteFile(t, t.TempDir(), "state.yaml", manifests))
}

const configHeader = "apiVersion: preroll.dev/v1\nkind: Config\n"

func configFile(t *testing.T, settings string) string {
	return testbinary.WriteFile(t, t.TempDir(), "config.yaml", configHeader+settings)
}
