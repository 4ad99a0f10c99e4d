package cli_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"golang.org/x/text/encoding/unicode"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// exits CODE PROGRAM ARGS... is exec with an exact exit code.
func exits(ts *testscript.TestScript, _ bool, args []string) {
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// replace FILE OLD NEW edits a file. The texts take Go's escapes.
func replace(ts *testscript.TestScript, _ bool, args []string) {
	unescape := func(text string) string {
		text, err := strconv.Unquote(`"` + strings.ReplaceAll(text, `"`, `\"`) + `"`)
		ts.Check(err)
		return text
	}
	text, old := ts.ReadFile(args[0]), unescape(args[1])
	if !strings.Contains(text, old) {
		ts.Fatalf("%s has no %q", args[0], old)
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, old, unescape(args[2]))), 0o600))
}

// respell FILE bom|utf16|deep saves a file again in a way that an archive cannot hold.
func respell(ts *testscript.TestScript, _ bool, args []string) {
	text := ts.ReadFile(args[0])
	switch args[1] {
	case "bom":
		text = "\uFEFF" + text
	case "utf16":
		var err error
		text, err = unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		ts.Check(err)
	case "deep":
		text += "deep: " + strings.Repeat("[", 100_000)
	default:
		ts.Fatalf("unknown spelling %s", args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(text), 0o600))
}

// listen sets $SILENT to a loopback address that never answers.
func listen(ts *testscript.TestScript, _ bool, _ []string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	ts.Check(err)
	ts.Defer(func() { ts.Check(listener.Close()) })
	ts.Setenv("SILENT", listener.Addr().String())
}

// serve ARGS... runs preroll serve until the script ends, and sets $SERVER.
func serve(ts *testscript.TestScript, _ bool, args []string) {
	t := ts.Value(scriptTest{}).(testing.TB)
	command := exec.Command(testbinary.Path(t), testserve.Args(args...)...)
	command.Dir = ts.MkAbs(".")
	server := testserve.StartCommand(t, command)
	ts.Defer(server.Kill) // before the script's folder is removed
	ts.Setenv("SERVER", server.URL)
}
