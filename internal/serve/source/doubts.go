package source

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// A source says that a policy is removed by leaving it out, and so does whatever
// goes wrong on the way. This file tells the two apart.

// checkDocuments refuses content of which no reading can be trusted.
func checkDocuments(documents []manifest.Document, archive bool) error {
	if len(documents) == 0 {
		return errors.New("the content has no Kubernetes objects")
	}
	for _, d := range documents {
		if err := policy.Misspelt(d); err != nil {
			return err
		}
		// An archive may hold the settings of tools, which have a kind and no name.
		if !archive && isNameless(d) {
			return faultAt(d, "", fmt.Sprintf("this %.80s has no name, so it is an error message rather than a manifest", d.Kind), "repair what serves or builds the content")
		}
	}
	return nil
}

func isNameless(d manifest.Document) bool {
	if d.Name != "" || d.Encrypted {
		return false
	}
	var object struct{ Metadata struct{ GenerateName string } }
	return json.Unmarshal(d.JSON, &object) != nil || object.Metadata.GenerateName == ""
}

func faultAt(d manifest.Document, field, cause, fix string) error {
	file, line := d.Origin.Line(plan.FieldPath(field))
	return &manifest.Error{File: file, Line: line, Cause: cause, Fix: fix}
}

// checkFiles refuses an archive with a file that may stand where policies should.
// Such a file is harmless if every accepted policy is accounted for; with nothing
// accepted, there is no telling.
func checkFiles(p parsed, r, accepted *revision) error {
	var gone []manifest.Document
	if accepted != nil {
		if gone = accepted.policiesMissingFrom(r); len(gone) == 0 {
			return nil
		}
	}
	// No kustomization lists a file of policies, which are no kind of a cluster.
	hasPolicies := map[string]bool{}
	for _, d := range r.policyDocuments {
		hasPolicies[d.Origin.File()] = true
	}
	for _, unclear := range p.Unclear {
		if !hasPolicies[unclear.File] {
			return unclear
		}
	}
	for _, name := range slices.Concat(p.Empty, p.EmptyLists) {
		if !strings.HasPrefix(path.Base(name), "values") { // Many charts have no values.
			return &manifest.Error{File: name, Cause: "the file is empty, as a failed build leaves it, and may have held policies", Fix: "restore the file, or remove it"}
		}
	}
	// The folders of a forge's archive change with each commit, so files go by their last name.
	held := map[string]string{}
	for _, d := range gone {
		held[path.Base(d.Origin.File())] = d.Name
	}
	for _, name := range slices.Concat(p.Empty, p.Skipped) {
		if was, found := held[path.Base(name)]; found {
			return &manifest.Error{File: name, Cause: fmt.Sprintf("the file held the Policy %s, and now holds no manifest", was), Fix: "restore the file, or remove it to remove its policies"}
		}
	}
	return nil
}

func (r *revision) policiesMissingFrom(next *revision) []manifest.Document {
	return slices.DeleteFunc(slices.Clone(r.policyDocuments), func(d manifest.Document) bool { return slices.Contains(next.policyNames, d.Name) })
}

// checkWhole refuses an unframed body that is the start of the accepted one. A
// server may well die at the same place each time.
func checkWhole(content *Content, accepted *revision) error {
	if accepted == nil || len(accepted.policies) == 0 {
		return nil
	}
	if before := cmp.Or(accepted.original, accepted.content).Body; len(content.Body) < len(before) && bytes.HasPrefix(before, content.Body) {
		return errors.New("the answer has no Content-Length and is only the start of the accepted content, so it may be cut; " +
			"if the rest was removed on purpose, send Content-Length, or change a comment in what is left")
	}
	return nil
}

// compileError returns the first fault of r's policies. Whatever severity or
// waiver a verdict gives it, the rule that has it would not be in force.
func (r *revision) compileError() error {
	for _, o := range r.policies {
		for _, finding := range o.Findings {
			if finding.IsError() {
				return fmt.Errorf("the Policy %s does not compile: %s: %s", o.Key.Name, finding.Field, finding.Message)
			}
		}
	}
	return nil
}
