// Package testserve runs and calls `preroll serve` on loopback, for tests and benchmarks.
package testserve

import (
	"bytes"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

// shownLog is how much of the log's end a failed test prints.
const shownLog = 4096

// Server is a running `preroll serve`, and a client of its API.
type Server struct {
	*os.Process
	Client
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

// Args returns the arguments of a server that listens on a free port.
func Args(flags ...string) []string {
	return append([]string{"serve", "--listen", "127.0.0.1:0"}, flags...)
}

// WithWebhook adds the flags of a webhook that listens on a free port.
func WithWebhook(t testing.TB, flags ...string) []string {
	return slices.Concat(flags, []string{"--webhook-listen", "127.0.0.1:0", "--tls-dir", TLSDir(t)})
}

// Start returns once the server is ready. It is killed when the test ends.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := StartUnready(t, flags...)
	s.Await(t, "/readyz", "ok")
	return s
}

// StartUnready is Start for a server that may never be ready.
func StartUnready(t testing.TB, flags ...string) *Server {
	t.Helper()
	return StartCommand(t, exec.Command(testbinary.Path(t), Args(flags...)...))
}

// StartCommand is StartUnready for a command line of the test's own.
func StartCommand(t testing.TB, command *exec.Cmd) *Server {
	t.Helper()
	command.Env = testbinary.Environment(t)
	s := &Server{exited: make(chan struct{})}
	command.Stderr = &s.log
	require.NoError(t, command.Start())
	s.Process = command.Process
	go func() {
		defer close(s.exited)
		s.exit = command.Wait()
	}()
	t.Cleanup(func() {
		s.Kill()
		if log := s.Log(); t.Failed() {
			t.Logf("the end of preroll's log:\n%s", log[max(0, len(log)-shownLog):])
		}
	})
	s.Client = s.client(t, "api")
	return s
}

// Log returns what has been logged so far.
func (s *Server) Log() string {
	s.log.mu.Lock()
	defer s.log.mu.Unlock()
	return s.log.text.String()
}

// Webhook returns a client of the webhook.
func (s *Server) Webhook(t testing.TB) Client {
	t.Helper()
	return s.client(t, "webhook")
}

// client waits until a listener has logged its address.
func (s *Server) client(t testing.TB, listener string) Client {
	t.Helper()
	var url string
	line := regexp.MustCompile(`msg=listening listener=` + listener + ` url=(\S+)\n`)
	testcluster.Eventually(t, func(c *assert.CollectT) {
		if found := line.FindStringSubmatch(s.Log()); found != nil {
			url = found[1]
		} else if !s.hasExited() {
			c.Errorf("the %s is not listening", listener)
		}
	})
	require.NotEmpty(t, url, "the server exited")
	if strings.HasPrefix(url, "https:") {
		return Client{URL: url, tls: TLSConfig(t)}
	}
	return Client{URL: url}
}

func (s *Server) hasExited() bool {
	select {
	case <-s.exited:
		return true
	default:
		return false
	}
}

// Wait returns nil once the process has exited with 0, and otherwise how it ended.
func (s *Server) Wait() error {
	<-s.exited
	return s.exit
}

// Kill returns once the process is gone.
func (s *Server) Kill() {
	_ = s.Process.Kill() // It fails if the process is gone already.
	<-s.exited
}

// DrainAtEnd has the test fail unless a process that still runs then ends well on SIGTERM.
func (s *Server) DrainAtEnd(t testing.TB) {
	t.Cleanup(func() {
		if !s.hasExited() {
			assert.NoError(t, s.Signal(syscall.SIGTERM))
			assert.NoError(t, s.Wait())
		}
	})
}
