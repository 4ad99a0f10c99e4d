package api

import (
	"maps"
	"slices"

	"github.com/preroll-dev/preroll/internal/proposal"
	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// namespaceSet collects the namespaces that an answer tells something about.
// Cluster-scoped objects are there for every namespace to use, and add none.
type namespaceSet map[string]bool

func (s namespaceSet) addKeys(keys ...stores.Key) {
	for _, key := range keys {
		if home := key.Home(); home != "" {
			s[home] = true
		}
	}
}

func (s namespaceSet) add(ref plan.ObjectRef) { s.addKeys(stores.KeyOf(ref)) }

func (s namespaceSet) list() []string { return slices.Collect(maps.Keys(s)) }

// namespacesRead includes those that the change only refers to: a verdict
// without findings reveals that the object there exists.
func namespacesRead(change *proposal.Proposal) []string {
	s := namespaceSet{}
	s.addKeys(change.Deleted...)
	for _, o := range change.Written {
		s.addKeys(o.Key)
		s.addKeys(o.Uses...)
		s.addKeys(o.Affects...)
	}
	return s.list()
}

func namespacesInVerdict(v *validation.Verdict) []string {
	s := namespaceSet{}
	for _, f := range v.Findings {
		s.add(f.Object)
		for _, related := range f.Related {
			s.add(related.Object)
		}
	}
	for _, gap := range v.NotChecked {
		s.add(gap.Object)
	}
	for _, p := range v.Plans {
		s.add(p.Object)
		for _, write := range p.Writes {
			s.add(write.Object)
		}
	}
	return s.list()
}
