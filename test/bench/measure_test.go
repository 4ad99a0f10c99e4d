//go:build unix

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

// samples are measurements of one thing.
type samples []float64

func (s *samples) time(work func()) {
	start := time.Now()
	work()
	*s = append(*s, time.Since(start).Seconds())
}

func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1))]
}

func (s samples) median() float64 { return s.quantile(0.5) }

func (s samples) mean() (mean float64) {
	for _, sample := range s {
		mean += sample / float64(len(s))
	}
	return mean
}

// These turn seconds into smaller units.
const milli, micro = 1e3, 1e6

// figures are a benchmark's results, by unit.
type figures map[string]float64

// report replaces the time per iteration, which means nothing here.
func (f figures) report(b *testing.B) {
	b.ReportMetric(0, "ns/op")
	for unit, value := range f {
		b.ReportMetric(value, unit)
	}
}

// installed returns a copy of a program. Linux may cache the linker's own output in huge
// pages and map each whole, which counts 35 MiB of code that never runs as resident.
func installed(b *testing.B, path string) string {
	dir := b.TempDir()
	output, err := exec.CommandContext(b.Context(), "cp", path, dir).CombinedOutput()
	require.NoError(b, err, "%s", output)
	return filepath.Join(dir, filepath.Base(path))
}

func installedPreroll(b *testing.B) string { return installed(b, testbinary.Path(b)) }

// The fields of /proc/PID/status.
const residentNow, residentPeak = "VmRSS:", "VmHWM:"

// mebibytes reads a process's memory, or gives 0 once it has ended. The peak in
// its resource usage would not do: a child inherits that of the benchmark.
func mebibytes(pid int, field string) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), field)
	var kibibytes float64
	_, _ = fmt.Sscan(rest, &kibibytes)
	return kibibytes / 1024
}
