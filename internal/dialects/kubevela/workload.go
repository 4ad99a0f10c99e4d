package kubevela

import (
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/stores"
)

// The labels that KubeVela puts on a live workload.
const (
	componentLabel   = "app.oam.dev/component"
	appRevisionLabel = "app.oam.dev/appRevision"
)

// workloadKind returns nil for a kind that the controller cannot roll.
func (c *component) workloadKind() *stores.Kind {
	for _, kind := range [...]*stores.Kind{workload.Deployments, workload.StatefulSets, workload.CloneSets} {
		if kind.GroupKind() == c.Kind {
			return kind
		}
	}
	return nil
}

// workloadKey names the live workload, where the revision says enough. Each
// revision has a Deployment of its own; the other kinds are one for all.
func (c *component) workloadKey(namespace string) (key stores.Key, named bool) {
	switch kind := c.workloadKind(); kind {
	case nil:
		return stores.Key{}, false
	case workload.Deployments:
		return kind.Key(namespace, c.Revision), c.Revision != ""
	default:
		return kind.Key(namespace, c.Name), true
	}
}

// liveWorkload finds the workload of a side's component, whose kind must be supported.
func (s *side) liveWorkload(view *stores.Snapshot) (*stores.Object, stores.Presence) {
	namespace := s.key.Namespace
	if key, named := s.component.workloadKey(namespace); named {
		return view.Get(key)
	}
	// Without the component's revision name, only labels lead to its Deployment.
	wanted := map[string]string{componentLabel: s.component.Name, appRevisionLabel: s.key.Name}
	for o := range view.EachUser(stores.SelectorKey(s.component.Kind.Kind, namespace, wanted)) {
		return o, stores.Present
	}
	if view.Knows(s.component.Kind, namespace) {
		return nil, stores.Absent
	}
	return nil, stores.Unknown
}
