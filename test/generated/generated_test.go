// Package generated_test keeps the generated parts of the manual equal to what
// the binary prints. "go generate ./cmd/preroll" rewrites them.
package generated_test

import (
	"encoding/json"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/pkg/validation"
)

var update = flag.Bool("update", false, "rewrite the generated files")

func TestRuleReference(t *testing.T) {
	requireCurrent(t, "docs/rules.md", preroll(t, "rules -o markdown"))
}

func TestPicture(t *testing.T) {
	var session []string
	for _, file := range []string{"good.yaml", "broken.yaml"} {
		args := "check --state examples/argo/state -f examples/argo/" + file
		session = append(session, "\x1b[2m$ \x1b[0m\x1b[1mpreroll "+args+"\x1b[0m\n"+onTerminal(t, args))
	}
	requireCurrent(t, "docs/images/check.svg", picture(strings.Join(session, "\n")))
}

// onTerminal returns what the command prints on a terminal of the picture's
// width, having shown that the same drawing, without one, is what it does print.
func onTerminal(t *testing.T, args string) string {
	var verdict validation.Verdict
	require.NoError(t, json.Unmarshal([]byte(preroll(t, args+" -o json")), &verdict))
	var piped, coloured strings.Builder
	require.NoError(t, report.Write(&piped, report.Text, &verdict, report.Options{}))
	require.Equal(t, preroll(t, args), piped.String())
	require.NoError(t, report.Write(&coloured, report.Text, &verdict, report.Options{Color: true, Width: pictureColumns}))
	return coloured.String()
}

func preroll(t *testing.T, args string) string {
	result := testbinary.Runner{Dir: testbinary.Root(t)}.Run(t, strings.Fields(args)...)
	require.Contains(t, []int{0, 1}, result.Exit, result.Stderr)
	return result.Stdout
}

func requireCurrent(t *testing.T, file, want string) {
	path := filepath.Join(testbinary.Root(t), file)
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	require.NoError(t, err)
	require.Equal(t, want, string(got), "%s is stale: run go generate ./cmd/preroll", file)
}
