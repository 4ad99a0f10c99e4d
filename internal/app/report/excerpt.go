package report

import (
	"slices"
	"strings"
	"unicode"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// excerpt is a source line, split around the part at fault.
type excerpt struct{ Before, Marked, After string }

// worthQuoting is false for a finding on a whole object, which stands at the
// object's first line although nothing there is at fault.
func worthQuoting(f *validation.Finding) bool {
	return f.Source != "" && f.Line > 0 && (f.Field != "" || !strings.Contains(f.Source, "apiVersion"))
}

// excerptOf keeps at most room characters of the line. A column beyond the
// line, which masking can cause, marks the whole of it.
func excerptOf(at validation.Location, room int) excerpt {
	line := []rune(at.Source)
	start := at.Column - 1
	if start < 0 || start >= len(line) {
		start = max(slices.IndexFunc(line, func(r rune) bool { return !unicode.IsSpace(r) }), 0)
	}
	end := valueEnd(line, start)

	from, to := 0, len(line)
	if len(line) > room {
		from = max(min(start-room/3, len(line)-room), 0)
		to = from + room
		if from > 0 {
			line[from] = '…'
		}
		if to < len(line) {
			line[to-1] = '…'
		}
		end = min(end, to)
	}
	return excerpt{string(line[from:start]), string(line[start:end]), string(line[end:to])}
}

// valueEnd finds where the YAML or JSON entry that begins at start ends: at a
// comment, at the end of the line, or with the flow collection's item.
func valueEnd(line []rune, start int) int {
	inFlow := slices.ContainsFunc(line[:start], func(r rune) bool { return r == '{' || r == '[' })
	var quote rune
	depth, end := 0, start
	for i := start; i < len(line); i++ {
		switch r := line[i]; {
		case quote != 0:
			if r == quote && (quote == '\'' || line[i-1] != '\\') {
				quote = 0
			}
		case r == '"' || r == '\'':
			quote = r
		case r == '{' || r == '[':
			depth++
		case (r == '}' || r == ']') && depth > 0:
			depth--
		case i > start && r == '#' && line[i-1] == ' ',
			i > start && depth == 0 && (r == '}' || r == ']' || r == ',') && (inFlow || i == len(line)-1):
			return end
		}
		if line[i] != ' ' {
			end = i + 1
		}
	}
	return end
}
