package report

import (
	"html"
	"regexp"
	"strings"
)

// markup finds a word that GitHub or GitLab could take for more than text.
var markup = regexp.MustCompile(strings.Join([]string{
	"[][\\\\`*_<>&|~@#$!:^]", // Markdown, mentions, issues, merge requests, labels, emoji, URLs
	`(?i:www\.)`,
	`^/`,                       // a quick action, or a bot's command
	`%[^\s)]|\{[+-]`,           // a milestone, an inline diff
	`(?i:\bgh-\d)|[A-Z]\w*-\d`, // an issue, or a ticket in another tracker
	`\b[0-9a-fA-F]{7,64}\b`,    // a commit
}, "|"))

// No one piece of a user's text may use up a comment's size limit.
const proseLimit = 2000

// prose makes text literal by setting each word that could be markup as code.
// Backslashes would not do: GitHub finds mentions, issue numbers, addresses and
// emoji after it has removed them.
func prose(text string) string {
	words := strings.Fields(shorten(inline(text), proseLimit))
	for i, word := range words {
		// At the start of a line, "-", "+" or "1." would open a list.
		if i == 0 && strings.Trim(word, "0123456789-+=.)") == "" {
			words[i] = code(word)
			continue
		}
		core := strings.TrimRight(strings.TrimLeft(word, `("`), `)".,;:`)
		if markup.MatchString(core) {
			words[i] = strings.Replace(word, core, code(core), 1)
		}
	}
	return strings.Join(words, " ")
}

// code is a code span that no backtick in text can close.
func code(text string) string {
	text = shorten(inline(text), proseLimit)
	ticks := backticks(text, 1)
	if len(ticks) > 1 {
		text = " " + text + " "
	}
	return ticks + text + ticks
}

// fenced is a code block of lines that are already printable. Bots obey a line
// that starts with a slash even there, since they do not parse Markdown.
func fenced(language, text string) string {
	lines := strings.Split(strings.Trim(text, "\n"), "\n")
	for i, line := range lines {
		lines[i] = breakStart(line, "/")
	}
	ticks := backticks(text, 3)
	return ticks + language + "\n" + strings.Join(lines, "\n") + "\n" + ticks + "\n"
}

// backticks is longer than any run of them in text.
func backticks(text string, least int) string {
	run := 0
	for _, r := range text {
		if run++; r != '`' {
			run = 0
		}
		least = max(least, run+1)
	}
	return strings.Repeat("`", least)
}

// htmlCode is code for a <summary>, where Markdown is not read.
func htmlCode(text string) string {
	return "<code>" + html.EscapeString(shorten(inline(text), proseLimit)) + "</code>"
}
