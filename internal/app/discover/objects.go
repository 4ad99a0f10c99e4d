package discover

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// objects finds what some applications have rendered. Each index is built when
// it is first needed, since most repositories need none.
type objects struct {
	applications []*Rendered
	byKind       once[[2]string, *kindIndex]
	byLabel      once[question, []object]
}

type kindIndex struct {
	all           []object
	byDestination map[string][]object
	byName        map[[3]string][]object
}

// object is one document of an application's output.
type object struct {
	owner *Rendered
	index int
}

func (o object) document() manifest.Document { return o.owner.Documents[o.index] }
func (o object) namespace() string           { return cmp.Or(o.document().Namespace, o.owner.Namespace) }

func newObjects(applications []*Rendered) *objects {
	// The order in which they were rendered must not show in an answer.
	return &objects{applications: slices.SortedStableFunc(slices.Values(applications), func(a, b *Rendered) int { return strings.Compare(a.ID, b.ID) })}
}

func (o *objects) find(destination string, q question) []object {
	index := o.byKind.get([2]string{q.Args[0], q.Args[1]}, func() *kindIndex { return o.indexKind(q.Args[0], q.Args[1]) })
	switch q.Verb {
	case askObject:
		found := index.byName[[3]string{destination, q.Args[2], q.Args[3]}]
		return found[:min(1, len(found))]
	case askLabelled:
		return o.byLabel.get(q, func() []object {
			return slices.DeleteFunc(slices.Clone(index.all), func(found object) bool { return labelOf(found.document(), q.Args[2]) != q.Args[3] })
		})
	}
	return index.byDestination[destination]
}

func (o *objects) indexKind(group, kind string) *kindIndex {
	index := &kindIndex{byDestination: map[string][]object{}, byName: map[[3]string][]object{}}
	for _, application := range o.applications {
		for i, document := range application.Documents {
			if document.Kind != kind || groupOf(document.APIVersion) != group {
				continue
			}
			found, destination := object{application, i}, application.Destination
			name := [3]string{destination, found.namespace(), document.Name}
			index.all = append(index.all, found)
			index.byDestination[destination] = append(index.byDestination[destination], found)
			index.byName[name] = append(index.byName[name], found)
		}
	}
	return index
}

func labelOf(document manifest.Document, label string) string {
	var object struct {
		Metadata struct{ Labels map[string]string }
	}
	_ = json.Unmarshal(document.JSON, &object) // What has the wrong type is no label.
	return object.Metadata.Labels[label]
}

func digestOfObjects(found []object) string {
	sum := digest.New()
	for _, o := range found {
		sum.Add(o.namespace(), o.owner.render.digests[o.index])
	}
	return sum.String()
}
