// Package discover finds the applications of a GitOps repository at one
// revision, and renders them. It knows no sync tool: each is a Tool.
package discover

import (
	"context"
	"io/fs"
	"path"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// Tool is a sync tool. It keeps no state, and is called concurrently.
type Tool interface {
	// Roots returns the applications that the repository's files define as they
	// are written. The walk drops a root that another application renders too, or
	// whose file another application builds into definitions.
	Roots(ctx context.Context, scope *Scope) ([]*Application, error)
	// Define returns the application that a document of parent's output defines,
	// or nil. It is called for every document, so it must be quick. A faulty
	// definition gives an application whose Render fails. The document's Origin is
	// nil if it comes from the cache; Render is never called on such an application.
	Define(scope *Scope, parent *Application, document manifest.Document) *Application
}

// Application is one unit that a sync tool applies.
type Application struct {
	// ID is the same at every revision, and unique in the repository. It is not shown.
	ID string
	// Name is what reports and --app call it.
	Name string
	// Kind is what the tool calls it, such as Application, HelmRelease or chart.
	Kind string
	// Destination names the cluster. Its objects are what Scope.Object finds.
	Destination string
	// Home is the destination in which Scope.Object looks, if that is another one.
	Home string
	// Namespace is for the objects that name none.
	Namespace string
	// Definition is the object that defines it, if there is one.
	Definition manifest.Document
	// Path is its file or folder in the repository, if it has no Definition.
	Path string

	// Generator marks what only defines other applications, as an ApplicationSet
	// does. Its documents go to Tool.Define, and to no cluster.
	Generator bool
	// Prunes is whether an object that it no longer renders is deleted.
	Prunes bool
	// Cascades is whether deleting it deletes its objects.
	Cascades bool
	// Suspended is whether the tool applies no change to it for now.
	Suspended bool
	// Needs are the objects without which the tool does not apply it.
	Needs []Need

	// Settings spells out whatever Render depends on, beyond Definition and what
	// it reads through its Scope. It is part of the cache's key.
	Settings string
	// Render may read nothing but through the Scope that it is given. It returns
	// an *Unrenderable if the source cannot be rendered here. Any other error is a
	// fault of the source: best an *manifest.Error, or several joined. Files are
	// named by their path from the top of their repository.
	Render func(ctx context.Context, scope *Scope) (Output, error)
}

// Need is an object that a field of an application's Definition names.
type Need struct {
	Group, Kind, Namespace, Name string
	Field                        plan.FieldPath
}

func (n Need) String() string { return n.Kind + " " + path.Join(n.Namespace, n.Name) }

// Output is what an application would apply.
type Output struct {
	Documents []manifest.Document
	// Missing gives the cause for each part that could not be rendered, such as
	// one of several sources. What Documents lack is then not taken for deleted.
	Missing []string
	// Assumed says what had to be made up, such as an encrypted value. Documents
	// still hold every object.
	Assumed []string
}

// Unrenderable says that a source cannot be rendered here, through no fault of
// its own. It is reported as not checked.
type Unrenderable struct {
	// Cause is a short clause that does not name the application, since those with
	// equal causes share a line: "the plugin sops renders it".
	Cause string
}

func (e *Unrenderable) Error() string { return e.Cause }

// Files are one repository's files at one revision. They follow links, but none
// that leaves the repository.
type Files interface {
	fs.ReadLinkFS
	// RealName resolves the links in a name.
	RealName(name string) (string, error)
	// Prefetch announces files that are about to be read.
	Prefetch(names []string, inFolder func(name string) bool)
}

// Cluster is a destination as the project file describes it.
type Cluster struct {
	Name, Server        string
	Labels, Annotations map[string]string
	// KubeVersion is empty if unknown. APIVersions are those beyond Kubernetes'
	// own, as GROUP/VERSION or GROUP/VERSION/KIND.
	KubeVersion string
	APIVersions []string
}
