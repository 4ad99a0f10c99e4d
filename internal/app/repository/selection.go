package repository

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/base/spelling"
)

// isSelected applies --app and --destination. The name of a generator stands for
// the applications that it makes.
func (r *Repository) isSelected(a *discover.Rendered) bool {
	named := len(r.Applications) == 0 || slices.Contains(r.Applications, a.Name)
	for parent := a.Parent; parent != nil && parent.Generator; parent = parent.Parent {
		named = named || slices.Contains(r.Applications, parent.Name)
	}
	return named && (len(r.Destinations) == 0 || a.Generator || slices.Contains(r.Destinations, a.Destination))
}

// checkSelection refuses a name that picks nothing, which would allow any change.
func (r *Repository) checkSelection(all []*discover.Rendered) error {
	var names, destinations []string
	for _, a := range all {
		if names = append(names, a.Name); !a.Generator {
			destinations = append(destinations, a.Destination)
		}
	}
	if err := cmp.Or(checkNames("application", r.Applications, names), checkNames("destination", r.Destinations, destinations)); err != nil {
		return err
	}
	if len(r.Applications) > 0 && !slices.ContainsFunc(all, r.isSelected) {
		return fmt.Errorf("%s is not applied to %s\n  fix: leave out --app or --destination", some(r.Applications, namesShown), some(r.Destinations, namesShown))
	}
	return nil
}

// namesShown is how many names fit on a line of an error.
const namesShown = 8

func checkNames(what string, wanted, known []string) error {
	known = slices.Compact(slices.Sorted(slices.Values(known)))
	for _, name := range wanted {
		if _, found := slices.BinarySearch(known, name); found {
			continue
		}
		fix := "name one of " + some(known, namesShown)
		if nearest := spelling.Nearest(name, known); nearest != "" {
			fix = "did you mean " + nearest + "?"
		}
		return fmt.Errorf("the repository has no %s %q\n  fix: %s", what, name, fix)
	}
	return nil
}

// some lists the first few names and counts the rest.
func some(names []string, limit int) string {
	if len(names) <= limit+1 {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:limit], ", "), len(names)-limit)
}
