package report

import (
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// overview is what a reviewer of a repository reads first. It is empty for any
// other verdict, and for a change that alters no application.
type overview struct {
	// Images has a line for each new image, with the applications that get it.
	Images []remark
	// Destinations lists the applications that change.
	Destinations []destinationView
	Diffs        []diffView
}

type destinationView struct {
	Name         string
	Applications []applicationView
}

type applicationView struct {
	// Release is what its Rollouts do, and Objects what becomes of its objects.
	Name, Release, Objects string
}

// diffView is one difference, which a shared base can make in many applications.
type diffView struct {
	Title, Where string
	Lines        []string
}

func overviewOf(verdict *validation.Verdict) overview {
	changed := slices.DeleteFunc(slices.Clone(verdict.Applications), func(a validation.Application) bool { return !a.Changed })
	return overview{Images: newImages(changed), Destinations: destinations(verdict, changed), Diffs: diffs(changed)}
}

func on(name, destination string) string { return joinPresent(" on ", name, destination) }

// placed is something that one application has.
type placed[T any] struct {
	item  T
	where string
}

func places[T any](group []*placed[T]) string {
	names := make([]string, len(group))
	for i, member := range group {
		names[i] = member.where
	}
	return some(slices.Compact(names), gapObjects+1)
}

func newImages(applications []validation.Application) (lines []remark) {
	var all []placed[string]
	for _, a := range applications {
		for _, diff := range a.Diffs {
			for _, image := range diff.Images {
				// Of two tags of one image, the name is said once.
				if i := strings.LastIndexByte(image.Old, ':') + 1; i > 0 && strings.HasPrefix(image.New, image.Old[:i]) {
					image.New = image.New[i:]
				}
				all = append(all, placed[string]{image.Old + " → " + image.New, on(a.Name, a.Destination)})
			}
		}
	}
	for _, group := range groupBy(all, func(image *placed[string]) string { return image.item }) {
		lines = append(lines, remark{group[0].item, places(group)})
	}
	return lines
}

// destinations puts first the applications in which a Rollout moves, since a long
// list is cut short.
func destinations(verdict *validation.Verdict, changed []validation.Application) (views []destinationView) {
	releases := releasesOf(verdict)
	for _, group := range groupBy(changed, func(a *validation.Application) string { return a.Destination }) {
		view := destinationView{Name: group[0].Destination}
		var quiet []applicationView
		for _, a := range group {
			row := applicationView{a.Name, some(releases[[2]string{a.Destination, a.Name}], 1), objectsText(a)}
			if row.Release == "" {
				quiet = append(quiet, row)
			} else {
				view.Applications = append(view.Applications, row)
			}
		}
		view.Applications = append(view.Applications, quiet...)
		views = append(views, view)
	}
	return views
}

// releasesOf says what the Rollouts will do, by destination and application.
func releasesOf(verdict *validation.Verdict) map[[2]string][]string {
	o, releases := outlookOf(verdict), map[[2]string][]string{}
	for _, group := range singly(pointersTo(verdict.Plans)) {
		if p := group[0]; p.Trigger != plan.TriggerNone || o.isBroken(p) {
			key := [2]string{p.Destination, p.Application}
			releases[key] = append(releases[key], objectName(p.Object)+" "+o.of(group))
		}
	}
	return releases
}

func objectsText(a *validation.Application) string {
	counts := map[validation.Action]int{}
	for _, diff := range a.Diffs {
		counts[diff.Action]++
	}
	var parts []string
	for _, action := range []validation.Action{validation.ActionDelete, validation.ActionOrphan, validation.ActionCreate, validation.ActionUpdate} {
		if n := counts[action]; n > 0 {
			parts = append(parts, count(n, "object")+" "+actionText(action))
		}
	}
	var state string
	switch {
	case a.Skipped:
		state = joinPresent(": ", "not checked", a.Reason)
	case a.Added:
		state = "a new application"
	case a.Removed:
		state = "the application is removed"
	}
	return joinPresent("; ", state, strings.Join(parts, ", "))
}

func actionText(action validation.Action) string {
	switch action {
	case validation.ActionCreate:
		return "added"
	case validation.ActionDelete:
		return "deleted"
	case validation.ActionOrphan:
		return "left in the cluster"
	}
	return "changed"
}

func diffs(applications []validation.Application) (views []diffView) {
	var all []placed[*validation.Diff]
	for _, a := range applications {
		for i := range a.Diffs {
			all = append(all, placed[*validation.Diff]{&a.Diffs[i], on(a.Name, a.Destination)})
		}
	}
	alike := func(d *placed[*validation.Diff]) [4]string {
		return [4]string{d.item.Object.Kind, d.item.Object.Name, string(d.item.Action), d.item.Text}
	}
	for _, group := range groupBy(all, alike) {
		diff := group[0].item
		view := diffView{Title: diff.Object.Kind + " " + diff.Object.Name + " is " + actionText(diff.Action), Where: places(group)}
		if view.Lines = strings.Split(strings.TrimSuffix(diff.Text, "\n"), "\n"); diff.Text == "" {
			view.Lines = []string{"The object is too large to show."}
		}
		views = append(views, view)
	}
	return views
}
