package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"strings"

	"github.com/preroll-dev/preroll/pkg/validation"
)

// repositoryPath is a file's name as CI systems want it, with forward slashes
// and no "./". It is empty for an object from a cluster or from "<stdin>".
func repositoryPath(file string) string {
	if file == "" || strings.HasPrefix(file, "<") {
		return ""
	}
	return path.Clean(strings.ReplaceAll(file, `\`, "/"))
}

// anchor gives a place to the formats that refuse a finding without one. An
// object that is in no file stands under a made-up path that names it.
func anchor(f *validation.Finding) (file string, line int) {
	if file := repositoryPath(f.File); file != "" {
		return file, max(f.Line, 1)
	}
	return cmp.Or(joinPresent("/", f.Object.Namespace, f.Object.Kind, f.Object.Name), "change"), 1
}

// fingerprints identifies each finding from one run to the next. Line numbers
// and wording play no part, so that neither an edit above a finding nor a new
// release of preroll makes it look new.
func fingerprints(findings []validation.Finding) []string {
	prints := make([]string, len(findings))
	seen := map[string]int{}
	for i := range findings {
		f := &findings[i]
		identity := fmt.Sprintf("%q", []string{f.Rule, repositoryPath(f.File), f.Object.Kind, f.Object.Namespace, f.Object.Name, f.Field.String()})
		// Equal fingerprints are merged, which would hide the second finding.
		seen[identity]++
		sum := sha256.Sum256(fmt.Appendf(nil, "%s %d", identity, seen[identity]))
		prints[i] = hex.EncodeToString(sum[:16])
	}
	return prints
}
