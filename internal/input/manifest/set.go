package manifest

import (
	"bytes"
	"errors"
	"fmt"
)

// Set is what some files hold. Each file that gave no document is accounted
// for, since only the caller knows whether it can do without.
type Set struct {
	Documents []Document
	// Skipped names the YAML and JSON files in folders that are plainly not
	// manifests, such as Helm values and CI workflows.
	Skipped []string
	// Empty names the files that hold nothing, as a command that failed leaves them.
	Empty []string
	// EmptyLists names the files that hold only a List with no items. kubectl get
	// prints that when there is nothing, and also when it may not read.
	EmptyLists []string
	// Unclear has what was found in a folder and may stand in the place of
	// manifests, such as an error message or a link that leads nowhere.
	Unclear []*Error
	// Unlisted names the manifests that their folder's kustomization leaves out.
	Unlisted []string
	// EmptyFolders names the folders that have no entries.
	EmptyFolders []string
	// Other names the files in folders that are not read, because of their extension.
	Other []string
}

// UnclearError joins Unclear, for a caller to whom every file matters.
func (s Set) UnclearError() error {
	return parsed{faults: s.Unclear}.err()
}

// reach says how a file came to be read.
type reach int

const (
	// reachNamed files must be manifests: the user or a kustomization named them.
	reachNamed reach = iota
	// reachFound files lie in a folder, among whatever else is kept there.
	reachFound
	// reachUnlisted files lie under a kustomization that does not list them.
	reachUnlisted
)

// add files away the outcome of one file, and returns its faults if they count.
func (s *Set) add(name string, how reach, file parsed) error {
	switch {
	case how == reachUnlisted && file.manifest:
		s.Unlisted = append(s.Unlisted, name)
	case how == reachUnlisted:
		s.Skipped = append(s.Skipped, name)
	case file.manifest && !file.plainKustomization, how == reachNamed && len(file.faults) > 0:
		if len(file.documents)+len(file.faults) == 0 {
			s.EmptyLists = append(s.EmptyLists, name)
		}
		s.Documents = append(s.Documents, file.documents...)
		return file.err()
	case file.unclear != nil:
		s.Unclear = append(s.Unclear, file.unclear)
	case len(file.faults) > 0, how == reachFound && file.commented:
		s.Skipped = append(s.Skipped, name)
	default:
		s.Empty = append(s.Empty, name)
	}
	return nil
}

// parsed is the outcome of reading a file, or one chunk of it.
type parsed struct {
	documents []Document
	faults    []*Error
	// manifest is whether anything looked meant for Kubernetes, valid or not.
	manifest bool
	// unclear is the first fault of text that is neither a manifest nor another
	// tool's file.
	unclear *Error
	// commented is whether a file opens with a comment. With nothing after it,
	// somebody left it so on purpose.
	commented bool
	// plainKustomization marks a kustomization that only lists resources, so
	// that they mean what they say.
	plainKustomization bool
	resources          []resource
	// expansion is how much of the allowance for aliases was used.
	expansion int
}

func (p *parsed) merge(chunk parsed) {
	p.documents = append(p.documents, chunk.documents...)
	p.faults = append(p.faults, chunk.faults...)
	p.manifest = p.manifest || chunk.manifest
	p.expansion += chunk.expansion
	if p.unclear == nil {
		p.unclear = chunk.unclear
	}
}

func opensWithComment(text []byte) bool {
	return bytes.HasPrefix(bytes.TrimLeft(text, "- \t\r\n"), []byte("#"))
}

func (p parsed) err() error {
	var errs []error
	for i, fault := range p.faults {
		if i == maxErrorsPerFile {
			errs = append(errs, fmt.Errorf("%s: %d more errors", fault.File, len(p.faults)-i))
			break
		}
		errs = append(errs, fault)
	}
	return errors.Join(errs...)
}
