package report

import (
	"bytes"
	"cmp"
	"encoding/xml"
	"fmt"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

type (
	junitReport struct {
		XMLName xml.Name `xml:"testsuites"`
		junitCounts
		Suite struct {
			junitCounts
			Cases  []junitCase `xml:"testcase"`
			Output string      `xml:"system-out,omitempty"`
		} `xml:"testsuite"`
	}
	junitCounts struct {
		Name     string `xml:"name,attr"`
		Tests    int    `xml:"tests,attr"`
		Failures int    `xml:"failures,attr"`
		Errors   int    `xml:"errors,attr"`
		Skipped  int    `xml:"skipped,attr"`
	}
	junitCase struct {
		Class   string       `xml:"classname,attr"`
		Name    string       `xml:"name,attr"`
		File    string       `xml:"file,attr,omitempty"`
		Failure *junitResult `xml:"failure"`
		Skipped *junitResult `xml:"skipped"`
		Output  string       `xml:"system-out,omitempty"`
	}
	junitResult struct {
		Message string `xml:"message,attr"`
		Type    string `xml:"type,attr,omitempty"`
		Text    string `xml:",chardata"`
	}
)

// drawJUnit makes a test of each finding, plan and deletion, and a skipped one of each
// thing that was not checked.
func drawJUnit(out *bytes.Buffer, verdict *validation.Verdict, options Options) error {
	var cases []junitCase
	concerns := verdict.Concerns()
	for _, f := range weakeningsFirst(verdict.Findings) {
		cases = append(cases, findingCase(&f, f.IsError() || options.FailOnWarning && concerns(f)))
	}
	o := outlookOf(verdict)
	for _, group := range singly(pointersTo(verdict.Plans)) {
		cases = append(cases, junitCase{Class: junitClass(group[0].Object), Name: inline(on("plan", group[0].Destination)), Output: plainText(func(p *page) {
			p.planHeading(group, o)
			p.planBody(group)
		})})
	}
	for _, d := range verdict.Deleted {
		cases = append(cases, junitCase{Class: junitClass(d.ObjectRef), Name: inline(on("deleted", d.Destination)), Output: inline(deletedText(d))})
	}
	gaps, _ := gapLines(verdict.NotChecked, options.Verbose)
	for _, gap := range gaps {
		cases = append(cases, junitCase{Class: "not checked", Name: inline(gap), Skipped: &junitResult{Message: "not checked"}})
	}
	if len(cases) == 0 {
		// Some CI systems take a report without tests for a failure.
		cases = []junitCase{{Class: "change", Name: "check", Output: outcomeOf(verdict, options).String()}}
	}
	return encodeJUnit(out, cases, inline(installationSummary(verdict, options.Verbose)))
}

func encodeJUnit(out *bytes.Buffer, cases []junitCase, output string) error {
	var report junitReport
	report.junitCounts = numberCases(cases)
	report.Suite.junitCounts, report.Suite.Cases = report.junitCounts, cases
	report.Suite.Output = output
	out.WriteString(xml.Header)
	encoder := xml.NewEncoder(out)
	encoder.Indent("", "  ")
	if err := encoder.Encode(report); err != nil {
		return fmt.Errorf("encoding XML: %w", err)
	}
	out.WriteByte('\n')
	return nil
}

func findingCase(f *validation.Finding, fails bool) junitCase {
	c := junitCase{Class: junitClass(f.Object), Name: inline(joinPresent(" at ", f.Rule, f.Field.String())), File: inline(repositoryPath(f.File))}
	text := plainText(func(p *page) { p.findings([]*validation.Finding{f}) })
	if fails {
		c.Failure = &junitResult{Message: inline(f.Message), Type: inline(f.Rule), Text: text}
	} else {
		c.Output = text
	}
	return c
}

func junitClass(ref plan.ObjectRef) string { return inline(cmp.Or(objectName(ref), "change")) }

// numberCases counts the cases, and numbers those that share a name, of which
// GitLab would show only one.
func numberCases(cases []junitCase) junitCounts {
	counts := junitCounts{Name: "preroll", Tests: len(cases)}
	seen := map[[2]string]int{}
	for i := range cases {
		c := &cases[i]
		key := [2]string{c.Class, c.Name}
		if seen[key]++; seen[key] > 1 {
			c.Name += fmt.Sprintf(" (%d)", seen[key])
		}
		if c.Failure != nil {
			counts.Failures++
		}
		if c.Skipped != nil {
			counts.Skipped++
		}
	}
	return counts
}
