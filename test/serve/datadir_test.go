package serve

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// numbered is content that takes a moment to write, and names its version at both ends.
func numbered(n int) string {
	return fmt.Sprintf("# %d\n%s%s# %d\n", n, capPolicy(20, true), strings.Repeat("# padding, padding, padding ...\n", 1<<15), n)
}

func version(content string) (n int) {
	_, _ = fmt.Sscanf(content, "# %d", &n) // 0 stands for no content.
	return n
}

func halfWritten(dataDir string) []string {
	paths, _ := filepath.Glob(filepath.Join(dataDir, "sources", "*.tmp"))
	return paths
}

func TestKillDuringPromotion(t *testing.T) {
	t.Parallel()
	o, dataDir := newOrigin(t, ""), t.TempDir()
	args := []string{"--state", t.TempDir(), "--source", "team=" + o.url, "--data-dir", dataDir}
	var latest atomic.Int64
	p, interrupted := testserve.StartUnready(t, eager(args...)...), 0
	// A kill may come just too late, so it is repeated until some have hit a write.
	for round := 0; interrupted < 3 && round < 25; round++ {
		o.handle(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, numbered(int(latest.Add(1)))) })
		var served int
		testcluster.Eventually(t, func(t *assert.CollectT) {
			served = version(p.Get("/sources/team/content"))
			assert.Positive(t, served)
		})
		for deadline := time.Now().Add(2 * time.Second); halfWritten(dataDir) == nil && time.Now().Before(deadline); {
			time.Sleep(100 * time.Microsecond)
		}
		p.Kill()
		interrupted += len(halfWritten(dataDir))

		o.handle(http.NotFound)
		p = start(t, args...)
		assert.Equal(t, http.StatusUnprocessableEntity, p.Propose(rollout(40)), "the policy is in force once the server is ready")
		restored := p.Get("/sources/team/content")
		require.GreaterOrEqual(t, version(restored), served)
		require.True(t, restored == numbered(version(restored)), "the content is whole")
		assert.Empty(t, halfWritten(dataDir))
	}
	assert.Positive(t, interrupted, "no kill hit a write")
}

func TestFailedWriteKeepsTheOldContent(t *testing.T) {
	t.Parallel()
	o, dataDir := newOrigin(t, rollout(4)), t.TempDir()
	args := []string{"--state", t.TempDir(), "--source", "team=" + o.url, "--data-dir", dataDir}
	underLimit := append([]string{"-c", `ulimit -f 16 && exec "$@"`, "sh", testbinary.Path(t)}, testserve.Args(eager(args...)...)...)
	p := testserve.StartCommand(t, exec.Command("sh", underLimit...))
	p.Await(t, "/readyz", "ok")
	awaitContent(t, p, "team", rollout(4))

	o.serve(numbered(1))
	awaitSource(t, p, "team", source.StatePending, "file too large")
	assert.Equal(t, rollout(4), p.Get("/sources/team/content"))
	assert.Equal(t, http.StatusOK, p.Propose(rollout(40)), "the policy that could not be stored is not in force")
	p.Kill()

	o.handle(http.NotFound)
	assert.Equal(t, rollout(4), start(t, args...).Get("/sources/team/content"))
}

func TestDamagedDataFolderIsReportedAndHeals(t *testing.T) {
	t.Parallel()
	o, dataDir := newOrigin(t, rollout(4)), t.TempDir()
	args := []string{"--state", t.TempDir(), "--source", "team=" + o.url, "--data-dir", dataDir}
	path := filepath.Join(dataDir, "sources", "team.accepted")
	p := start(t, args...)
	awaitContent(t, p, "team", rollout(4))
	for name, damage := range map[string]func(string) string{
		"emptied":   func(string) string { return "" },
		"truncated": func(s string) string { return s[:len(s)-10] },
		"altered":   func(s string) string { return strings.Replace(s, "replicas: 4", "replicas: 9", 1) },
	} {
		p.Kill()
		data, err := os.ReadFile(path)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(path, []byte(damage(string(data))), 0o600))

		o.handle(http.NotFound)
		p = testserve.StartUnready(t, eager(args...)...)
		status := awaitSource(t, p, "team", source.StateUnreachable, "404")
		assert.Nil(t, status.Accepted, name)
		assert.Contains(t, p.Get("/readyz"), "may be missing", name)
		assert.Contains(t, status.StorageError, path+" is truncated or corrupted", name)
		assert.Contains(t, p.Log(), status.StorageError, name)
		p.Await(t, "/metrics", `preroll_source_storage_failed{source="team"} 1`)

		o.serve(rollout(4))
		assert.Empty(t, awaitSource(t, p, "team", source.StateAccepted, "").StorageError, name)
	}
}
