package check

import (
	"errors"
	"fmt"

	"github.com/preroll-dev/preroll/internal/app/proposal"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// noteUnread says what part of the input gave no documents, though it may have
// been meant to. role is how the report calls that part, such as "the state".
func (in *input) noteUnread(role string, set manifest.Set) {
	for _, fault := range set.Unclear {
		in.gap("what %s should have in %s: %s", role, fault.File, fault.Cause)
	}
	for _, unread := range []struct {
		paths []string
		cause string
	}{
		{set.Empty, "there are no documents in it"},
		{set.EmptyFolders, "the folder is empty"},
		{set.Unlisted, "its folder's kustomization does not list it, so it is left out"},
	} {
		for _, path := range unread.paths {
			in.gap("what %s should have in %s: %s", role, path, unread.cause)
		}
	}
}

// noteState tells of all that makes the state hold less than its files seem to,
// since what the state lacks counts as absent.
func (in *input) noteState(paths []string, set manifest.Set) {
	if len(paths) > 0 && len(set.Documents) == 0 {
		in.gap("what is in the cluster: the state in %s holds no objects, so the cluster is taken to be empty", paths[0])
		return
	}
	in.noteUnread("the state", set)
	for _, path := range set.EmptyLists {
		in.gap("what the state should have in %s: it is a List with no items, which a kubectl get that fails leaves too", path)
	}
	in.noteSwallowed(set.Documents)
}

func (in *input) noteSwallowed(documents []manifest.Document) {
	in.gaps = append(in.gaps, proposal.Swallowed(documents)...)
}

func (in *input) gap(format string, args ...any) {
	in.gaps = append(in.gaps, validation.Gap{Reason: fmt.Sprintf(format, args...)})
}

// failedUpstream reports whether a change that writes nothing is more likely the
// trace of a command that failed than a wish to prune everything. Only git can
// show that the files were removed on purpose.
func (r Request) failedUpstream(written manifest.Set) bool {
	return len(r.BaseFiles) > 0 || len(written.Empty)+len(written.EmptyLists)+len(written.Unclear) > 0
}

// emptyChange explains where the documents may have gone.
func emptyChange(written manifest.Set) error {
	err := proposal.ErrEmpty
	switch {
	case len(written.Unlisted) > 0:
		err = fmt.Errorf("%w\n  note: no kustomization lists %s", err, written.Unlisted[0])
	case len(written.Empty) > 0:
		err = fmt.Errorf("%w\n  note: %s is empty", err, written.Empty[0])
	case len(written.Skipped) > 0:
		err = fmt.Errorf("%w\n  note: skipped %d that had no apiVersion and kind, such as %s", err, len(written.Skipped), written.Skipped[0])
	}
	return errors.Join(err, written.UnclearError())
}
