package main

import (
	"fmt"
	"io"
	"log"
	"os"

	"github.com/spf13/cobra"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/app/repository"
	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/pipeline"
)

// repositoryFlags choose a repository, and the part of it to read.
type repositoryFlags struct {
	options repository.Options
	config  string
}

func (f *repositoryFlags) add(command *cobra.Command) {
	flags := command.Flags()
	flags.StringVar(&f.options.Dir, "repo", "", "a `DIR` in the git repository to read (default: the current one)")
	flags.StringArrayVar(&f.options.Applications, "app", nil, "only the application of this `NAME`")
	flags.StringArrayVar(&f.options.Destinations, "destination", nil, "only the cluster of this `NAME`")
	flags.BoolVar(&f.options.NoFetch, "no-fetch", false, "fetch no chart, remote base or other repository")
	cobra.CheckErr(command.MarkFlagDirname("repo"))
}

// addAlone is add for a command that has no flags of its own for these.
func (f *repositoryFlags) addAlone(command *cobra.Command) {
	command.Flags().SortFlags = false
	f.add(command)
	command.Flags().BoolVar(&f.options.Tracked, "tracked", false, "leave out the files that were never added to git")
	command.Flags().StringVar(&f.config, "config", "", "a configuration `FILE` to take in place of "+config.ProjectFile)
}

// read opens the repository for work that prints nothing, and shows its progress.
func (f *repositoryFlags) read(command *cobra.Command, work func(*repository.Repository) error) error {
	progress := report.StartProgress(command.ErrOrStderr())
	defer progress.Stop()
	options := f.options
	options.Step = progress.Step
	rules, err := engine.New(nil)
	if err == nil && f.config != "" {
		options.Config, err = config.Read(f.config, rules.Rules())
	}
	if err != nil {
		return err
	}
	opened, err := openRepository(command, rules, options)
	if err != nil {
		return err
	}
	defer opened.Close()
	return work(opened)
}

func openRepository(command *cobra.Command, rules *pipeline.Pipeline, options repository.Options) (*repository.Repository, error) {
	// Helm's warnings go to the standard logger, and quote values.
	log.SetOutput(io.Discard)
	options.Program = programID()
	return repository.Open(command.Context(), rules, options)
}

// programID is the same wherever a release is installed, so that a cache can move
// between the jobs of a CI system. Any other build is known by its file.
func programID() string {
	if path, err := os.Executable(); err == nil && version == "" {
		if info, err := os.Stat(path); err == nil {
			return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
		}
	}
	return currentVersion()
}

// printNotChecked goes to standard error, beside output that a program may read.
func printNotChecked(w io.Writer, reasons []string) {
	for _, reason := range reasons {
		_, _ = fmt.Fprintln(w, "not rendered: "+report.Printable(reason)) // There is nowhere else to complain.
	}
}
