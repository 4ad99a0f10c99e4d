package route

import (
	"cmp"
	"slices"
	"sort"
)

// Positions finds the items of a list by name. Many Rollouts may share one Ingress or
// VirtualService, and each should read only the routes that concern it.
type Positions struct{ sorted []namedPosition }

type namedPosition struct {
	name     string
	position int
}

// positionsOf files each position of a list under the names that its item has.
func positionsOf[T any](list []T, names func(item *T) []string) Positions {
	var sorted []namedPosition
	for i := range list {
		for _, name := range names(&list[i]) {
			sorted = append(sorted, namedPosition{name, i})
		}
	}
	slices.SortFunc(sorted, func(a, b namedPosition) int { return cmp.Compare(a.name, b.name) })
	return Positions{sorted}
}

func (p Positions) search(name string) int {
	return sort.Search(len(p.sorted), func(i int) bool { return p.sorted[i].name >= name })
}

// Of returns, in order, the positions of the items with one of these names.
func (p Positions) Of(names ...string) []int {
	var positions []int
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		for i := p.search(name); i < len(p.sorted) && p.sorted[i].name == name; i++ {
			positions = append(positions, p.sorted[i].position)
		}
	}
	slices.Sort(positions)
	return slices.Compact(positions)
}

// mostNear is more routes than an object of a single application has.
const mostNear = 20

// Near returns the names among which to look for a misspelt one, in the list's order:
// all of a short list, and of a long one those that sort next to it.
func (p Positions) Near(name string) []string {
	first := max(min(p.search(name)-mostNear/2, len(p.sorted)-mostNear), 0)
	near := slices.Clone(p.sorted[first:min(first+mostNear, len(p.sorted))])
	slices.SortStableFunc(near, func(a, b namedPosition) int { return cmp.Compare(a.position, b.position) })
	names := make([]string, len(near))
	for i := range near {
		names[i] = near[i].name
	}
	return names
}
