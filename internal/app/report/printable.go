package report

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// command finds what a CI system obeys anywhere in a line of output: ##[ on GitHub,
// ##vso[ on Azure Pipelines, ##teamcity[ and their like, and GitLab's sections.
var command = regexp.MustCompile(`##[A-Za-z]*\[|section_(start|end):`)

// Printable makes text that quotes a user's input safe to print on a terminal
// or into a CI log. Line breaks stay; anything else that a terminal or a CI
// runner would act on is spelled out.
func Printable(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = logSafe(inline(line))
	}
	return strings.Join(lines, "\n")
}

// inline returns text as one line of visible characters. Every format but JSON
// passes users' text through it before applying its own escaping.
func inline(text string) string {
	var b strings.Builder
	b.Grow(len(text))
	for _, r := range text {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			b.WriteByte(' ')
		case !hidden(r):
			b.WriteRune(r)
		case r < utf8.RuneSelf:
			fmt.Fprintf(&b, `\x%02x`, r)
		default:
			b.WriteString(unicodeEscape(r))
		}
	}
	return breakCommands(b.String(), backslashed)
}

// LogWriter keeps users' text in a log inert. It takes whole lines of slog's text
// or JSON, whose strings keep their values.
func LogWriter(w io.Writer) io.Writer { return logWriter{w} }

type logWriter struct{ out io.Writer }

func (w logWriter) Write(line []byte) (int, error) {
	if _, err := io.WriteString(w.out, escapeJSON(string(line))); err != nil {
		return 0, err
	}
	return len(line), nil
}

// escapeJSON escapes what JSON allows but a terminal or a CI runner would act
// on. Such text can only stand inside a string, so the value is unchanged.
func escapeJSON(encoded string) string {
	var b strings.Builder
	encoded, done := breakCommands(strings.ToValidUTF8(encoded, "\uFFFD"), unicodeEscape), 0
	for at, r := range encoded {
		if r != '\n' && (r < ' ' || r > '~') && hidden(r) { // Most characters are spared the call.
			b.WriteString(encoded[done:at] + unicodeEscape(r))
			done = at + utf8.RuneLen(r)
		}
	}
	return b.String() + encoded[done:] // A large report with nothing to escape is not copied.
}

func backslashed(r rune) string { return `\` + string(r) }

func unicodeEscape(r rune) string {
	if high, low := utf16.EncodeRune(r); high != unicode.ReplacementChar {
		return fmt.Sprintf(`\u%04x\u%04x`, high, low)
	}
	return fmt.Sprintf(`\u%04x`, r)
}

// hidden reports whether r controls the display instead of showing on it:
// escapes, line separators, and the marks that reverse the reading direction.
// GitHub's runner compares text by culture, and so finds a command through
// characters of no width. U+FFFE and U+FFFF are not allowed in XML.
func hidden(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' || r == 0x7f
	}
	return r == 0xfffe || r == 0xffff || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// breakCommands respells the last character of each command.
func breakCommands(text string, respell func(rune) string) string {
	if !strings.Contains(text, "##") && !strings.Contains(text, "section_") {
		return text
	}
	return command.ReplaceAllStringFunc(text, func(found string) string {
		last := len(found) - 1
		return found[:last] + respell(rune(found[last]))
	})
}

// logSafe keeps a finished line from reading as a GitHub workflow command,
// which is any line whose first visible characters are two colons.
func logSafe(line string) string { return breakStart(line, "::") }

// breakStart puts a backslash before a line's first visible characters, if they are start.
func breakStart(line, start string) string {
	rest := strings.TrimLeftFunc(line, unicode.IsSpace)
	if !strings.HasPrefix(rest, start) {
		return line
	}
	return line[:len(line)-len(rest)] + `\` + rest
}

// shorten cuts text to at most limit characters, marking the cut.
func shorten(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}
