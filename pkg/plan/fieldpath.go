package plan

import (
	"strconv"
	"strings"
)

// FieldPath is the place of a field in an object's YAML, such as
// spec.strategy.canary.steps[2].pause or metadata.labels[app.kubernetes.io/name].
// The empty path is the object itself.
type FieldPath string

func (p FieldPath) String() string { return string(p) }

// Child returns the path of a field of p. name may go on with dots, as in
// "metadata.labels".
func (p FieldPath) Child(name string) FieldPath { return p.Join(FieldPath(name)) }

// Index returns the path of an item of the list at p.
func (p FieldPath) Index(i int) FieldPath { return p.Key(strconv.Itoa(i)) }

// Key returns the path of an entry of the map at p, whose key may hold dots.
func (p FieldPath) Key(key string) FieldPath { return p + "[" + FieldPath(key) + "]" }

// Join follows a path that starts at p.
func (p FieldPath) Join(rest FieldPath) FieldPath {
	if p == "" || rest == "" || rest[0] == '[' {
		return p + rest
	}
	return p + "." + rest
}

// Parent returns the path of the object, list or map that holds the field at p.
func (p FieldPath) Parent() FieldPath {
	separator := "."
	if strings.HasSuffix(string(p), "]") {
		separator = "["
	}
	return p[:max(strings.LastIndex(string(p), separator), 0)]
}

// Within reports whether p is ancestor, or a field somewhere below it.
func (p FieldPath) Within(ancestor FieldPath) bool {
	rest, found := strings.CutPrefix(string(p), string(ancestor))
	return found && (ancestor == "" || rest == "" || rest[0] == '.' || rest[0] == '[')
}
