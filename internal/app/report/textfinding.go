package report

import (
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/pkg/validation"
)

func severityStyle(severity validation.Severity) style {
	switch severity {
	case validation.SeverityError:
		return boldRed
	case validation.SeverityWarning:
		return boldYellow
	default:
		return boldCyan
	}
}

// label is such as "error[service-missing]".
func label(f *validation.Finding) span {
	return span{severityStyle(f.Severity), string(f.Severity) + "[" + f.Rule + "]"}
}

// findings draws the first of a group in full, and the others on a line each.
func (p *page) findings(group []*validation.Finding) {
	f := group[0]
	margin := max(len(strconv.Itoa(f.Line)), 2)
	p.flow(margin+3, label(f), span{bold, ": " + f.Message})
	if f.File != "" {
		at := place(f.Location)
		if f.Line > 0 && f.Column > 0 {
			at += ":" + strconv.Itoa(f.Column)
		}
		p.line(span{blue, spaces(margin) + "--> "}, span{plain, at})
	}
	p.source(margin, f)

	notes := remarks(f)
	repeats, left := capped(group[1:], listLimit, false)
	for _, repeat := range repeats {
		p.folded = p.folded || repeat.Location != f.Location
		notes = append(notes, remark{"also", repeatText(repeat, f)})
	}
	for _, r := range notes {
		name := span{bold, r.Label + ": "}
		if r.Label == "fix" {
			name.style = boldGreen
		}
		p.flow(margin+3+len(name.text), span{blue, spaces(margin) + " = "}, name, span{plain, r.Text})
	}
	p.more(margin+3, left, "finding")
}

// source quotes the line, with carets under the part at fault.
func (p *page) source(margin int, f *validation.Finding) {
	if !worthQuoting(f) {
		return
	}
	room := 160
	if p.Width > 0 {
		room = max(p.Width-margin-3, 20)
	}
	quote := excerptOf(f.Location, room)
	gutter := span{blue, spaces(margin) + " | "}
	p.line(gutter)
	p.line(span{blue, padLeft(strconv.Itoa(f.Line), margin) + " | "}, span{plain, quote.Before + quote.Marked + quote.After})
	p.line(gutter, span{plain, spaces(columns(quote.Before))},
		span{severityStyle(f.Severity), strings.Repeat("^", columns(quote.Marked))})
}
