package stores_test

import (
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/stores"
)

func TestSelectorsMeetExactlyTheLabelsThatTheyMatch(t *testing.T) {
	someLabels := rapid.MapOf(rapid.SampledFrom([]string{"a", "ab", "b", "c"}), rapid.SampledFrom([]string{"", "1", "11"}))
	property.Check(t, func(t *rapid.T) {
		// Each object has labels and a selector. A layer replaces, adds and removes some.
		labelsOf, selectorOf := map[*stores.Object]labels.Set{}, map[*stores.Object]labels.Set{}
		key := func(i int) stores.Key { return stores.Key{Kind: "Thing", Namespace: "shop", Name: strconv.Itoa(i)} }
		draw := func(i int) *stores.Object {
			has, selects := someLabels.Draw(t, "labels"), someLabels.Draw(t, "selector")
			o := &stores.Object{Key: key(i), Uses: []stores.Key{stores.LabelsKey("", "shop", has)}, Affects: []stores.Key{stores.SelectorKey("", "shop", selects)}}
			labelsOf[o], selectorOf[o] = has, selects
			return o
		}
		var stored []*stores.Object
		for i := range 30 {
			stored = append(stored, draw(i))
		}
		layer := map[stores.Key]*stores.Object{}
		for _, i := range rapid.SliceOf(rapid.IntRange(0, 40)).Draw(t, "layer") {
			if layer[key(i)] = nil; i%3 > 0 {
				layer[key(i)] = draw(i)
			}
		}
		view, asked := stores.NewSnapshot(stored...).With(layer), labels.Set(someLabels.Draw(t, "asked"))

		var selected, selecting []*stores.Object
		for i := range 41 {
			o, _ := view.Get(key(i))
			if o != nil && asked.AsSelector().Matches(labelsOf[o]) {
				selected = append(selected, o)
			}
			if o != nil && selectorOf[o].AsSelector().Matches(asked) {
				selecting = append(selecting, o)
			}
		}
		inOrder := func(objects []*stores.Object) []*stores.Object {
			slices.SortFunc(objects, func(a, b *stores.Object) int { return a.Key.Compare(b.Key) })
			return objects
		}
		require.Equal(t, inOrder(selected), view.Users(stores.SelectorKey("", "shop", asked)))
		require.Equal(t, inOrder(selecting), view.Affecting(stores.LabelsKey("", "shop", asked)))
		require.Empty(t, view.Users(stores.SelectorKey("another topic", "shop", asked)))
	})
}
