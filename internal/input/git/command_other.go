//go:build !unix

package git

import "os/exec"

// cancelWithChildren has nothing to do where the console interrupts every
// process that is attached to it.
func cancelWithChildren(*exec.Cmd) {}
