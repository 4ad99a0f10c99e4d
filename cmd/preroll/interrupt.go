package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
)

// cleanupGrace is how long interrupted work has to remove its temporary files.
// That takes milliseconds; work that is still there cannot be interrupted.
const cleanupGrace = time.Second

// interruptible makes a command end at the first signal, even while it waits in
// a library or a system call that knows no context.
func interruptible(run func(*cobra.Command, []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		ctx, done := command.Context(), make(chan error, 1)
		go func() { done <- run(command, args) }()
		select {
		case err := <-done:
			if ctx.Err() == nil {
				return err
			}
		case <-ctx.Done():
			endDescendants(os.Getpid())
			select {
			case <-done: //nolint:errcheck // The signal is the cause to report.
			case <-time.After(cleanupGrace):
			}
		}
		return ctx.Err()
	}
}

// endDescendants reaches what libraries have started, such as a kubeconfig's
// credential plugin. Only Linux lists a process's children.
func endDescendants(pid int) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid)) // The pattern is sound.
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for field := range strings.FieldsSeq(string(children)) {
			child, err := strconv.Atoi(field)
			if err != nil {
				continue
			}
			endDescendants(child)
			if process, err := os.FindProcess(child); err == nil {
				_ = process.Signal(syscall.SIGTERM) // It may have ended too.
			}
		}
	}
}
