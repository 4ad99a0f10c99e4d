package helm

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// maxCauseBytes leaves room for the paragraphs that some charts fail with.
const maxCauseBytes = 600

// The engine gives its errors as text only. These take one apart.
var (
	errorPlace   = regexp.MustCompile(`(?m)(?:^|template: |error at \()([^:\n()]+):(\d+)`)
	errorAction  = regexp.MustCompile(`(?s)executing "[^"]*" at <(.*?)>:\s+`)
	chartRefusal = regexp.MustCompile(`(?s)^execution error at \(.*?\): (.*)`)
	noFunction   = regexp.MustCompile(`function "(\w+)" not defined\s*$`)
	noTemplate   = regexp.MustCompile(`no template ("[^"]*") associated`)
	nilPointer   = regexp.MustCompile(`^nil pointer evaluating .*\.(\w+)$`)
	typesOnly    = regexp.MustCompile(`^(wrong type for value|invalid value|wrong number of args|can't evaluate field|can't give argument|error calling \w+: (incompatible types|invalid type|index of|len of))`)
	fieldChain   = regexp.MustCompile(`^[$.][\w.]*$`)
	quotedText   = regexp.MustCompile("\"(?:[^\"\\\\]|\\\\.)*\"|'[^' ]*'|`[^`]*`|(?s:map\\[.*|\\{.*)")
)

// explain finds the line and the cause in an error of the engine. Of the
// templates on the way there, it names the innermost that the author can edit.
func (p *run) explain(err error, b *budget) error {
	text := err.Error()
	at, line := p.templates[b.file], 0
	for _, found := range errorPlace.FindAllStringSubmatch(text, -1) {
		from, known := p.templates[found[1]]
		if !known || line > 0 && at.chart.editable && !from.chart.editable {
			continue
		}
		if printed, err := from.metered(); err == nil {
			n, _ := strconv.Atoi(found[2]) // They are digits.
			at, line = from, printed.sourceLine(n)
		}
	}
	fault := cmp.Or(b.refusal, p.cause(text))
	if at.template == nil {
		fault.File = "Chart.yaml"
		return p.inChart(p.chart, fault)
	}
	fault.File, fault.Line = at.name, line
	return p.inChart(at.chart, fault)
}

func (p *run) cause(text string) *manifest.Error {
	if found := chartRefusal.FindStringSubmatch(text); found != nil {
		return &manifest.Error{Cause: "the chart refuses its values: " + p.withoutValues(found[1]), Fix: "set the values as the chart asks"}
	}
	if found := noFunction.FindStringSubmatch(text); found != nil {
		return undefinedFunction("", found[1])
	}
	if found := noTemplate.FindStringSubmatch(text); found != nil {
		return &manifest.Error{Cause: "no template is named " + p.withoutValues(found[1]), Fix: "correct the name, or define it or add the chart that does"}
	}
	action, cause := "", text
	if all := errorAction.FindAllStringSubmatchIndex(text, -1); all != nil {
		last := all[len(all)-1]
		action, cause = text[last[2]:last[3]], strings.TrimSpace(text[last[1]:])
	}
	if !fieldChain.MatchString(action) {
		action = ""
	}
	const fix = "correct the template, or the value that it reads"
	if found := nilPointer.FindStringSubmatch(cause); found != nil && action != "" {
		parent, _, _ := strings.Cut(action+".", "."+found[1]+".")
		return &manifest.Error{Cause: fmt.Sprintf("the template reads %s, but %s is not set", action, cmp.Or(parent, "the dot")), Fix: "set it in the values, or test for it with `if` or `with`"}
	}
	switch {
	case strings.HasPrefix(cause, "range can't iterate over"):
		cause = "range needs a list or a mapping"
	case strings.HasPrefix(cause, "error calling _tpl: "):
		cause = strings.TrimPrefix(cause, "error calling _tpl: ")
	case !typesOnly.MatchString(cause):
		cause = p.withoutValues(quotedText.ReplaceAllString(cause, redact.Mask))
	}
	if action != "" {
		cause = "at " + action + ": " + cause
	}
	return &manifest.Error{Cause: "the template fails: " + cause, Fix: fix}
}

// withoutValues makes one line of a message that may hold values. Any of them
// may be private, so it keeps only those that the chart itself spells out.
func (p *run) withoutValues(message string) string {
	const shortest = 4 // Anything shorter is no secret, and would be found inside other words.
	hidden := map[string]bool{}
	for _, layer := range p.layers() {
		walk(layer.values, nil, func(_ []string, value any) {
			text, isScalar := scalarText(value)
			if isScalar && len(text) >= shortest && strings.Contains(message, text) && (layer.private || !p.spellsOut(text)) {
				hidden[text] = true
			}
		})
	}
	longestFirst := slices.SortedFunc(maps.Keys(hidden), func(a, b string) int { return cmp.Or(len(b)-len(a), cmp.Compare(a, b)) })
	for _, text := range longestFirst {
		message = strings.ReplaceAll(message, text, redact.Mask)
	}
	message = strings.Join(strings.Fields(message), " ")
	if len(message) > maxCauseBytes {
		message = strings.ToValidUTF8(message[:maxCauseBytes], "") + "…"
	}
	return message
}

func (p *run) spellsOut(text string) bool {
	for _, t := range p.templates {
		if bytes.Contains(t.text, []byte(text)) {
			return true
		}
	}
	return false
}

var valuesMismatch = regexp.MustCompile(`type mismatch on ([\w-]+)`)

// explainValues is for Helm's refusal to lay the values over the chart's, which quotes one.
func (r *release) explainValues(err error) error {
	fault := &manifest.Error{File: "values.yaml", Cause: "the values do not fit the chart's dependencies", Fix: "give each dependency a mapping of values under its name"}
	if found := valuesMismatch.FindStringSubmatch(err.Error()); found != nil {
		fault.Cause = "the values of the dependency " + found[1] + " are no mapping"
		if at := (&run{release: r}).written(found[1:]); at.file != "" {
			fault.File, fault.Line = at.file, at.line
			return fault
		}
	}
	return r.inChart(r.chart, fault)
}

// inChart places a fault whose file is named from the top of a chart.
func (r *release) inChart(chart *Chart, fault *manifest.Error) *manifest.Error {
	return r.editable(chart.editable, asFault(chart.placed(fault)))
}

// editable moves a fault in a file that cannot be edited to the release's definition.
func (r *release) editable(editable bool, fault *manifest.Error) *manifest.Error {
	if editable || r.options.Definition.Origin == nil {
		return fault
	}
	where := fault.File
	if fault.Line > 0 {
		where += ":" + strconv.Itoa(fault.Line)
	}
	fault.Cause = "in " + where + ", " + fault.Cause
	return r.atDefinition(fault)
}

func (r *release) atDefinition(fault *manifest.Error) *manifest.Error {
	at := r.options.Definition.position()
	fault.File, fault.Line = cmp.Or(at.file, r.chart.path("Chart.yaml")), at.line
	return fault
}
