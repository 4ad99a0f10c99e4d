// Command preroll tells whether a rollout controller will accept a change, and
// what it will then do.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/base/collector"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
)

const (
	exitDenied    = 1
	exitUndecided = 2
)

// errDenied ends a command whose report has already said why.
var errDenied = errors.New("denied")

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// A second signal ends a process that is stuck.
	context.AfterFunc(ctx, stop)
	command, err := newRootCommand(os.Args[0]).ExecuteContextC(ctx)
	kustomize.StopWorkers()
	switch {
	case err == nil:
		return
	case errors.Is(err, errDenied):
		os.Exit(exitDenied)
	case errors.Is(err, context.Canceled):
		err = errors.New("interrupted")
	}
	if name := command.Name(); name == "check" || name == "audit" || name == "explain" || name == "test" {
		discardReports(outputsIn(os.Args[1:]))
	}
	printError(os.Stderr, err)
	os.Exit(exitUndecided)
}

func newRootCommand(program string) *cobra.Command {
	root := &cobra.Command{
		Use:   "preroll",
		Short: "Will the rollout controller accept this change, and what will it then do?",
		Long: `preroll lays a change over the cluster's state and tells whether the rollout
controller will accept it, and what it will then do. It changes nothing.`,
		SilenceUsage:  true,
		SilenceErrors: true,
		PersistentPreRun: func(command *cobra.Command, _ []string) {
			if command.Name() != "serve" {
				command.SetContext(collector.Pace(command.Context()))
			}
		},
	}
	if strings.HasPrefix(filepath.Base(program), "kubectl-") {
		root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl preroll"}
	}
	root.SetFlagErrorFunc(usageError)
	root.AddCommand(
		newCheckCommand(),
		newAuditCommand(),
		newExplainCommand(),
		newTestCommand(),
		newRenderCommand(),
		newDiffCommand(),
		newServeCommand(),
		newSnapshotCommand(),
		newRulesCommand(),
		newVersionCommand(),
	)
	return root
}

func usageError(command *cobra.Command, err error) error {
	return fmt.Errorf("%w\n  see: %s --help", err, command.CommandPath())
}

// printError gives each of several joined errors its own heading.
func printError(w io.Writer, err error) {
	for line := range strings.Lines(err.Error()) {
		line = report.Printable(strings.TrimSuffix(line, "\n"))
		if line != "" && line[0] != ' ' && line[0] != '\t' && !strings.HasPrefix(line, "Did you mean") {
			line = "error: " + line
		}
		_, _ = fmt.Fprintln(w, line) // There is nowhere else to complain.
	}
}
