package manifest

import (
	"bytes"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// What is no Kubernetes object is one of three things. A broken manifest is an
// error. Another tool's file is skipped. What is neither, such as the message
// that a failed command left, is unclear.

var (
	apiVersionKey = regexp.MustCompile(`(?m)(^|")apiVersion"?\s*:|\{\s*apiVersion:`)
	kindKey       = regexp.MustCompile(`(?m)(^|")kind"?\s*:`)
	bodyKey       = regexp.MustCompile(`(?m)(^|")(metadata|spec)"?\s*:`)

	// errorKey matches an error message that happens to be a YAML mapping.
	errorKey = regexp.MustCompile(`(?i)^((errors?|fatal|usage|[45]\d\d)$|(error|failed|unable to|couldn't|[EWF]\d{4}) )`)
	// helmProgress matches a line that Helm prints ahead of the manifests when it
	// fetches a chart or its dependencies.
	helmProgress = regexp.MustCompile(`^((Pulled|Digest): \S+|Saving \d+ charts|Downloading \S+ from repo \S+|Deleting outdated charts|` +
		`(Hang tight while we grab|Getting updates for unmanaged|\.\.\.Successfully got an update|Update Complete\.).*)$`)
)

// mentionsKind guesses whether text that does not parse was meant as a manifest.
func mentionsKind(text []byte) bool {
	// UTF-16 without a byte order mark is refused, and must not be overlooked.
	text = bytes.ReplaceAll(text[:min(len(text), maxSearchBytes)], []byte{0}, nil)
	return apiVersionKey.Match(text) || kindKey.Match(text) && bodyKey.Match(text)
}

// unparsed sorts text that is not YAML or JSON as Kubernetes reads them.
func unparsed(text []byte, fault *Error) parsed {
	result := parsed{faults: []*Error{fault}, manifest: mentionsKind(text)}
	if !isOtherSyntax(text[:min(len(text), maxSearchBytes)]) {
		result.unclear = fault
	}
	return result
}

// isOtherSyntax recognises templates, JSON with comments, YAML with directives or
// tags on its separators, and what git-crypt has locked.
func isOtherSyntax(text []byte) bool {
	start := bytes.TrimSpace(text)
	if bytes.HasPrefix([]byte(`{"apiVersion"`), bytes.Join(bytes.Fields(start[:min(len(start), 64)]), nil)) { // Cut short at once.
		return false
	}
	return bytes.Contains(text, []byte("{{")) || bytes.Contains(text, []byte("{%")) ||
		slices.ContainsFunc([]string{"{", "[", "//", "/*", "%", "--- ", "\x00GITCRYPT"}, func(prefix string) bool {
			return bytes.HasPrefix(start, []byte(prefix))
		})
}

func isHelmProgress(text []byte) bool {
	for line := range bytes.Lines(text) {
		if line = bytes.TrimSpace(line); len(line) > 0 && !helmProgress.Match(line) {
			return false
		}
	}
	return true
}

// isErrorMessage recognises what a command or a server prints in place of manifests.
func (e *extractor) isErrorMessage(fields []field) bool {
	return len(fields) > 0 && (errorKey.MatchString(fields[0].name) || e.chunk.isJSON && fields[0].name == "message")
}

// isValues recognises Helm values, which may have any key, kind and apiVersion too.
func (e *extractor) isValues(fields []field) bool {
	dir, name := filepath.Split(strings.ToLower(e.chunk.file))
	return (strings.Contains(name, "values") || filepath.Base(dir) == "values") &&
		countFields(fields, "apiVersion", "kind") > 0 && !e.hasName(fields) && countFields(fields, "spec", "items") == 0
}

// meantAsManifest judges a mapping that lacks apiVersion or kind.
func (e *extractor) meantAsManifest(fields []field) bool {
	hasVersion := slices.ContainsFunc(fields, func(f field) bool { return strings.EqualFold(f.name, "apiVersion") })
	hasKind := slices.ContainsFunc(fields, func(f field) bool { return strings.EqualFold(f.name, "kind") })
	hasSpec := lookup(fields, "spec") != nil
	switch {
	case hasVersion && len(fields) == 1: // Cut short after its first line. Grafana's files have a number here.
		return lookupText(fields, "apiVersion") != "1"
	case hasVersion: // kubectl writes the kind of a List last, so a cut one has none.
		return hasKind || hasSpec || countFields(fields, "metadata", "items", "data") > 0
	case hasKind:
		return hasSpec || e.hasName(fields) && (len(fields) == 2 || lookup(fields, "data") != nil)
	}
	return hasSpec && e.hasName(fields)
}

func (e *extractor) hasName(fields []field) bool {
	return countFields(e.entries(lookup(fields, "metadata")), "name", "generateName") > 0
}

// entries lists the fields of a mapping, and nothing for any other node or nil.
func (e *extractor) entries(node *yaml.Node) []field {
	if node == nil || node.Kind != yaml.MappingNode {
		return nil
	}
	fields, _ := e.fields(node, 0) // A fault shows when the mapping is written.
	return fields
}
