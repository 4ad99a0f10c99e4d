package validation

import "github.com/preroll-dev/preroll/pkg/plan"

// Base is the revision that a repository was compared with.
type Base struct {
	// Revision is its name, such as origin/main.
	Revision string `json:"revision"`
	// Commit is the one that was read, which may be the merge base with Revision.
	Commit string `json:"commit,omitempty"`
	// Reason says why it was taken, such as "the default branch".
	Reason string `json:"reason"`
}

// Occurrence is an object, and where a repository applies it.
type Occurrence struct {
	plan.ObjectRef
	Application string `json:"application,omitempty"`
	Destination string `json:"destination,omitempty"`
}

// Application is one unit that a sync tool applies to one cluster.
type Application struct {
	Name        string `json:"name"`
	Destination string `json:"destination"`
	// Kind is what the sync tool calls it, such as Application or HelmRelease.
	Kind string `json:"kind"`
	// Changed is true if the change alters what it renders, or may do so.
	Changed bool `json:"changed"`
	// Added and Removed are true if only one of the two revisions has it.
	Added   bool `json:"added,omitempty"`
	Removed bool `json:"removed,omitempty"`
	// Skipped is true if it was not judged, and Reason says why.
	Skipped bool   `json:"skipped"`
	Reason  string `json:"reason,omitempty"`
	// Diffs has an entry for each of its objects that differs from the base.
	Diffs []Diff `json:"diffs,omitempty"`
}

// Action is what a change does to an object.
type Action string

// The actions.
const (
	ActionCreate Action = "create"
	ActionUpdate Action = "update"
	ActionDelete Action = "delete"
	// ActionOrphan is for an object that is no longer rendered, and that the sync
	// tool leaves in the cluster.
	ActionOrphan Action = "orphan"
)

// Diff is how one object differs from the base.
type Diff struct {
	Object plan.ObjectRef `json:"object"`
	Action Action         `json:"action"`
	// Text is the hunks of a unified diff of the object's YAML, with sorted keys and
	// private values masked. It is empty if the object is too large to show.
	Text string `json:"text,omitempty"`
	// Images lists the containers that get another image.
	Images []plan.Edit `json:"images,omitempty"`
}
