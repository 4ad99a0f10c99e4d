package report

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"log/slog"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	goldmarkhtml "github.com/yuin/goldmark/renderer/html"
	"golang.org/x/net/html"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// awkwardTexts would each mean something to a terminal, a CI runner or a
// renderer. Each holds the word "marker", to find it by.
func awkwardTexts() []string {
	return []string{
		"\x1b[2Jmarker\x1b]0;title\a", "\u009b31mmarker\u202e\u2028\x00\b\x7f\uffff", "marker\r\n::warning::x\n",
		"::warning::marker", " \u00a0::notice::marker " + strings.Repeat("::debug::x ", 7), "marker ##[warning]x ##vso[task.debug]x", "[warning]marker##",
		"<script>marker</script><img src=x>", `"><b id="marker">' &amp;`, "</summary></details></code>marker<!--", "]]>marker<x/>",
		"[marker](https://example.com) ![x](y) <https://example.com> www.example.com a@example.com",
		"@marker #1 :smile: $x$ (@team)", "`marker` `` ``` *a* _b_ ~~c~~ \\", "```\nmarker\n```", "~~~ marker",
		"##teamcity[buildStatus text='marker'] section_start:1:x\r\x1b[0K", "\u200b::error::marker #\u00ad#[error] \U000e0001", "/merge marker",
		"marker GH-1 gh-2 (JIRA-3) a5c3785 a5c3785...b5c3785 %4 ^alert#5 !6 &7 ~8 {+ x +} o/r#9 :+1:",
		"# marker", "- marker", "1. marker", "> marker", "--- marker", "    marker | a | b", "[x] marker",
	}
}

// withText puts text in every free-form string of a verdict, by reflection so
// that a new field is covered too.
func withText(verdict *validation.Verdict, text string) *validation.Verdict {
	var fill func(reflect.Value)
	fill = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.String:
			// Named string types are enumerations, not users' text.
			if v.Type() == reflect.TypeFor[string]() {
				v.SetString(text)
			}
		case reflect.Pointer:
			fill(v.Elem())
		case reflect.Struct:
			for i := range v.NumField() {
				if v.Type().Field(i).Tag.Get("json") != "-" { // no report shows the others
					fill(v.Field(i))
				}
			}
		case reflect.Slice:
			if v.Len() == 0 {
				v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			}
			for i := range v.Len() {
				fill(v.Index(i))
			}
		}
	}
	fill(reflect.ValueOf(verdict))
	verdict.Applications[0].Changed = true                                      // or no report would list it
	verdict.Applications[0].Diffs[0].Text = strings.ReplaceAll(text, "\n", " ") // its lines are meant to be lines
	return verdict
}

// eachAwkwardVerdict covers the full layout and the folded one. plain is the
// same verdict with harmless text.
func eachAwkwardVerdict(check func(text string, awkward, plain *validation.Verdict)) {
	large := func() *validation.Verdict {
		verdict := fleetVerdict(8, 7)
		verdict.Findings = brokenFleetVerdict(12).Findings
		return verdict
	}
	for _, text := range awkwardTexts() {
		for _, build := range []func() *validation.Verdict{deniedVerdict, large} {
			check(text, withText(build(), text), withText(build(), "marker"))
		}
	}
}

func TestNoFormatLetsEscapesOrCommandsThrough(t *testing.T) {
	commands := func(out string) (n int) {
		for line := range strings.SplitSeq(out, "\n") {
			if strings.HasPrefix(strings.TrimSpace(line), "::") {
				n++
			}
		}
		return n
	}
	eachAwkwardVerdict(func(text string, awkward, plain *validation.Verdict) {
		for _, name := range Names() {
			all := []Options{{Version: text}}
			if Format(name) == Text {
				all = append(all, Options{Width: 60, Verbose: true}, Options{Color: true})
			}
			for _, options := range all {
				out := draw(t, Format(name), awkward, options)
				if options.Color {
					out = colours.ReplaceAllString(out, "")
				}
				require.Contains(t, out, "marker", name)
				require.True(t, utf8.ValidString(out), name)
				require.False(t, strings.ContainsAny(out, "\x1b\a\b\r\x00\x7f\u009b\u202e\u2028"), "%s lets a control character of %q through", name, text)
				require.NotRegexp(t, `##\w*\[|section_start:|\p{Cf}`, out, name)
				if Format(name) == Markdown {
					require.NotRegexp(t, `(?m)^\s*/merge`, out)
				}
				want := 0
				if Format(name) == GitHub {
					want = commands(draw(t, GitHub, plain, options))
				}
				require.Equal(t, want, commands(out), "%s with %q", name, text)
			}
		}
	})
}

func TestDataFormatsStayWellFormed(t *testing.T) {
	eachAwkwardVerdict(func(text string, awkward, _ *validation.Verdict) {
		var verdict validation.Verdict
		require.NoError(t, json.Unmarshal([]byte(draw(t, JSON, awkward, Options{})), &verdict))
		require.Equal(t, awkward, &verdict, "JSON is exact")

		var report junitReport
		require.NoError(t, xml.Unmarshal([]byte(draw(t, JUnit, awkward, Options{})), &report))
		require.Equal(t, inline(text), report.Suite.Cases[0].Failure.Message)
	})
	run := validSARIF(t, draw(t, SARIF, withText(deniedVerdict(), strings.Join(awkwardTexts(), "{0}")), Options{}))
	assert.NotContains(t, *run.Results[0].Message.Text, "](")
	assert.Contains(t, *run.Results[0].Message.Text, "{{0}}")
}

// outline returns a page's elements with their attributes' names, less those
// that ignore names, and the text outside them.
func outline(t *testing.T, page string, ignore ...string) (elements []string, text string) {
	t.Helper()
	root, err := html.Parse(strings.NewReader(page))
	require.NoError(t, err)
	for node := range root.Descendants() {
		switch {
		case node.Type == html.TextNode && !slices.Contains(ignore, node.Parent.Data):
			text += node.Data
		case node.Type != html.TextNode && !slices.Contains(ignore, node.Data):
			element := node.Parent.Data + ">" + node.Data
			for _, attribute := range node.Attr {
				element += " " + attribute.Key
			}
			elements = append(elements, element)
		}
	}
	return elements, text
}

func TestUsersTextAddsNoMarkupToMarkdown(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM), goldmark.WithRendererOptions(goldmarkhtml.WithUnsafe()))
	render := func(verdict *validation.Verdict) string {
		var page bytes.Buffer
		require.NoError(t, renderer.Convert([]byte(draw(t, Markdown, verdict, Options{})), &page))
		return page.String()
	}
	eachAwkwardVerdict(func(text string, awkward, plain *validation.Verdict) {
		want, _ := outline(t, render(plain), "code")
		got, prose := outline(t, render(awkward), "code")
		require.Equal(t, want, got, text)
		// GitHub acts on these anywhere outside code.
		require.NotRegexp(t, `[@#$%^!&~]|:smile:|example\.com|(?i)gh-|jira|a5c3785|\{\+`, prose, text)

		_, shown := outline(t, render(awkward))
		require.Contains(t, shown, strings.Join(strings.Fields(inline(text)), " "), "the text itself is kept")
	})
}

func TestUsersTextAddsNoMarkupToHTML(t *testing.T) {
	eachAwkwardVerdict(func(text string, awkward, plain *validation.Verdict) {
		want, _ := outline(t, draw(t, HTML, plain, Options{}))
		got, shown := outline(t, draw(t, HTML, awkward, Options{}))
		require.Equal(t, want, got, text)
		require.Contains(t, shown, inline(text))
	})
}

func TestPrintableKeepsLines(t *testing.T) {
	assert.Equal(t, "a\\x1b[0m\n  \\::error::b\nc ##\\[group] é\uFFFD", Printable("a\x1b[0m\n  ::error::b\nc\t##[group] é\xff"))
}

func TestLogsStayInertAndExact(t *testing.T) {
	for _, text := range awkwardTexts() {
		var out bytes.Buffer
		slog.New(slog.NewJSONHandler(LogWriter(&out), nil)).Info(text)
		var record struct{ Msg string }
		require.NoError(t, json.Unmarshal(out.Bytes(), &record))
		assert.Equal(t, text, record.Msg)

		slog.New(slog.NewTextHandler(LogWriter(&out), nil)).Info(text)
		assert.NotRegexp(t, `##\w*\[|section_start:|[\x1b\x{9b}\p{Cf}]|(?m)^\s*::`, out.String())
	}
}
