package main

import (
	"bufio"
	"fmt"
	"io"

	"github.com/spf13/cobra"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/app/repository"
)

func newRenderCommand() *cobra.Command {
	var f repositoryFlags
	command := &cobra.Command{
		Use:   "render",
		Short: "Print what the repository's applications would apply",
		Long: `Print the objects that the applications of a git repository would apply, as the
sync tool renders them. The values of Secrets are not masked.

Exit codes: 0 rendered, 1 a source failed, 2 could not read the repository.`,
		Example: `  preroll render --app cart
  preroll render --destination production | kubeconform`,
		Args: cobra.NoArgs,
		RunE: interruptible(func(command *cobra.Command, _ []string) error {
			var applications []*discover.Rendered
			var notChecked []string
			err := f.read(command, func(opened *repository.Repository) (err error) {
				applications, notChecked, err = opened.Render(command.Context())
				return err
			})
			if err == nil {
				err = writeObjects(command.OutOrStdout(), applications)
			}
			if err != nil {
				return err
			}
			printNotChecked(command.ErrOrStderr(), notChecked)
			return reportSources(command.ErrOrStderr(), applications)
		}),
	}
	f.addAlone(command)
	return command
}

func writeObjects(w io.Writer, applications []*discover.Rendered) error {
	out := bufio.NewWriter(w)
	for _, a := range applications {
		if a.Generator {
			continue
		}
		heading := fmt.Sprintf("---\n# application %q, destination %q", a.Name, a.Destination)
		if a.Namespace != "" {
			heading += fmt.Sprintf(", namespace %q", a.Namespace)
		}
		for _, document := range a.Documents {
			text, err := yaml.JSONToYAML(document.JSON)
			if err != nil {
				return fmt.Errorf("writing %s %s of %s: %w", document.Kind, document.Name, a.Name, err)
			}
			_, _ = fmt.Fprintf(out, "%s\n%s", heading, text) // Flush reports it.
		}
	}
	return out.Flush()
}

func reportSources(w io.Writer, applications []*discover.Rendered) (failed error) {
	for _, a := range applications {
		if cause, unrenderable := a.Unrenderable(); unrenderable {
			printNotChecked(w, []string{a.Name + ": " + cause})
		} else if a.Err != nil {
			printError(w, fmt.Errorf("%s does not render: %w", a.Name, a.Err))
			failed = errDenied
		}
		for _, cause := range a.Missing {
			printNotChecked(w, []string{"a part of " + a.Name + ": " + cause})
		}
		for _, cause := range a.Assumed {
			printNotChecked(w, []string{"some values of " + a.Name + ": " + cause})
		}
	}
	return failed
}
