package main

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/app/repository"
	"github.com/preroll-dev/preroll/internal/base/finding"
	"github.com/preroll-dev/preroll/internal/input/git"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func newDiffCommand() *cobra.Command {
	var f repositoryFlags
	command := &cobra.Command{
		Use:   "diff",
		Short: "Show how the repository's objects differ from the base",
		Long: `Render the applications of a git repository at the base revision and now, and
show how their objects differ. Private values are masked.

Exit codes: 0 compared, whether or not anything differs, 1 the change breaks a
source, 2 could not read the repository.`,
		Example: `  preroll diff
  preroll diff --base origin/main --destination production`,
		Args: cobra.NoArgs,
		RunE: interruptible(func(command *cobra.Command, _ []string) error {
			if command.Flags().Changed("base") && f.options.Base == "" {
				return usageError(command, errEmptyBase)
			}
			var change *repository.Change
			err := f.read(command, func(opened *repository.Repository) (err error) {
				change, err = opened.Compare(command.Context())
				return err
			})
			if err == nil {
				err = writeDiffs(command.OutOrStdout(), change.Applications)
			}
			if err != nil {
				return err
			}
			return reportComparison(command.ErrOrStderr(), change)
		}),
	}
	command.Flags().StringVar(&f.options.Base, "base", "", "the git revision `REV` to compare with")
	f.addAlone(command)
	return command
}

var errEmptyBase = errors.New("--base is empty: name a git revision, or leave the flag out")

// writeDiffs writes a unified diff, with a path for each object.
func writeDiffs(w io.Writer, applications []validation.Application) error {
	out := bufio.NewWriter(w)
	for _, a := range applications {
		for _, diff := range a.Diffs {
			name := a.Destination + "/" + a.Name + "/" + strings.Replace(diff.Object.String(), " ", "/", 1)
			before, after := "a/"+name, "b/"+name
			switch diff.Action {
			case validation.ActionCreate:
				before = "/dev/null"
			case validation.ActionDelete:
				after = "/dev/null"
			case validation.ActionOrphan:
				after = "/dev/null\t(not pruned: it stays in the cluster)"
			}
			text := "--- " + before + "\n+++ " + after + "\n" + cmp.Or(diff.Text, "The object is too large to show.\n")
			for line := range strings.Lines(text) {
				_, _ = fmt.Fprintln(out, report.Printable(strings.TrimSuffix(line, "\n"))) // Flush reports it.
			}
		}
	}
	return out.Flush()
}

func reportComparison(w io.Writer, change *repository.Change) (failed error) {
	for _, gap := range change.NotChecked {
		printNotChecked(w, []string{gap.Reason})
	}
	for _, f := range change.Findings {
		if f.Rule != finding.SourceFailed.ID {
			continue
		}
		printError(w, &manifest.Error{File: f.File, Line: f.Line, Cause: f.Message, Fix: cmp.Or(f.Fix, "correct the source")})
		if f.IsError() {
			failed = errDenied
		}
	}
	base := change.Base
	_, _ = fmt.Fprintln(w, report.Printable(fmt.Sprintf("Compared with %s (%s), %s.", base.Revision, cmp.Or(git.Short(base.Commit), "no commit"), base.Reason)))
	return failed
}
