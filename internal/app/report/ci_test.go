package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/owenrumney/go-sarif/v3/pkg/report/v210/sarif"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// validSARIF checks the log against the 2.1.0 schema. The library validates
// what it has decoded, so unknown properties are refused first.
func validSARIF(t *testing.T, log string) *sarif.Run {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(log))
	decoder.DisallowUnknownFields()
	require.NoError(t, decoder.Decode(&sarif.Report{}))
	parsed, err := sarif.FromBytes([]byte(log))
	require.NoError(t, err)
	require.Len(t, parsed.Runs, 1)
	require.NoError(t, parsed.Validate())
	return parsed.Runs[0]
}

func TestSARIF(t *testing.T) {
	assert.Empty(t, validSARIF(t, draw(t, SARIF, &validation.Verdict{Allowed: true}, Options{})).Results)

	rules := []validation.Rule{{ID: "service-missing", Severity: validation.SeverityError, Title: "Services must exist", Why: "Traffic needs them."}}
	run := validSARIF(t, draw(t, SARIF, deniedVerdict(), Options{Rules: rules, Version: "v1.2.3"}))
	assert.Equal(t, "v1.2.3", *run.Tool.Driver.Version)
	assert.Equal(t, "Services must exist", *run.Tool.Driver.Rules[0].ShortDescription.Text)
	assert.Len(t, run.Invocations[0].ToolExecutionNotifications, 1)
	var results []string
	for _, result := range run.Results {
		at := result.Locations[0].PhysicalLocation
		results = append(results, fmt.Sprintf("%s %s %s:%d", result.Level, *run.Tool.Driver.Rules[result.RuleIndex].ID, *at.ArtifactLocation.URI, *at.Region.StartLine))
	}
	assert.Equal(t, []string{"error service-missing apps/search.yaml:31", "warning quota-exceeded shop/Rollout/cart:1"}, results)
}

func TestSARIFHasWhatGitHubRequires(t *testing.T) {
	verdict := deniedVerdict()
	run := validSARIF(t, draw(t, SARIF, verdict, Options{}))
	for i, result := range run.Results {
		assert.Equal(t, fingerprints(verdict.Findings)[i], result.PartialFingerprints["primaryLocationLineHash"])
		region, rule := result.Locations[0].PhysicalLocation.Region, run.Tool.Driver.Rules[result.RuleIndex]
		assert.Equal(t, *region.StartLine, *region.EndLine)
		assert.Greater(t, *region.EndColumn, *region.StartColumn)
		assert.NotEmpty(t, *rule.FullDescription.Text)
		assert.NotEmpty(t, *rule.Help.Text)
	}
}

func TestARangeOfSeveralLinesKeepsItsEnd(t *testing.T) {
	f := missingService("cart")
	f.EndLine, f.EndColumn = 33, 5
	region := sarifPlace(&f).Region
	assert.Equal(t, []int{31, 7, 33, 5}, []int{*region.StartLine, *region.StartColumn, *region.EndLine, *region.EndColumn})
	assert.Equal(t, []string{"file=apps/cart.yaml", "line=31", "endLine=33", "title=service-missing"}, annotationProperties(&f))
}

func TestSARIFKeepsErrorsWithinGitHubsLimit(t *testing.T) {
	findings := slices.Repeat([]validation.Finding{{Rule: "risk", Severity: validation.SeverityWarning}}, sarifResultLimit)
	log := draw(t, SARIF, &validation.Verdict{Findings: append(findings, missingService("cart"))}, Options{})
	assert.Equal(t, sarifResultLimit, strings.Count(log, `"ruleId"`))
	assert.True(t, strings.Contains(log, `"ruleId": "service-missing"`))
	assert.True(t, strings.Contains(log, "Left out to fit GitHub's limit: 1 finding."))
}

func TestSARIFPlacesAreURIs(t *testing.T) {
	for file, want := range map[string]string{
		"my apps/50%#1.yaml": "my%20apps/50%25%231.yaml",
		`apps\cart.yaml`:     "apps/cart.yaml",
		"a:b.yaml":           "./a:b.yaml",
		"/srv/cart.yaml":     "file:///srv/cart.yaml",
		`C:\git\cart.yaml`:   "file:///C:/git/cart.yaml",
		"<stdin>":            "shop/Rollout/cart",
	} {
		f := missingService("cart")
		f.File = file
		assert.Equal(t, want, *sarifPlace(&f).ArtifactLocation.URI)
	}
}

func TestFingerprintsAreStableAndDistinct(t *testing.T) {
	cart, moved := missingService("cart"), missingService("cart")
	moved.Line, moved.Message, moved.File = 90, "reworded", "apps/cart.yaml"
	before := fingerprints([]validation.Finding{cart})
	after := fingerprints([]validation.Finding{missingService("search"), moved, cart})
	assert.Equal(t, before[0], after[1])
	assert.NotEqual(t, after[0], after[1])
	assert.NotEqual(t, after[1], after[2])
	// A new value would reopen every alert that users have dismissed.
	assert.Equal(t, "c3f01656e65bd17d0e25d72e9e9302c5", before[0])
}

func TestGitLab(t *testing.T) {
	assert.Equal(t, "[]\n", draw(t, GitLab, &validation.Verdict{Allowed: true}, Options{}))

	verdict := brokenFleetVerdict(1)
	verdict.Findings[0].Message = "no Service"
	verdict.Findings[0].Related = nil
	assert.JSONEq(t, `[{
		"description": "no Service | in: Rollout shop/app-000, spec.strategy.canary.stableService | fix: add the Service to this change, or correct the name",
		"check_name": "service-missing", "severity": "blocker", "fingerprint": "`+fingerprints(verdict.Findings)[0]+`",
		"location": {"path": "apps/app-000.yaml", "lines": {"begin": 31}}}]`, draw(t, GitLab, verdict, Options{}))
}

func TestGitHub(t *testing.T) {
	verdict := deniedVerdict()
	verdict.Findings[0].File, verdict.Findings[0].Message = "a,b:c.yaml", "100%0A of search-stable"
	assert.Equal(t, `::notice title=preroll%3A not checked::VirtualServices may not be listed (for Rollout shop/cart)
::error file=a%2Cb%3Ac.yaml,line=31,col=7,endColumn=35,title=service-missing::100%250A of search-stable%0Ain: Rollout shop/search, spec.strategy.canary.stableService%0Afix: add the Service to this change, or correct the name
::warning title=quota-exceeded::the peak of 20 pods needs 10 CPU, and the quota has 8%0Ain: Rollout shop/cart, spec.replicas%0Asee: ResourceQuota shop/team, spec.hard%0Anote: it failed in the same way before this change
Denied: 1 error, 1 warning, 1 thing not checked. 1 Rollout would update.
`, draw(t, GitHub, verdict, Options{}))

	many := draw(t, GitHub, brokenFleetVerdict(25), Options{})
	assert.Equal(t, annotationLimit, strings.Count(many, "::error "))
	assert.Equal(t, 25-annotationLimit, strings.Count(many, "\nerror[service-missing]: "), "the rest stay in the log")
}

func TestJUnit(t *testing.T) {
	parse := func(verdict *validation.Verdict, options Options) junitReport {
		var report junitReport
		require.NoError(t, xml.Unmarshal([]byte(draw(t, JUnit, verdict, options)), &report))
		require.Len(t, report.Suite.Cases, report.Tests)
		return report
	}
	report := parse(deniedVerdict(), Options{})
	assert.Equal(t, junitCounts{Name: "preroll", Tests: 4, Failures: 1, Skipped: 1}, report.junitCounts)
	assert.Contains(t, report.Suite.Cases[0].Failure.Text, "apps/search.yaml:31:7")
	assert.Contains(t, report.Suite.Cases[2].Output, "set weight 50")

	assert.Equal(t, 2, parse(deniedVerdict(), Options{FailOnWarning: true}).Failures)
	assert.Equal(t, junitCounts{Name: "preroll", Tests: 1}, parse(&validation.Verdict{Allowed: true}, Options{}).junitCounts)

	twice := parse(&validation.Verdict{Findings: []validation.Finding{missingService("a"), missingService("a")}}, Options{})
	assert.NotEqual(t, twice.Suite.Cases[0].Name, twice.Suite.Cases[1].Name)
}

func TestMarkdownStaysUnderGitHubsLimit(t *testing.T) {
	verdict := fleetVerdict(2000, 2000)
	verdict.Allowed, verdict.Findings = false, brokenFleetVerdict(2000).Findings
	verdict.Findings[0].Message = strings.Repeat("<long> ", 50_000)
	for i := range verdict.Findings {
		verdict.NotChecked = append(verdict.NotChecked, validation.Gap{Reason: fmt.Sprintf("reason %d", i)})
		verdict.Input.SkippedFiles = append(verdict.Input.SkippedFiles, fmt.Sprintf("values_%d.yaml", i))
	}
	for _, verbose := range []bool{false, true} {
		comment := draw(t, Markdown, verdict, Options{Verbose: verbose})
		assert.Less(t, len(comment), 65_536)
		assert.True(t, strings.HasPrefix(comment, "## ❌ preroll: Denied\n"))
		assert.Contains(t, comment, "apps/app-000.yaml:31")
		assert.Contains(t, comment, "- reason 0\n")
		assert.Regexp(t, `Left out to fit GitHub's size limit: .*\d+ plans`, comment)
		assert.Equal(t, strings.Count(comment, "<details>"), strings.Count(comment, "</details>"))
	}
}
