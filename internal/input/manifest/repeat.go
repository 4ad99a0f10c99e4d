package manifest

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Repeat is a key that a document writes more than once, with different values.
// The later one counts, as in kubectl and Helm.
type Repeat struct {
	Field string
	// EarlierLine is where the value that is dropped stands in the file.
	EarlierLine int
	// TopLevel is true for a key of the object itself. A missing --- line gives
	// such repeats, and a whole object is then lost.
	TopLevel bool
	// EarlierKind is the dropped value, if the key is the object's kind.
	EarlierKind string
}

// InSpec reports whether the key is the object's spec, or lies in it.
func (r Repeat) InSpec() bool { return r.Field == "spec" || strings.HasPrefix(r.Field, "spec.") }

// SwallowedLine returns the line of the first top-level key that a later one
// replaces, or 0.
func (d Document) SwallowedLine() int {
	if at := slices.IndexFunc(d.Repeats, func(r Repeat) bool { return r.TopLevel }); at >= 0 {
		return d.Repeats[at].EarlierLine
	}
	return 0
}

// step leads from a value to one inside it: by key or, without one, by index.
type step struct {
	key   string
	index int
}

// noteRepeat compares the value of f, just written from start on, with those
// that it replaces.
func (c *converter) noteRepeat(f field, start, depth int) *Error {
	end, known := len(c.out), len(c.repeats)
	for earlier := f.earlier; earlier != nil; earlier = earlier.earlier {
		fault := c.write(earlier.value, depth)
		same := fault == nil && sameJSON(c.out[start:end], c.out[end:])
		c.out, c.repeats = c.out[:end], c.repeats[:known]
		if fault != nil && fault.Explosive {
			return fault
		}
		if !same {
			c.addRepeat(*earlier)
			break
		}
	}
	return nil
}

// addRepeat keeps as many as a file shows errors, and always one in the spec,
// which may decide the verdict.
func (c *converter) addRepeat(earlier field) {
	if len(c.repeats) >= maxErrorsPerFile && (c.path[0].key != "spec" || slices.ContainsFunc(c.repeats, Repeat.InSpec)) {
		return
	}
	repeat := Repeat{Field: fieldPath(c.path), EarlierLine: c.chunk.line + earlier.key.Line - 1, TopLevel: len(c.path) == 1}
	if kind := target(earlier.value).Value; repeat.Field == "kind" && isIdentifier(kind, "-") {
		repeat.EarlierKind = kind
	}
	c.repeats = append(c.repeats, repeat)
}

// sameJSON disregards the order of keys, which leaves the length as it is.
func sameJSON(a, b []byte) bool {
	if len(a) != len(b) || a[0] != '{' && a[0] != '[' {
		return bytes.Equal(a, b)
	}
	var first, second any
	return bytes.Equal(a, b) || json.Unmarshal(a, &first) == nil && json.Unmarshal(b, &second) == nil && reflect.DeepEqual(first, second)
}

func fieldPath(steps []step) string {
	var path strings.Builder
	for _, s := range steps {
		if s.key != "" && !redact.At(plan.FieldPath(path.String())).ShowsKey(s.key) { // It may be a private value that a slip made a key.
			path.WriteString("." + redact.Mask)
			break
		}
		// The longest key that Kubernetes takes, of a label, has 317 characters.
		key := fmt.Sprintf("%.317s", s.key)
		switch {
		case key == "":
			path.WriteString("[" + strconv.Itoa(s.index) + "]")
		case strings.ContainsAny(key, "./"):
			path.WriteString("[" + key + "]")
		default:
			path.WriteString("." + key)
		}
	}
	return strings.TrimPrefix(path.String(), ".")
}

// repeatFault is for the places where no finding could tell of what is dropped.
func (c *chunk) repeatFault(key string, earlierLine int) *Error {
	return &Error{
		File: c.file, Line: earlierLine, Cause: fmt.Sprintf("duplicate key %.80q: it is set again further down, to something else", key),
		Fix: "keep one of the two; if a new object starts there, put a --- line before it",
	}
}

// lostPolicy refuses a repeat that would drop a Policy's rules in silence.
func (c *chunk) lostPolicy(doc Document) *Error {
	for _, r := range doc.Repeats {
		if doc.Kind == "Policy" && strings.HasPrefix(doc.APIVersion, "preroll.dev/") || r.EarlierKind == "Policy" {
			return c.repeatFault(r.Field, r.EarlierLine)
		}
	}
	return nil
}
