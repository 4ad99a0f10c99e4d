//go:build unix

package bench

import (
	"bytes"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// program is a command line, and what its runs have cost.
type program struct {
	name           string
	args           []string
	exit           int
	cpu, wall, rss samples
}

func (p *program) run(b *testing.B) { p.runInTurns(b, nil) }

// runInTurns stops the program again and again for a whole run of a shorter one, and then
// lets it go on for as long as that took. short may be nil.
func (p *program) runInTurns(b *testing.B, short *program) {
	var stderr bytes.Buffer
	command := exec.CommandContext(b.Context(), p.args[0], p.args[1:]...)
	command.Stderr = &stderr
	// Each program collects garbage at its own pace, whatever the developer has set.
	command.Env = append(os.Environ(), "GOGC=", "GOMEMLIMIT=")
	start := time.Now()
	require.NoError(b, command.Start())
	done := make(chan struct{})
	go func() {
		defer close(done)
		_ = command.Wait() // the exit code is checked below
	}()
	var peak float64
	var stopped time.Duration
	var turn <-chan time.Time
	if short != nil {
		turn = time.After(0)
	}
	for tick, running := time.Tick(5*time.Millisecond), true; running; {
		select {
		case <-tick:
			peak = max(peak, mebibytes(command.Process.Pid, residentPeak))
		case <-turn:
			took := whileStopped(command.Process, func() { short.run(b) })
			stopped, turn = stopped+took, time.After(took)
		case <-done:
			running = false
		}
	}
	state := command.ProcessState
	require.Equal(b, p.exit, state.ExitCode(), "%s: %s", p.args, &stderr)
	p.wall = append(p.wall, (time.Since(start) - stopped).Seconds())
	p.cpu, p.rss = append(p.cpu, (state.UserTime()+state.SystemTime()).Seconds()), append(p.rss, peak)
}

// whileStopped returns how long the work took. The signals fail only if the process has ended.
func whileStopped(process *os.Process, work func()) time.Duration {
	start := time.Now()
	_ = process.Signal(syscall.SIGSTOP)
	defer func() { _ = process.Signal(syscall.SIGCONT) }()
	work()
	return time.Since(start)
}

// compare runs the programs in turn, and reports the first against each other.
func compare(b *testing.B, rounds int, subject *program, others ...*program) {
	for b.Loop() {
		for range rounds {
			subject.run(b)
			for _, p := range others {
				p.run(b)
			}
		}
	}
	reportPrograms(b, samples.median, subject, others...)
}

// compareLong is compare for a program that runs for a minute. The host's speed changes
// meanwhile, so the short one takes its turns within that run, and means are reported.
func compareLong(b *testing.B, long, short *program) {
	const rounds = 2
	for b.Loop() {
		for range rounds {
			long.runInTurns(b, short)
		}
	}
	reportPrograms(b, samples.mean, long, short)
}

func reportPrograms(b *testing.B, typical func(samples) float64, subject *program, others ...*program) {
	f := figures{}
	for _, p := range append([]*program{subject}, others...) {
		f[p.name+"-cpu-ms"], f[p.name+"-wall-ms"], f[p.name+"-MiB"] = typical(p.cpu)*milli, typical(p.wall)*milli, typical(p.rss)
	}
	for _, p := range others {
		f["cpu/"+p.name], f["wall/"+p.name], f["MiB/"+p.name] = typical(subject.cpu)/typical(p.cpu), typical(subject.wall)/typical(p.wall), typical(subject.rss)/typical(p.rss)
	}
	f.report(b)
}
