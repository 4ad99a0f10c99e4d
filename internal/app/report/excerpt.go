package report

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// excerpt is a source line, split around the part at fault.
type excerpt struct{ Before, Marked, After string }

// worthQuoting is false for a finding on a whole object, which stands at the
// object's first line although nothing there is at fault.
func worthQuoting(f *validation.Finding) bool {
	return f.Source != "" && f.Line > 0 && (f.Field != "" || !strings.Contains(f.Source, "apiVersion"))
}

// excerptOf keeps at most room characters of the line. The mark reaches to the
// line's end where the range does, or has no known end. Where the columns do not
// fit the line, since it was cut short or masked, all of it is marked.
func excerptOf(at validation.Location, room int) excerpt {
	line := []rune(at.Source)
	start, end := at.Column-1, len(line)
	switch {
	case start < 0 || start >= end || line[0] == '…':
		start = max(slices.IndexFunc(line, func(r rune) bool { return !unicode.IsSpace(r) }), 0)
	case at.EndLine == at.Line && at.EndColumn > at.Column:
		end = min(at.EndColumn-1, end)
	}
	if marked, cut := strings.CutSuffix(string(line[start:end]), manifest.BuiltNote); cut {
		end = start + utf8.RuneCountInString(marked)
	}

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
