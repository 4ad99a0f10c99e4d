package policy_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

// budget is what loading a rule and judging one update by it may allocate.
const budget = 400 << 20

func doubled(seed, step string, doublings int) string {
	return "[" + seed + "]" + strings.Repeat(".map(x, "+step+")", doublings)
}

func typeBombs() []string {
	return []string{
		doubled("1", "{x: x}", 19) + ".size() > 0",
		doubled("1", "cel.bind(m, {}, m[x] == x ? m : m)", 19) + ".size() > 0",
		doubled("1", "cel.bind(m, [][0], m[x] == x ? m : m)", 19) + ".size() > 0",
		doubled("1", "cel.bind(m, optional.none().value(), m[?x] == optional.of(x) ? m : m)", 13) + ".size() > 0",
		doubled(`{"a": 1}`, "x.transformMapEntry(k, v, {x: x})", 13) + ".size() > 0",
	}
}

func valueBombs() []string {
	lists, text := doubled("1", "[x, x, x, x, x, x, x, x, x, x]", 9), `lists.range(5000).map(n, "aaaaaaaaaaaaaaaaaaaa").join()`
	return []string{
		lists + " == " + lists,
		"cel.bind(l, " + lists + ", l[0] in l)",
		"dyn(" + lists + ").flatten(30).size() > 0",
		"cel.bind(l, " + lists + ", (l + l).distinct().size() > 0)",
		`"%s".format([` + lists + `]) != ""`,
		"2 in " + doubled("[1]", "x + x", 30) + "[0]",
		doubled(`dyn("a")`, "dyn(x) + dyn(x)", 30) + `[0] != ""`,
		"cel.bind(s, " + text + `, s.replace("a", s) != "")`,
		"cel.bind(s, " + text + `, lists.range(2000).map(n, "").join(s) != "")`,
		text + `.matches("(a?){300}b")`,
		"cel.bind(s, " + text + `, (s + s).indexOf(s + "b") < 0)`,
	}
}

func TestATypeCannotBeMadeToDouble(t *testing.T) {
	for _, expression := range typeBombs() {
		testbudget.Require(t, budget, func() {
			_, err := load(t, document(expression, ""))
			assert.NoError(t, err, expression)
		})
	}
}

func TestOneCallCannotOutrunTheCostLimit(t *testing.T) {
	for _, expression := range valueBombs() {
		testbudget.Require(t, budget, func() {
			verdict := judge(t, document(expression, ""), change{Apply: rollout{}.YAML()})
			require.False(t, verdict.Allowed, expression)
			assert.Contains(t, verdict.Findings[0].Message, "cost limit", expression)
		})
	}
}

func TestTooManyOperationsAreRefusedBeforeTheTypeCheck(t *testing.T) {
	terms := func(n int) string { return document("true"+strings.Repeat(" && [] == []", n), "") }
	_, err := load(t, terms(125))
	require.NoError(t, err)
	_, err = load(t, terms(126))
	assert.ErrorContains(t, err, "it has 504 operations, and the limit is 500")
}

func TestDeepTypesAndLargePatternsAreRefusedBeforeTheTypeCheck(t *testing.T) {
	for expression, want := range map[string]string{
		strings.Repeat("[", 200) + strings.Repeat("]", 200) + " == []":      "199 lists and maps",
		doubled("1", "[x]", 90) + " == []":                                  "180 lists and maps",
		`"a".matches(r"` + strings.Repeat(`\pL{1000}`, 700) + `")`:          "limit of 2000 terms",
		`"a".matches(r"(?i)` + strings.Repeat(`[b-\x{10ffff}]`, 500) + `")`: "limit of 2000 terms",
	} {
		testbudget.Require(t, budget/10, func() {
			_, err := load(t, document(expression, ""))
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestPricedCallsGiveCELsResults(t *testing.T) {
	for _, expression := range []string{
		`[1, [2]] == [1, [2]] && [1] != [2]`,
		`object.spec.strategy == oldObject.spec.strategy && object.spec.template != oldObject.spec.template`,
		`2 in [1, 2] && !(3 in [1, 2]) && plan.trigger in {"update": 1} && {plan.trigger: 1}[plan.trigger] == 1`,
		`"a" + "b" == "ab" && [1] + [2] == [1, 2] && object.spec.replicas + 1 == 5`,
		`[[1], [2]].flatten() == [1, 2] && [1, 1].distinct() == [1] && math.greatest([1, 2]) == 2 && math.least(1, 2) == 1`,
		`["a", "b"].join("-") == "a-b" && "%d".format([1]) == "1" && "aba".replace("a", "c", 1) == "cba"`,
		`"aba".indexOf("a", 1) == 2 && "aba".lastIndexOf("b") == 1 && "web".matches("^w.{1,60}$") && matches("a", "a")`,
		`plan.steps.all(i, step, plan.steps[i].peakPods == step.peakPods)`,
	} {
		assert.Empty(t, judge(t, document(expression, ""), update(rollout{})).Findings, expression)
		assert.False(t, judge(t, document("!("+expression+")", ""), update(rollout{})).Allowed, expression)
	}
	_, err := load(t, document(`"a".matches("(")`, ""))
	assert.ErrorContains(t, err, "invalid matches argument")
	_, err = load(t, document(`plan.steps.all(i, s, plan.steps[i].peekPods > 0)`, ""))
	assert.ErrorContains(t, err, "undefined field 'peekPods'")
}

func FuzzExpression(f *testing.F) {
	for _, expression := range append(typeBombs()[:2], valueBombs()[0], "plan.steps.all(s, s.peakPods < 5)") {
		f.Add(expression)
	}
	p := ruletest.Pipeline(f)
	f.Fuzz(func(t *testing.T, expression string) {
		testbudget.Require(t, budget, func() {
			if policies, err := load(t, document(expression, "")); err == nil {
				judgeBy(t, p, policies, change{Apply: rollout{}.YAML()})
			}
		})
	})
}
