package source

import (
	"errors"
	"time"

	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// State says what became of the latest content of a source. In every state the
// last accepted content stays in place.
type State string

// The states.
const (
	StatePending     State = "pending"     // not yet fetched, judged or stored
	StateAccepted    State = "accepted"    // what the URL serves is the accepted content
	StateRejected    State = "rejected"    // it has errors, or cannot be read
	StateUnreachable State = "unreachable" // the last poll failed
)

// Status is a source as GET /sources shows it. It is never changed once shared.
type Status struct {
	Name  string `json:"name"`
	URL   string `json:"url"`
	State State  `json:"state"`
	// Error says why the state is not accepted.
	Error string `json:"error,omitempty"`
	// StorageError says what is wrong with the data folder, or with the Secret that replicas share.
	StorageError string `json:"storageError,omitempty"`

	// Revision is what the URL served at FetchedAt, its last good poll.
	Revision    string    `json:"revision,omitempty"`
	FetchedAt   time.Time `json:"fetchedAt,omitzero"`
	Accepted    *Accepted `json:"accepted,omitempty"`
	LastVerdict *Judged   `json:"lastVerdict,omitempty"`
	// NextEdit lists the stored Rollouts that an admission-only rule of the
	// accepted policies will meet when their spec is next edited.
	NextEdit []policy.Offender `json:"nextEdit,omitempty"`

	// Namespaces are those of the objects in the accepted and the latest content.
	Namespaces []string `json:"-"`

	// unready says why the source keeps the replica from being ready, if it does.
	unready string
}

// Accepted is the content in force.
type Accepted struct {
	Revision   string    `json:"revision"`
	AcceptedAt time.Time `json:"acceptedAt"`
	Policies   []string  `json:"policies,omitempty"`
	// Content is the copy that is stored, which holds no private value.
	Content *Content `json:"-"`

	original *Content
	omits    omission
}

// The reasons for which ContentFor has nothing to serve.
var (
	ErrPrivate = errors.New("holds private values, such as a Secret's data or env values")
	ErrNotHeld = errors.New("is not held in full until the source has been polled again")
)

// ContentFor returns what a caller gets. The masked copy goes only to one who
// asks for it: whoever applied it unawares would overwrite secrets with the mask.
func (a *Accepted) ContentFor(mayReadPrivate, wantsMasked bool) (*Content, error) {
	switch {
	case mayReadPrivate && !wantsMasked && a.original != nil:
		return a.original, nil
	case a.omits == omitsManifests:
		return nil, ErrNotHeld
	case a.omits != omitsValues || wantsMasked:
		return a.Content, nil
	case mayReadPrivate:
		return nil, ErrNotHeld
	}
	return nil, ErrPrivate
}

// Judged is the verdict on one revision.
type Judged struct {
	RequestID string              `json:"requestId"`
	Revision  string              `json:"revision"`
	Verdict   *validation.Verdict `json:"verdict"`
}
