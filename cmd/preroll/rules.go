package main

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// This rewrites docs/rules.md, and the picture in the README.
//go:generate go test ../../test/generated -update

func newRulesCommand() *cobra.Command {
	var format string
	command := &cobra.Command{
		Use:   "rules [ID]",
		Short: "List the rules, or explain one",
		Example: `  preroll rules
  preroll rules service-missing`,
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeRuleID,
		RunE: func(command *cobra.Command, args []string) error {
			rules, err := builtInRules()
			if err != nil {
				return err
			}
			out := command.OutOrStdout()
			if len(args) == 0 {
				return report.WriteRules(out, report.Format(format), rules, report.Terminal(out))
			}
			rule, err := findRule(rules, args[0])
			if err != nil {
				return err
			}
			return report.WriteRule(out, report.Format(format), rule, report.Terminal(out))
		},
	}
	command.Flags().StringVarP(&format, "output", "o", string(report.Text), "the `FORMAT`: "+strings.Join(report.RuleFormats(), ", "))
	cobra.CheckErr(command.RegisterFlagCompletionFunc("output", cobra.FixedCompletions(report.RuleFormats(), cobra.ShellCompDirectiveNoFileComp)))
	return command
}

func builtInRules() ([]validation.Rule, error) {
	built, err := engine.New(nil)
	if err != nil {
		return nil, err
	}
	return built.Rules(), nil
}

func findRule(rules []validation.Rule, id string) (validation.Rule, error) {
	var ids, containing []string
	for _, rule := range rules {
		if rule.ID == id {
			return rule, nil
		}
		ids = append(ids, rule.ID)
		if id != "" && strings.Contains(rule.ID, strings.ToLower(id)) {
			containing = append(containing, rule.ID)
		}
	}
	hint := `"preroll rules" lists them`
	switch nearest := spelling.Nearest(id, ids); {
	case strings.Contains(id, "/"):
		hint = "an id of the form POLICY/RULE comes from one of your own Policy documents"
	case len(containing) > 0:
		hint = "did you mean " + strings.Join(containing[:min(len(containing), 8)], ", ") + "?"
	case nearest != "":
		hint = "did you mean " + nearest + "?"
	}
	return validation.Rule{}, fmt.Errorf("there is no built-in rule %q: %s", id, hint)
}

func completeRuleID(_ *cobra.Command, args []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
	rules, err := builtInRules()
	if err != nil {
		return nil, cobra.ShellCompDirectiveError
	}
	var completions []cobra.Completion
	for _, rule := range rules {
		if len(args) == 0 && strings.HasPrefix(rule.ID, prefix) {
			completions = append(completions, cobra.CompletionWithDesc(rule.ID, rule.Title))
		}
	}
	return completions, cobra.ShellCompDirectiveNoFileComp
}
