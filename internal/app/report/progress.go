package report

import (
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"
	"unicode/utf8"
)

const (
	// A person starts to wonder after about half a second.
	terminalDelay, terminalInterval = 500 * time.Millisecond, 100 * time.Millisecond
	// A log is read afterwards, so only work that is really slow earns a line.
	logDelay, logInterval = 10 * time.Second, 10 * time.Second
)

// Progress tells the user what slow work is under way. Quick work prints
// nothing. A terminal gets one line that is redrawn and at last erased; a log
// gets a line now and then.
type Progress struct {
	out   io.Writer
	width int // of the terminal; 0 for a log

	mu   sync.Mutex
	step string

	stopOnce sync.Once
	stop     chan struct{}
	stopped  chan struct{}
}

// StartProgress starts the clock. Call Stop before writing anything else to w.
func StartProgress(w io.Writer) *Progress {
	if width := Terminal(w).Width; width > 2 && os.Getenv("TERM") != "dumb" {
		return startProgress(w, width, terminalDelay, terminalInterval)
	}
	return startProgress(w, 0, logDelay, logInterval)
}

func startProgress(w io.Writer, width int, delay, interval time.Duration) *Progress {
	p := &Progress{out: w, width: width, step: "working", stop: make(chan struct{}), stopped: make(chan struct{})}
	go p.run(delay, interval)
	return p
}

// Step names the work that begins now, such as "reading the cluster".
func (p *Progress) Step(what string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.step = inline(what)
}

// Stop erases the indicator and waits until it is gone. It may be called again.
func (p *Progress) Stop() {
	p.stopOnce.Do(func() { close(p.stop) })
	<-p.stopped
}

func (p *Progress) run(delay, interval time.Duration) {
	defer close(p.stopped)
	start := time.Now()
	timer := time.NewTimer(delay)
	defer timer.Stop()
	for frame := 0; ; frame++ {
		select {
		case <-timer.C:
			p.draw(frame, time.Since(start))
			timer.Reset(interval)
		case <-p.stop:
			if frame > 0 && p.width > 0 {
				_, _ = io.WriteString(p.out, p.overwrite("")+"\r")
			}
			return
		}
	}
}

// draw ignores write errors: progress is a courtesy, and must not fail the work.
func (p *Progress) draw(frame int, elapsed time.Duration) {
	p.mu.Lock()
	status := fmt.Sprintf("%s (%s)", p.step, elapsed.Truncate(time.Second))
	p.mu.Unlock()
	if p.width == 0 {
		_, _ = fmt.Fprintf(p.out, "preroll: still %s\n", status)
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	_, _ = io.WriteString(p.out, p.overwrite(string(spinner[frame%len(spinner)])+" "+status))
}

// overwrite replaces the current line without escape sequences, and leaves the
// last column free so that the terminal never wraps.
func (p *Progress) overwrite(line string) string {
	line = shorten(line, p.width-1)
	return "\r" + line + strings.Repeat(" ", p.width-1-utf8.RuneCountInString(line))
}
