package cli_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

// Each case gets stuck on a server that never answers, or on a pipe. The
// connection, or the pipe, closes only once every process that had it is gone.
func TestFirstSignalEndsEveryPhase(t *testing.T) {
	const kubeconfig = `{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}], clusters: [{name: c, cluster: {server: "https://ADDRESS"}}], users: [{name: c, user: USER}]}`
	const plugin = `{exec: {apiVersion: client.authentication.k8s.io/v1, interactiveMode: Never, command: sh, args: [-c, "sleep 600 >stuck; true"]}}`
	for name, test := range map[string]struct{ prepare, args string }{
		"remote file":       {`echo 'resources: [http://ADDRESS/a.yaml]' >kustomization.yaml`, "check --offline -k ."},
		"remote base":       {`git config --global url.http://ADDRESS/.insteadOf ssh://forge.invalid/; echo 'resources: [ssh://forge.invalid/a/b]' >kustomization.yaml`, "check --offline -k ."},
		"git":               {`git init -q; echo '* filter=slow' >.gitattributes; echo >a.yaml; git add a.yaml; git commit -qm a; git config filter.slow.smudge 'sleep 600 >stuck; true'`, "check --offline -f a.yaml --base HEAD"},
		"snapshot":          {`echo '` + strings.Replace(kubeconfig, "USER", "{token: t}", 1) + `' >config`, "snapshot --kubeconfig config"},
		"credential plugin": {`echo '` + strings.Replace(kubeconfig, "USER", plugin, 1) + `' >config`, "snapshot --kubeconfig config"},
	} {
		t.Run(name, func(t *testing.T) {
			listener, err := net.Listen("tcp", "127.0.0.1:0")
			require.NoError(t, err)
			defer listener.Close()
			dir, scratch := t.TempDir(), t.TempDir()
			// Both commands have the same home, where git keeps its settings.
			runner := testbinary.Runner{Dir: dir, Env: []string{"HOME=" + t.TempDir(), "TMPDIR=" + scratch}}
			prepared := runner.Shell(t, "mkfifo stuck; "+strings.ReplaceAll(test.prepare, "ADDRESS", listener.Addr().String()))
			require.Zero(t, prepared.Exit, prepared.Output())

			var stderr bytes.Buffer
			command := runner.Command(t, strings.Fields(test.args)...)
			command.Stderr = &stderr
			require.NoError(t, command.Start())
			var held io.ReadCloser
			if strings.Contains(test.prepare, ">stuck") {
				held, err = os.Open(filepath.Join(dir, "stuck"))
			} else {
				held, err = listener.Accept()
			}
			require.NoError(t, err)
			defer held.Close()
			giveUp := time.AfterFunc(time.Minute, func() { _ = held.Close() })

			require.NoError(t, command.Process.Signal(syscall.SIGTERM))
			_, _ = io.Copy(io.Discard, held) // A reset is an end too.
			require.True(t, giveUp.Stop(), "a process was left behind")
			assert.Equal(t, "exit status 2", fmt.Sprint(command.Wait()))
			assert.Contains(t, stderr.String(), "interrupted")
			left, err := os.ReadDir(scratch)
			require.NoError(t, err)
			assert.Empty(t, left)
		})
	}
}

func TestSignalEndsAWaitForInput(t *testing.T) {
	for _, args := range []string{"check --offline -f pipe", "check --offline -f - --config pipe", "snapshot --kubeconfig pipe"} {
		dir := t.TempDir()
		require.NoError(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o600))
		command := testbinary.Runner{Dir: dir}.Command(t, strings.Fields(args)...)
		require.NoError(t, command.Start())
		pipe, err := os.OpenFile(filepath.Join(dir, "pipe"), os.O_WRONLY, 0)
		require.NoError(t, err)
		require.NoError(t, command.Process.Signal(os.Interrupt))
		assert.Equal(t, "exit status 2", fmt.Sprint(command.Wait()), args)
		require.NoError(t, pipe.Close())
	}
}
