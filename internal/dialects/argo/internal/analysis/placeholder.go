package analysis

import (
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// value is an argument's text. Some are known only once the analysis runs: a
// Secret's content, a pod template hash, a status field.
type value struct {
	text  string
	known bool
}

// written is the value of an argument's own text, which a snapshot may have masked.
func written(text string) value { return value{text, !redact.IsDigest(text)} }

// values holds the arguments of one analysis run by name.
type values map[string]value

// placeholders yields what stands between each pair of double braces in text.
// The controller takes all of them as its own, wherever they stand. An opening
// that is never closed yields the rest of the text.
func placeholders(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for {
			_, rest, found := strings.Cut(text, "{{")
			if !found {
				return
			}
			var tag string
			tag, text, _ = strings.Cut(rest, "}}")
			if !yield(strings.TrimSpace(tag)) {
				return
			}
		}
	}
}

// expand fills in the arguments. Where one is not known it leaves a gap and
// returns false.
func (v values) expand(text string) (string, bool) {
	if !strings.Contains(text, "{{") {
		return text, true
	}
	var out strings.Builder
	known := true
	for {
		before, rest, found := strings.Cut(text, "{{")
		out.WriteString(before)
		if !found {
			return out.String(), known
		}
		var tag string
		tag, text, _ = strings.Cut(rest, "}}")
		name, isArg := strings.CutPrefix(strings.TrimSpace(tag), "args.")
		arg := v[name]
		known = known && isArg && arg.known
		out.WriteString(arg.text)
	}
}

// reference is how a placeholder of Argo's, or of a Go template, is spelt.
var reference = regexp.MustCompile(`^(args?|templates|experiment|inputs|workflow|)\.[\w.-]+`)

// showTag quotes a placeholder for a message. Braces may stand in a token, and
// one that is never closed runs on into other fields, so only a reference is shown.
func showTag(tag string) string {
	shown := reference.FindString(tag)
	if shown != tag {
		shown += "…"
	}
	return "{{" + shown + "}}"
}

// showText quotes a field as it is written, since an argument's value is private.
func showText(field plan.FieldPath, text string) string {
	if redact.At(field).Shows(text) || onlyArgument.MatchString(text) {
		return strconv.Quote(text)
	}
	return redact.Mask
}

var onlyArgument = regexp.MustCompile(`^\{\{ *args\.[\w.-]+ *\}\}\w?$`)
