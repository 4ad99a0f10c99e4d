// Package objectdiff compares two revisions of a Kubernetes object, without
// showing its private values.
package objectdiff

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// maxBytes is the size of the largest object that etcd stores by default.
const maxBytes = 3 << 19

// changedMask stands for a private value that the old object does not have.
const changedMask = redact.Mask + " (changed)"

// Equal reports whether two JSON documents differ at most in their spelling.
func Equal(a, b []byte) bool {
	return bytes.Equal(a, b) || reflect.DeepEqual(decode(a), decode(b))
}

// Disagreement returns the first field in which two manifests of one object differ,
// or its nearest ancestor that may be named. A label or an annotation that only one
// of them sets does not count: an apply leaves alone what others have set.
func Disagreement(a, b []byte) (field plan.FieldPath, differs bool) {
	return disagreement("", redact.Place{}, decode(a), decode(b))
}

func disagreement(field plan.FieldPath, at redact.Place, a, b any) (plan.FieldPath, bool) {
	shared := field == "metadata.labels" || field == "metadata.annotations"
	ours, isMap := a.(map[string]any)
	theirs, alsoMap := b.(map[string]any)
	if !shared && (!isMap || !alsoMap) {
		return field, field != "metadata.namespace" && !reflect.DeepEqual(a, b)
	}
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(slices.Collect(maps.Keys(ours)), maps.Keys(theirs))))) {
		if shared && (ours[key] == nil || theirs[key] == nil) {
			continue
		}
		if inner, differs := disagreement(field.Child(key), at.Field(key), ours[key], theirs[key]); differs && at.ShowsKey(key) {
			return inner, true
		} else if differs {
			return field, true
		}
	}
	return "", false
}

func decode(document []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	_ = decoder.Decode(&tree) // The documents were made by a parser.
	return tree
}

// Text returns the hunks of a unified diff between two JSON documents, as YAML
// with sorted keys. Either may be nil. It is empty for an object that is too large.
func Text(before, after []byte) string {
	if max(len(before), len(after)) > maxBytes {
		return ""
	}
	m := masker{numbers: map[string]int{}}
	old := m.yaml(before)
	known := len(m.numbers)
	text := string(diff.Diff("", old, "", m.yaml(after)))
	if start := strings.Index(text, "\n@@"); start >= 0 {
		text = text[start+1:]
	}
	return standIns.ReplaceAllStringFunc(text, func(standIn string) string {
		if number, _ := strconv.Atoi(strings.Trim(standIn[len(standInPrefix):], "x")); number >= known && before != nil {
			return changedMask
		}
		return redact.Mask
	})
}

// The prefix is random, so that no document holds it.
var (
	standInPrefix = "x" + rand.Text()[:12]
	standIns      = regexp.MustCompile(standInPrefix + `x\d+x`)
)

// masker numbers the private values while they are compared. A digest in their
// place would let a reader try guesses.
type masker struct{ numbers map[string]int }

func (m masker) yaml(document []byte) []byte {
	if document == nil {
		return nil
	}
	text, _ := yaml.Marshal(redact.Rewrite(decode(document), func(value string) string { // Decoded JSON can be written.
		if _, seen := m.numbers[value]; !seen {
			m.numbers[value] = len(m.numbers)
		}
		return standInPrefix + "x" + strconv.Itoa(m.numbers[value]) + "x"
	}))
	return text
}
