package report

import (
	"bytes"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The clock of a synctest bubble is simulated, so these sleeps take no time.
func progressDuring(t *testing.T, work time.Duration, start func(*bytes.Buffer) *Progress) string {
	var out bytes.Buffer
	synctest.Test(t, func(*testing.T) {
		progress := start(&out)
		progress.Step("reading the cluster")
		time.Sleep(work)
		progress.Stop()
		progress.Stop()
	})
	return out.String()
}

func TestProgressInALog(t *testing.T) {
	start := func(out *bytes.Buffer) *Progress { return StartProgress(out) }
	assert.Empty(t, progressDuring(t, 9*time.Second, start))
	assert.Equal(t, "preroll: still reading the cluster (10s)\npreroll: still reading the cluster (20s)\n",
		progressDuring(t, 25*time.Second, start))
}

func TestProgressOnATerminal(t *testing.T) {
	start := func(out *bytes.Buffer) *Progress { return startProgress(out, 30, terminalDelay, terminalInterval) }
	assert.Empty(t, progressDuring(t, 400*time.Millisecond, start))

	out := progressDuring(t, 1250*time.Millisecond, start)
	assert.Contains(t, out, " reading the cluster (1s)")
	assert.NotContains(t, out, "\n")
	assert.True(t, strings.HasSuffix(out, "\r"+spaces(29)+"\r"), "the line is erased")
}

func TestOnlyATerminalGetsColour(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	assert.Equal(t, Options{}, Terminal(writer))
	assert.Equal(t, Options{}, Terminal(&bytes.Buffer{}))
}
