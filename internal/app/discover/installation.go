package discover

import (
	"encoding/json"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/digest"
)

// Installations tell apart the clusters of a repository in which each has a sync
// tool of its own, and so each is "this cluster" to its applications.
//
// One tool cannot hold two applications of one name. So where two roots lead to
// such, and their paths differ in one name only, as clusters/dev/root.yaml and
// clusters/prod/root.yaml do, that name is the cluster's.
//
// The walks of two revisions share them, one after the other.
type Installations struct {
	// paths end in such a name.
	paths map[string]bool
}

// Len grows when a walk finds more, which outdates the walks before it.
func (i *Installations) Len() int { return len(i.paths) }

// Installation names the cluster whose own sync tool is given the root that a
// file defines. It is "" unless the repository is known to have several.
func (s *Scope) Installation(file string) string {
	var names []string
	for at := file; at != path.Dir(at); at = path.Dir(at) {
		switch name := path.Base(at); {
		case !s.revision.Installations.paths[at]:
		case at == file:
			names = append(names, strings.TrimSuffix(name, path.Ext(name)))
		default:
			names = slices.Insert(names, 0, name)
		}
	}
	return strings.Join(names, "-")
}

// learn reports whether some applications show a new installation.
func (i *Installations) learn(applications []*Rendered) bool {
	known := i.Len()
	// A sibling is an application's ID, with its root's path around one name.
	type sibling struct{ id, before, after string }
	type sighting struct {
		name string
		of   *Rendered
	}
	first := map[sibling]sighting{}
	for _, r := range applications {
		root := r
		for root.Parent != nil {
			root = root.Parent
		}
		names := strings.Split(root.File(), "/")
		for at, name := range names {
			key := sibling{r.ID, path.Join(names[:at]...), path.Join(names[at+1:]...)}
			other, seen := first[key]
			if !seen {
				first[key] = sighting{name, r}
			} else if other.name != name && digestOfDefinition(other.of) != digestOfDefinition(r) {
				i.add(path.Join(key.before, name), path.Join(key.before, other.name))
			}
		}
	}
	return i.Len() > known
}

func (i *Installations) add(paths ...string) {
	if i.paths == nil {
		i.paths = map[string]bool{}
	}
	for _, at := range paths {
		i.paths[at] = true
	}
}

func digestOfDefinition(r *Rendered) string {
	var definition any
	_ = json.Unmarshal(r.Definition.JSON, &definition) // Nil without a Definition.
	return digest.JSON(definition)
}
