// Package serve tests `preroll serve` through the built binary, on loopback.
package serve

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// process is a running `preroll serve`.
type process struct {
	client
	*testserve.Process
}

// command runs with no kubeconfig, proxy or token of the developer's.
func command(t *testing.T, name string, args ...string) *exec.Cmd {
	c := exec.CommandContext(t.Context(), name, args...)
	c.Env = []string{"HOME=" + t.TempDir()}
	return c
}

func serveArgs(args ...string) []string {
	return append([]string{"serve", "--listen", "127.0.0.1:0", "--log-level", "debug", "--refresh", "20ms"}, args...)
}

// start returns once the server is ready. It is killed when the test ends.
func start(t *testing.T, args ...string) *process {
	return launch(t, command(t, testbinary.Path(t), serveArgs(args...)...))
}

func launch(t *testing.T, command *exec.Cmd) *process {
	p := &process{Process: testserve.Start(t, command)}
	p.client = newClient(t, p.URL(t, "api"))
	p.await("/readyz", "ok")
	return p
}

// check runs `preroll check -o json` in dir, and returns its output and exit code.
func check(t *testing.T, dir string, args ...string) (string, int) {
	c := command(t, testbinary.Path(t), append([]string{"check", "-o", "json"}, args...)...)
	var stderr bytes.Buffer
	c.Dir, c.Stderr = dir, &stderr
	output, _ := c.Output() // The exit code says it all.
	if len(output) == 0 {
		output = stderr.Bytes()
	}
	return string(output), c.ProcessState.ExitCode()
}

// write replaces a file in one step, and returns its path.
func write(t *testing.T, dir, name, content string) string {
	path, temp := filepath.Join(dir, name), filepath.Join(dir, "."+name)
	require.NoError(t, errors.Join(os.WriteFile(temp, []byte(content), 0o600), os.Rename(temp, path)))
	return path
}

func state(t *testing.T, manifests string) string {
	return filepath.Dir(write(t, t.TempDir(), "state.yaml", manifests))
}

const configHeader = "apiVersion: preroll.dev/v1\nkind: Config\n"

func configFile(t *testing.T, settings string) string {
	return write(t, t.TempDir(), "config.yaml", configHeader+settings)
}

// keyPair is made once, as RSA keys take a while.
var keyPair = sync.OnceValues(func() ([2][]byte, error) {
	certificate, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	return [2][]byte{certificate, key}, err
})

func tlsDir(t *testing.T) string {
	pair, err := keyPair()
	require.NoError(t, err)
	dir := t.TempDir()
	write(t, dir, "tls.crt", string(pair[0]))
	write(t, dir, "tls.key", string(pair[1]))
	return dir
}

func withWebhook(t *testing.T, args ...string) []string {
	return append(args, "--tls-dir", tlsDir(t), "--webhook-listen", "127.0.0.1:0")
}

func trusting(t *testing.T) *tls.Config {
	pair, err := keyPair()
	require.NoError(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(pair[0])
	return &tls.Config{RootCAs: roots}
}
