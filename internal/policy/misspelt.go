package policy

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/spelling"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// Misspelt returns an error for a document that is nearly a Policy. Among other
// manifests it would pass as a kind of no interest, and its rules would be lost.
func Misspelt(doc manifest.Document) error {
	if doc.APIVersion == validation.APIVersion && doc.Kind == Kind.Kind {
		if doc.Encrypted {
			return errorAt(doc, "", "the Policy is encrypted", "decrypt it")
		}
		return nil
	}
	group, _, _ := strings.Cut(doc.APIVersion, "/")
	nearGroup := strings.HasPrefix(strings.ToLower(group), "preroll") || spelling.Nearest(group, []string{Kind.Group}) != ""
	nearKind := spelling.Nearest(doc.Kind, []string{Kind.Kind, "Policies"}) != ""
	// Other projects have a kind Policy too, but none has such rules.
	if nearGroup && !slices.Contains([]string{"Config", "Snapshot", "Proposal"}, doc.Kind) || (nearGroup || nearKind) && hasExpressions(doc) {
		return notAPolicy(doc)
	}
	return nil
}

func hasExpressions(doc manifest.Document) bool {
	var shape struct {
		Spec struct{ Rules []struct{ Expression string } }
	}
	_ = json.Unmarshal(doc.JSON, &shape) // What has another shape is no Policy.
	return len(shape.Spec.Rules) > 0 && shape.Spec.Rules[0].Expression != ""
}

func notAPolicy(doc manifest.Document) error {
	field := plan.FieldPath("kind")
	if doc.Kind == Kind.Kind {
		field = "apiVersion"
	}
	return errorAt(doc, field, fmt.Sprintf("%s %s is not a Policy", doc.APIVersion, doc.Kind),
		"write apiVersion: preroll.dev/v1 and kind: Policy, or move the document elsewhere")
}

func errorAt(doc manifest.Document, field plan.FieldPath, cause, fix string) error {
	file, line := doc.Origin.Line(field)
	return &manifest.Error{File: file, Line: line, Cause: cause, Fix: fix}
}
