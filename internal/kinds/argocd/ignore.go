package argocd

import (
	"regexp"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// Coverage says whether ignoreDifferences takes in a field.
type Coverage int

// The degrees of Coverage.
const (
	NotCovered Coverage = iota
	// MaybeCovered is for a jq program that is more than a path. Users' programs
	// are never run.
	MaybeCovered
	Covered
)

// AnyItem stands in a path for the items of a list. Which items an index or a
// select picks is not judged, so a rule for some counts for all.
const AnyItem = "[]"

// namesManagerOf reports whether the rule ignores all that a controller writes.
func (r *ignoreRule) namesManagerOf(controller *stores.Controller) bool {
	return slices.ContainsFunc(r.ManagedFieldsManagers, func(manager string) bool {
		manager = strings.ToLower(manager)
		return slices.ContainsFunc(controller.FieldManagers, func(part string) bool { return strings.Contains(manager, part) })
	})
}

func (r *ignoreRule) coverage(field []string) Coverage {
	if slices.ContainsFunc(r.JSONPointers, func(pointer string) bool { return takesIn(parsePointer(pointer), field) }) {
		return Covered
	}
	best := NotCovered
	for _, expression := range r.JQPathExpressions {
		switch ignored, isPath := parseJQ(expression); {
		case !isPath:
			best = MaybeCovered
		case takesIn(ignored, field):
			return Covered
		}
	}
	return best
}

// takesIn reports whether ignoring one path ignores another.
func takesIn(ignored, field []string) bool {
	return len(ignored) > 0 && len(ignored) <= len(field) && slices.Equal(ignored, field[:len(ignored)])
}

func parsePointer(pointer string) []string {
	rest, rooted := strings.CutPrefix(pointer, "/")
	if !rooted {
		return nil
	}
	path := strings.Split(rest, "/")
	for i, token := range path {
		if token != "" && strings.Trim(token, "0123456789") == "" {
			path[i] = AnyItem
		} else {
			path[i] = strings.ReplaceAll(strings.ReplaceAll(token, "~1", "/"), "~0", "~")
		}
	}
	return path
}

// parseField reads a plan.Write's field, which is a jq path without the first dot.
func parseField(field plan.FieldPath) []string {
	path, _ := parseJQ("." + field.String())
	return path
}

// jqToken matches one step of a path: a key in one of its three spellings, an
// index or slice, or something that leaves the position as it is.
var jqToken = regexp.MustCompile(`^(?:\.([A-Za-z_]\w*)|\."([^"\\]*)"|\.?\["([^"\\]*)"\]|\.?(\[[-\d:]*\])|[\s|?]+)`)

// parseJQ returns false for an expression that is more than a path with selects.
func parseJQ(expression string) (path []string, isPath bool) {
	for expression != "" {
		if condition, found := strings.CutPrefix(expression, "select("); found {
			if expression, found = afterParenthesis(condition); !found {
				return nil, false
			}
			continue
		}
		token := jqToken.FindStringSubmatch(expression)
		if token == nil {
			return nil, false
		}
		if key := token[1] + token[2] + token[3]; key != "" {
			path = append(path, key)
		} else if token[4] != "" {
			path = append(path, AnyItem)
		}
		expression = expression[len(token[0]):]
	}
	return path, true
}

// afterParenthesis returns what follows the parenthesis that is open.
func afterParenthesis(text string) (rest string, closed bool) {
	depth, quoted := 1, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case quoted && c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case !quoted && c == '(':
			depth++
		case !quoted && c == ')':
			if depth--; depth == 0 {
				return text[i+1:], true
			}
		}
	}
	return "", false
}
