//go:build unix

package git

import (
	"os"
	"os/exec"
	"syscall"
)

// cancelWithChildren makes a cancellation reach git's transports and filters,
// through a process group. At a terminal git stays in our group, since only
// that may ask for a password, and the terminal interrupts all of it.
func cancelWithChildren(command *exec.Cmd) {
	if terminal, err := os.Open("/dev/tty"); err == nil {
		_ = terminal.Close() // Nothing was written.
		command.Cancel = func() error { return command.Process.Signal(syscall.SIGTERM) }
		return
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// On SIGTERM git removes its lock files.
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
