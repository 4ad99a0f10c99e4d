// Package testserve runs `preroll serve` for tests and benchmarks.
package testserve

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

// shownLog is how much of the log's end a failed test prints.
const shownLog = 4096

// Process is a running `preroll serve`.
type Process struct {
	*os.Process
	exited chan struct{}
	exit   error // set before exited is closed
	log    logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(data []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(data)
}

// Start runs command, and kills it if it outlives the test.
func Start(t testing.TB, command *exec.Cmd) *Process {
	t.Helper()
	p := &Process{exited: make(chan struct{})}
	command.Stderr = &p.log
	require.NoError(t, command.Start())
	p.Process = command.Process
	go func() {
		defer close(p.exited)
		p.exit = command.Wait()
	}()
	t.Cleanup(func() {
		p.Kill()
		if log := p.Log(); t.Failed() {
			t.Logf("the end of preroll's log:\n%s", log[max(0, len(log)-shownLog):])
		}
	})
	return p
}

// Log returns what has been logged so far.
func (p *Process) Log() string {
	p.log.mu.Lock()
	defer p.log.mu.Unlock()
	return p.log.text.String()
}

// URL waits until the listener "api" or "webhook" has logged its address.
func (p *Process) URL(t testing.TB, listener string) (url string) {
	t.Helper()
	line := regexp.MustCompile(`msg=listening listener=` + listener + ` url=(\S+)\n`)
	testcluster.Eventually(t, func(c *assert.CollectT) {
		if found := line.FindStringSubmatch(p.Log()); found != nil {
			url = found[1]
		} else if !p.hasExited() {
			c.Errorf("the %s is not listening", listener)
		}
	})
	require.NotEmpty(t, url, "the server exited")
	return url
}

func (p *Process) hasExited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Wait returns nil once the process has exited with 0, and otherwise how it ended.
func (p *Process) Wait() error {
	<-p.exited
	return p.exit
}

// Kill returns once the process is gone.
func (p *Process) Kill() {
	_ = p.Process.Kill() // It fails if the process is gone already.
	<-p.exited
}

// DrainAtEnd has the test fail unless a process that still runs then ends well on SIGTERM.
func (p *Process) DrainAtEnd(t testing.TB) {
	t.Cleanup(func() {
		if !p.hasExited() {
			assert.NoError(t, p.Signal(syscall.SIGTERM))
			assert.NoError(t, p.Wait())
		}
	})
}

// WriteCertificate fills a --tls-dir for loopback, and returns PEM that holds the CA.
func WriteCertificate(t testing.TB, dir string) []byte {
	t.Helper()
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	require.NoError(t, err)
	require.NoError(t, os.MkdirAll(dir, 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.crt"), chain, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "tls.key"), key, 0o600))
	return chain
}
