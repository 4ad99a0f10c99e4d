package report

import (
	"bytes"
	"cmp"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/preroll-dev/preroll/pkg/validation"
)

const sarifSchema = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"

const (
	// GitHub refuses a run with more results, and a longer description of a rule.
	sarifResultLimit, sarifDescriptionLimit = 25_000, 1000
	// githubFingerprint is the only one that code scanning reads.
	githubFingerprint = "primaryLocationLineHash"
)

// The part of SARIF 2.1.0 that preroll writes.
type (
	sarifLog struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}
	sarifRun struct {
		Tool struct {
			Driver sarifDriver `json:"driver"`
		} `json:"tool"`
		Invocations []sarifInvocation `json:"invocations"`
		ColumnKind  string            `json:"columnKind"`
		Results     []sarifResult     `json:"results"`
	}
	sarifDriver struct {
		Name    string      `json:"name"`
		Version string      `json:"version,omitempty"`
		Rules   []sarifRule `json:"rules"`
	}
	sarifRule struct {
		ID               string             `json:"id"`
		ShortDescription sarifText          `json:"shortDescription"`
		FullDescription  sarifText          `json:"fullDescription"`
		Help             sarifText          `json:"help"`
		Configuration    sarifConfiguration `json:"defaultConfiguration"`
	}
	sarifConfiguration struct {
		Level string `json:"level"`
	}
	sarifInvocation struct {
		Successful    bool                `json:"executionSuccessful"`
		Notifications []sarifNotification `json:"toolExecutionNotifications,omitempty"`
	}
	sarifNotification struct {
		Level   string    `json:"level"`
		Message sarifText `json:"message"`
	}
	sarifResult struct {
		RuleID       string            `json:"ruleId"`
		RuleIndex    int               `json:"ruleIndex"`
		Level        string            `json:"level"`
		Message      sarifText         `json:"message"`
		Locations    []sarifLocation   `json:"locations"`
		Fingerprints map[string]string `json:"partialFingerprints"`
	}
	sarifLocation struct {
		Physical struct {
			Artifact struct {
				URI string `json:"uri"`
			} `json:"artifactLocation"`
			Region struct {
				StartLine   int `json:"startLine"`
				StartColumn int `json:"startColumn"`
				EndLine     int `json:"endLine"`
				EndColumn   int `json:"endColumn"`
			} `json:"region"`
		} `json:"physicalLocation"`
	}
	sarifText struct {
		Text string `json:"text"`
	}
)

func drawSARIF(out *bytes.Buffer, verdict *validation.Verdict, options Options) error {
	run := sarifRun{ColumnKind: "unicodeCodePoints", Results: []sarifResult{}}
	driver := sarifDriver{Name: "preroll", Version: options.Version, Rules: []sarifRule{}}
	invocation := sarifInvocation{Successful: true}
	findings := verdict.Findings
	if left := len(findings) - sarifResultLimit; left > 0 {
		findings = slices.SortedStableFunc(slices.Values(findings), func(a, b validation.Finding) int {
			return cmp.Compare(severityRank(a.Severity), severityRank(b.Severity))
		})[:sarifResultLimit]
		invocation.Notifications = []sarifNotification{{"warning", sarifText{"Left out to fit GitHub's limit: " + count(left, "finding") + ". The json report holds all."}}}
	}
	prints := fingerprints(findings)
	for i := range findings {
		f := &findings[i]
		id := inline(f.Rule)
		index := slices.IndexFunc(driver.Rules, func(rule sarifRule) bool { return rule.ID == id })
		if index < 0 {
			index = len(driver.Rules)
			driver.Rules = append(driver.Rules, describeRule(f, options.Rules))
		}
		run.Results = append(run.Results, sarifResult{
			RuleID: id, RuleIndex: index, Level: sarifLevel(f.Severity),
			Message:      sarifMessage(strings.Join(findingLines(f), "\n")),
			Locations:    []sarifLocation{sarifPlace(f)},
			Fingerprints: map[string]string{githubFingerprint: prints[i], "preroll/v1": prints[i]},
		})
	}
	gaps, _ := gapLines(verdict.NotChecked, options.Verbose)
	for _, gap := range gaps {
		invocation.Notifications = append(invocation.Notifications, sarifNotification{"note", sarifMessage("Not checked: " + inline(gap))})
	}
	run.Tool.Driver, run.Invocations = driver, []sarifInvocation{invocation}
	return encodeJSON(out, sarifLog{Schema: sarifSchema, Version: "2.1.0", Runs: []sarifRun{run}})
}

// describeRule falls back on the finding for a rule that is not built in.
func describeRule(f *validation.Finding, rules []validation.Rule) sarifRule {
	rule := validation.Rule{Severity: f.Severity, Title: f.Rule}
	if i := slices.IndexFunc(rules, func(rule validation.Rule) bool { return rule.ID == f.Rule }); i >= 0 {
		rule = rules[i]
	}
	// GitHub requires all three texts, and a policy's rule may have only a name.
	title := cmp.Or(rule.Title, f.Rule)
	why := sarifMessage(shorten(inline(cmp.Or(rule.Why, title)), sarifDescriptionLimit))
	return sarifRule{
		ID:               inline(f.Rule),
		ShortDescription: sarifMessage(shorten(inline(title), sarifDescriptionLimit)),
		FullDescription:  why,
		Help:             why,
		Configuration:    sarifConfiguration{sarifLevel(rule.Severity)},
	}
}

func sarifLevel(severity validation.Severity) string {
	return [...]string{"error", "warning", "note"}[severityRank(severity)]
}

// sarifMessage escapes the markup that even plain SARIF text has: braces are
// placeholders (section 3.11.5), and [text](target) is a link (3.11.6).
func sarifMessage(text string) sarifText {
	return sarifText{strings.NewReplacer("{", "{{", "}", "}}", "](", `]\(`).Replace(text)}
}

func sarifPlace(f *validation.Finding) sarifLocation {
	var location sarifLocation
	file, line := anchor(f)
	uri := url.URL{Path: file}
	if strings.HasPrefix(file, "/") || strings.Index(file, ":/") == 1 {
		uri = url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(file, "/")}
	}
	region := &location.Physical.Region
	location.Physical.Artifact.URI, region.StartLine, region.EndLine = uri.String(), line, line
	region.StartColumn, region.EndColumn = 1, 2
	if repositoryPath(f.File) != "" && f.Column > 0 {
		region.StartColumn = f.Column
		region.EndColumn = f.Column + max(utf8.RuneCountInString(excerptOf(f.Location, len(f.Source)).Marked), 1)
	}
	return location
}
