package report

import (
	"bytes"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// style is the parameters of an SGR escape. Only the 8 basic colours are used,
// so that the terminal's own theme keeps them readable.
type style string

const (
	plain      style = ""
	bold       style = "1"
	faint      style = "2"
	red        style = "31"
	green      style = "32"
	yellow     style = "33"
	blue       style = "34"
	magenta    style = "35"
	cyan       style = "36"
	boldRed    style = "1;31"
	boldGreen  style = "1;32"
	boldYellow style = "1;33"
	boldCyan   style = "1;36"
)

// span is text in one style. The page escapes it.
type span struct {
	style style
	text  string
}

// page lays out text for a terminal or a log.
type page struct {
	out *bytes.Buffer
	Options
	// folded records that something was left out, so that the end can say how to see it.
	folded bool
}

// line writes one line as it is.
func (p *page) line(spans ...span) {
	var bare, styled strings.Builder
	for _, s := range spans {
		text := inline(s.text)
		bare.WriteString(text)
		if p.Color && s.style != plain && strings.TrimSpace(text) != "" {
			text = "\x1b[" + string(s.style) + "m" + text + "\x1b[0m"
		}
		styled.WriteString(text)
	}
	// Two harmless spans can meet to form a command, so the whole line is checked.
	text := logSafe(breakCommands(bare.String(), backslashed))
	if text == bare.String() {
		text = styled.String()
	}
	p.out.WriteString(strings.TrimRight(text, " ") + "\n")
}

// flow writes spans, breaking between words at the page's width. Lines after
// the first are indented.
func (p *page) flow(indent int, spans ...span) {
	if p.Width <= 0 {
		p.line(spans...)
		return
	}
	// Prose is hard to follow on lines longer than this.
	limit := min(p.Width, 120)
	var current []span
	used := 0
	for _, s := range spans {
		current = append(current, span{style: s.style})
		for _, word := range strings.SplitAfter(inline(s.text), " ") {
			if size := columns(strings.TrimRight(word, " ")); size > 0 && used > indent && used+size > limit {
				last := &current[len(current)-1]
				last.text = strings.TrimRight(last.text, " ")
				p.line(current...)
				current, used = []span{{plain, spaces(indent)}, {style: s.style}}, indent
			}
			current[len(current)-1].text += word
			used += columns(word)
		}
	}
	p.line(current...)
}

// gap leaves one empty line between blocks.
func (p *page) gap() {
	if p.out.Len() > 0 && !bytes.HasSuffix(p.out.Bytes(), []byte("\n\n")) {
		p.out.WriteByte('\n')
	}
}

// more ends a list that was cut short.
func (p *page) more(indent, n int, noun string) {
	if n > 0 {
		p.folded = true
		p.line(span{faint, spaces(indent) + "… and " + count(n, "more "+noun)})
	}
}

// columns is the room that text takes on a terminal, once escaped.
func columns(text string) int {
	n := 0
	for _, r := range inline(text) {
		if r < utf8.RuneSelf {
			n++
		} else if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
			n += 2
		} else if !unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
			n++
		}
	}
	return n
}

func spaces(n int) string { return strings.Repeat(" ", max(n, 0)) }

func padRight(text string, size int) string { return text + spaces(size-columns(text)) }

func padLeft(text string, size int) string { return spaces(size-columns(text)) + text }

// plainText lets another format quote a part of the text report.
func plainText(draw func(*page)) string {
	var out bytes.Buffer
	draw(&page{out: &out})
	return out.String()
}
