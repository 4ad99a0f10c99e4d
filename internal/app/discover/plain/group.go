package plain

import (
	"bytes"
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// sharedDestination takes every application that disagrees with no other.
const sharedDestination = "default"

// Group gives the applications of two revisions their destinations. Nothing says
// which cluster they are for, so they share one unless they cannot: those that
// give one object in different forms, as sibling overlays do, go to destinations
// named for what tells their paths apart. What has no pods, such as shared
// templates, is taken to be in each of those too.
func Group(base, head []*discover.Rendered) (groupedBase, groupedHead []*discover.Rendered) {
	rivals, hasPods := map[string]map[string]bool{}, map[string]bool{}
	for _, applications := range [][]*discover.Rendered{base, head} {
		findRivals(applications, rivals)
		for _, application := range applications {
			hasPods[rootOf(application)] = hasPods[rootOf(application)] || slices.ContainsFunc(application.Documents, runsPods)
		}
	}
	destinations, apart := map[string]string{}, map[string]bool{}
	for dir, others := range rivals {
		destinations[dir] = distinction(dir, others)
		apart[destinations[dir]] = true
	}
	delete(apart, sharedDestination)
	names := slices.Sorted(maps.Keys(apart))

	group := func(applications []*discover.Rendered) (grouped []*discover.Rendered) {
		for _, application := range applications {
			dir := rootOf(application)
			if dir == "" {
				grouped = append(grouped, application)
				continue
			}
			destination := cmp.Or(destinations[dir], namedIn(dir, names))
			grouped = append(grouped, moved(application, cmp.Or(destination, sharedDestination), application.ID))
			if destination == "" && !hasPods[dir] && len(names) <= maxRepeats {
				for _, name := range names {
					grouped = append(grouped, moved(application, name, application.ID+"\x00"+name))
				}
			}
		}
		return grouped
	}
	return group(base), group(head)
}

// maxRepeats is more environments than a team has. A repository with more
// destinations is a collection of examples, which share nothing.
const maxRepeats = 12

// rootOf returns the folder of the plain application that leads to one, or "" if
// there is none or it names a cluster of its own.
func rootOf(application *discover.Rendered) string {
	root := application
	for root.Parent != nil {
		root = root.Parent
	}
	if !strings.HasPrefix(root.ID, idPrefix) || root.Destination != application.Destination {
		return ""
	}
	return root.Path
}

func moved(application *discover.Rendered, destination, id string) *discover.Rendered {
	rendered, definition := *application, *application.Application
	definition.ID, definition.Home, definition.Destination = id, definition.Destination, destination
	rendered.Application = &definition
	return &rendered
}

// runsPods needs to know no kind: whatever runs pods lists their containers.
func runsPods(document manifest.Document) bool {
	return document.Kind != "CustomResourceDefinition" && !strings.HasSuffix(document.Kind, "Template") && bytes.Contains(document.JSON, []byte(`"containers":`))
}

// findRivals notes, for each folder that disagrees with others, the parts of its
// path that one of them lacks.
func findRivals(applications []*discover.Rendered, rivals map[string]map[string]bool) {
	type giver struct {
		dir  string
		json []byte
	}
	givers := map[[4]string][]giver{}
	for _, application := range applications {
		dir := rootOf(application)
		for _, document := range application.Documents {
			// Applications of one cluster often each bring these, with labels of their own.
			if dir != "" && document.Name != "" && document.Kind != "Namespace" && document.Kind != "CustomResourceDefinition" {
				key := [4]string{path.Dir(document.APIVersion), document.Kind, cmp.Or(document.Namespace, application.Namespace), document.Name}
				givers[key] = append(givers[key], giver{dir, document.JSON})
			}
		}
	}
	for _, all := range givers {
		if !slices.ContainsFunc(all, func(other giver) bool { return other.dir != all[0].dir }) ||
			!slices.ContainsFunc(all, func(other giver) bool { return !bytes.Equal(other.json, all[0].json) }) {
			continue
		}
		shared := strings.Split(all[0].dir, "/")
		for _, one := range all {
			parts := strings.Split(one.dir, "/")
			shared = slices.DeleteFunc(shared, func(part string) bool { return !slices.Contains(parts, part) })
		}
		for _, one := range all {
			if rivals[one.dir] == nil {
				rivals[one.dir] = map[string]bool{}
			}
			for part := range strings.SplitSeq(one.dir, "/") {
				rivals[one.dir][part] = rivals[one.dir][part] || !slices.Contains(shared, part)
			}
		}
	}
}

// distinction is staging for cart/overlays/staging beside cart/overlays/production.
func distinction(dir string, distinct map[string]bool) string {
	parts := slices.DeleteFunc(strings.Split(dir, "/"), func(part string) bool { return !distinct[part] || part == "." || part == "overlays" })
	return cmp.Or(path.Join(parts...), sharedDestination)
}

// namedIn returns the longest of the destinations that a path spells, or "".
func namedIn(dir string, destinations []string) (found string) {
	for _, name := range destinations {
		if len(name) > len(found) && strings.Contains("/"+dir+"/", "/"+name+"/") {
			found = name
		}
	}
	return found
}
