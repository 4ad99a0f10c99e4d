package analysis_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
	"github.com/preroll-dev/preroll/pkg/validation"
)

func nested(before, core, after string, depth int) string {
	return strings.Repeat(before, depth) + core + strings.Repeat(after, depth)
}

func numbered(format string, n int) string {
	items := make([]string, n)
	for i := range items {
		items[i] = fmt.Sprintf(format, i)
	}
	return "[" + strings.Join(items, ", ") + "]"
}

var costlyConditions = []string{
	nested("(", "result", " ?: 1)", 40) + " < 1",
	nested("1 < (", "result", ") < 2", 40),
	nested("trim(", "'a'", ", 'b')", 40) + " == 'a'",
	"'a' matches '" + strings.Repeat("a{1000}", 30) + "'",
	strings.Repeat("(", 100_000),
}

func requireLimit(t *testing.T, change ruletest.Scenario, kind, mentions string) {
	t.Helper()
	var verdict *validation.Verdict
	testbudget.Require(t, 128<<20, func() { verdict = ruletest.Judge(t, change) })
	found := ruletest.Findings(verdict, "limit-exceeded")
	require.Len(t, found, 1, "%.500v", verdict.Findings)
	assert.Equal(t, kind, found[0].Object.Kind)
	assert.Contains(t, found[0].Message, mentions)
	assert.False(t, verdict.Allowed)
}

func TestAConditionPastALimitIsNotCompiled(t *testing.T) {
	for _, condition := range costlyConditions {
		spec := metric(fmt.Sprintf("successCondition: %q", condition))
		requireLimit(t, step(health, spec), "AnalysisTemplate", "limit")
		requireLimit(t, step(fmt.Sprintf("%s, args: [{name: c, value: %q}]", health, condition), "args: [{name: c}], "+metric("successCondition: '{{args.c}}'")), "Rollout", "filled in")

		stored := ruletest.Scenario{State: template("health", spec), Apply: rollout("steps: [{analysis: {" + health + "}}]")}
		assert.Equal(t, "limit-exceeded", ruletest.Objects(t, ruletest.Pipeline(t), stored.State)[0].Findings[0].Rule)
		assert.Contains(t, fmt.Sprint(ruletest.Judge(t, stored).NotChecked), "AnalysisTemplate shop/health")
	}
}

func TestTemplatesAndArgumentsPastALimit(t *testing.T) {
	query := "provider: {prometheus: {query: '" + strings.Repeat("{{args.a}}", 10_000) + "'}}"
	requireLimit(t, step(health, "args: [{name: a, value: "+strings.Repeat("x", 100_000)+"}], "+metric(query)), "Rollout", "MiB")
	requireLimit(t, step(health, "metrics: "+numbered("{name: m%d}", 251)), "AnalysisTemplate", "250")
	requireLimit(t, step(health, "dryRun: [{metricName: '(a{1000}){1}b{1000}'}], "+metric("")), "AnalysisTemplate", "regular expression")
	requireLimit(t, step(health+", dryRun: [{metricName: '(?i)[B-\U0001e942]'}]", metric("")), "Rollout", "regular expression")

	many := "metrics: " + numbered("{name: m%d, "+prometheus+"}", 250)
	requireLimit(t, use("steps: ["+strings.Repeat("{analysis: {"+health+"}}, ", 100)+"]", many, nil), "Rollout", "list entries")

	diamonds := func(depth int) ruletest.Scenario {
		others := []string{template(fmt.Sprint("t", depth), metric(""))}
		for i := range depth {
			others = append(others, template(fmt.Sprint("t", i), fmt.Sprintf("templates: [{templateName: t%d}, {templateName: t%[1]d}]", i+1)))
		}
		return step(health, "templates: [{templateName: t0}]", others...)
	}
	testbudget.Require(t, 32<<20, func() { assert.True(t, ruletest.Judge(t, diamonds(48)).Allowed) })
	requireLimit(t, diamonds(49), "Rollout", "50 templates")
}

func TestALargeAnalysisIsWithinTheLimits(t *testing.T) {
	spec := "args: " + numbered("{name: a%d, value: '0.95'}", 50) + ", dryRun: [{metricName: '^m1.*$'}], metrics: " +
		numbered("{name: m%d, successCondition: 'len(result) == 0 || all(result, {isNaN(#) || # >= {{args.a1}}})', "+prometheus+"}", 20)
	verdict := ruletest.Judge(t, use("steps: ["+strings.Repeat("{analysis: {"+health+"}}, ", 100)+"]", spec, nil))
	assert.Empty(t, verdict.Findings)
}

func TestNoMessageQuotesAnArgument(t *testing.T) {
	const marker = "S3kr1t"
	for _, fields := range []string{
		"interval: '{{args.a}}', count: 2", "successCondition: 'result[0] == {{args.a}}'", `successCondition: '"a" {{args.a}}'`,
		"provider: {web: {url: 'http://a', jsonPath: '{[{{args.a}}]}'}}",
		"provider: {web: {url: 'http://a', headers: [{key: Authorization, value: 'x{{" + marker + "}}'}]}}",
		"provider: {web: {url: 'http://a', headers: [{key: Authorization, 'value:" + marker + "'}]}}",
		"provider: {prometheus: {query: up, rangeQuery: {start: '{{args.a}}', end: now(), step: 1m}}}",
	} {
		verdict := ruletest.Judge(t, step(health+", args: [{name: a, value: "+marker+"}]", "args: [{name: a}], "+metric(fields)))
		require.NotEmpty(t, verdict.Findings, fields)
		for _, f := range verdict.Findings {
			assert.NotContains(t, f.Field.String()+f.Message+f.Fix, marker, fields)
		}
	}
}

// FuzzExpressions puts text into every field that is compiled or filled in.
func FuzzExpressions(f *testing.F) {
	for _, text := range append(costlyConditions[:4:4], "result[0] >= 0.95", "{$.a[0,1]}", "^up.*$", "{{args.a}}{{args.a}}") {
		f.Add(text, text)
	}
	p := ruletest.Pipeline(f)
	state := ruletest.State(f, p, ruletest.Scenario{})
	f.Fuzz(func(t *testing.T, text, argument string) {
		quoted := fmt.Sprintf("%+q", strings.ToValidUTF8(text, ""))
		change := step(fmt.Sprintf("%s, args: [{name: a, value: %+q}]", health, strings.ToValidUTF8(argument, "")), fmt.Sprintf(
			`args: [{name: a}], dryRun: [{metricName: %s}], metrics: [
  {name: up, successCondition: %[1]s, interval: %[1]s, provider: {web: {url: %[1]s, jsonPath: %[1]s}}},
  {name: down, failureCondition: %[1]s, provider: {prometheus: {query: %[1]s, rangeQuery: {start: %[1]s, step: 1m}}}}]`, quoted))
		testbudget.Require(t, 128<<20+1000*(len(text)+len(argument)), func() { ruletest.JudgeOn(t, p, state, change) })
	})
}
