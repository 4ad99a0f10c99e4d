// Package pattern measures a regular expression before it is compiled.
package pattern

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"unicode"
)

// MaxTerms is the size of the largest pattern that preroll compiles. Go compiles a
// repetition by writing it out, and allows a count of 1000.
const MaxTerms = 2000

var classIgnoringCase = regexp.MustCompile(`(?s)\(\?[msU]*i.*\[`)

// Terms counts the parts of a regular expression with its repetitions written out,
// up to one more than MaxTerms. It takes time in proportion to the text.
func Terms(text string) int {
	// Ignoring case, the parser goes through a range one character at a time, and a
	// range can span all of Unicode.
	wide := strings.Contains(text, `\x{`) || strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
	if wide && classIgnoringCase.MatchString(text) {
		return MaxTerms + 1
	}
	parsed, err := syntax.Parse(text, syntax.Perl)
	if err != nil {
		return min(len(text), MaxTerms+1)
	}
	return writtenOut(parsed)
}

func writtenOut(re *syntax.Regexp) int {
	terms := 1 + len(re.Rune)
	if re.Op == syntax.OpCharClass {
		terms = 1 + len(re.Rune)/50 // its ranges are only copied
	}
	for _, sub := range re.Sub {
		terms += writtenOut(sub)
	}
	if re.Op == syntax.OpRepeat {
		terms *= max(re.Min, re.Max, 1)
	}
	return min(terms, MaxTerms+1)
}
