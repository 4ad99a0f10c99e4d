package stores_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/stores"
)

// widgets use and affect the widgets that their labels name.
func widgets(t require.TestingT) (*stores.Kind, *stores.Catalog) {
	kind := &stores.Kind{Group: "example.com", Kind: "Widget", Versions: []string{"v2", "v1"}, Merge: func(_, _ *stores.Object) {}}
	kind.Links = func(o *stores.Object) (uses, affects []stores.Key) {
		return []stores.Key{kind.Key("shop", o.Labels["uses"])}, []stores.Key{kind.Key("shop", o.Labels["affects"])}
	}
	catalog, err := stores.NewCatalog(kind)
	require.NoError(t, err)
	return kind, catalog
}

func widget(t require.TestingT, catalog *stores.Catalog, metadata string) *stores.Object {
	o, err := catalog.Decode(fmt.Appendf(nil, `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{%s}}`, metadata), stores.DecodeOptions{Namespace: "shop"})
	require.NoError(t, err)
	return o
}

// model is the plain map that a snapshot must equal: name to revision and links.
type model map[string]*stores.Object

func (m model) requireEqual(t require.TestingT, kind *stores.Kind, s *stores.Snapshot) {
	revisions := func(objects []*stores.Object) (list []string) {
		for _, o := range objects {
			list = append(list, o.Key.Name+"@"+o.Revision)
		}
		return list
	}
	where := func(label, name string) (found []*stores.Object) {
		for _, key := range slices.Sorted(maps.Keys(m)) {
			if label == "" || m[key].Labels[label] == name {
				found = append(found, m[key])
			}
		}
		return found
	}
	require.Equal(t, revisions(where("", "")), revisions(s.List(kind.GroupKind(), "shop")))
	for _, name := range names() {
		key := kind.Key("shop", name)
		o, presence := s.Get(key)
		if m[name] == nil {
			require.Equal(t, stores.Absent, presence)
		} else {
			require.Equal(t, m[name].Revision, o.Revision)
		}
		require.Equal(t, revisions(where("uses", name)), revisions(s.Users(key)))
		require.Equal(t, revisions(where("affects", name)), revisions(s.Affecting(key)))
	}
}

func names() []string { return strings.Split("abcdef", "") }

func TestOverlayEqualsAnEditedMapAndNeverLeaks(t *testing.T) {
	kind, catalog := widgets(t)
	property.Check(t, func(t *rapid.T) {
		name := rapid.SampledFrom(names())
		draw := func(own string) *stores.Object {
			return widget(t, catalog, fmt.Sprintf(`"name":%q,"labels":{"uses":%q,"affects":%q}`, own, name.Draw(t, "uses"), name.Draw(t, "affects")))
		}
		store, stored := stores.NewStore(), model{}
		store.Update(func(tx *stores.Txn) { tx.Know(stores.Scope{}) })
		taken := map[*stores.Snapshot]model{}
		for range rapid.IntRange(1, 12).Draw(t, "rounds") {
			own := name.Draw(t, "name")
			store.Update(func(tx *stores.Txn) {
				if rapid.IntRange(0, 3).Draw(t, "put") == 0 {
					tx.Delete(kind.Key("shop", own))
					delete(stored, own)
					return
				}
				stored[own] = draw(own)
				tx.Put(stored[own])
			})
			base, edited := store.Snapshot(), maps.Clone(stored)
			overlays := map[string]*stores.StoreOverlay{kind.Aliases()[0]: {}, kind.Aliases()[1]: {}}
			for _, own := range rapid.SliceOfDistinct(name, rapid.ID).Draw(t, "edits") {
				overlay := overlays[rapid.SampledFrom(kind.Aliases()).Draw(t, "alias")]
				if rapid.Bool().Draw(t, "delete") {
					overlay.Deletions = append(overlay.Deletions, kind.Key("shop", own))
					delete(edited, own)
				} else {
					edited[own] = draw(own)
					overlay.Modifications = append(overlay.Modifications, edited[own])
				}
			}
			proposal, err := catalog.Resolve(base, overlays)
			require.NoError(t, err)
			_, after := proposal.Views(base)
			taken[base] = maps.Clone(stored)
			taken[after] = edited
		}
		for snapshot, want := range taken {
			want.requireEqual(t, kind, snapshot)
		}
	})
}

func TestAListOfAllNamespacesIsInKeyOrder(t *testing.T) {
	kind, catalog := widgets(t)
	var all []*stores.Object
	for _, namespace := range names() {
		for _, name := range names() {
			all = append(all, widget(t, catalog, fmt.Sprintf(`"namespace":%q,"name":%q`, namespace, name)))
		}
	}
	added, last := all[7], all[len(all)-1]
	stored := slices.DeleteFunc(slices.Clone(all), func(o *stores.Object) bool { return o == added })
	view := stores.NewSnapshot(stored...).With(map[stores.Key]*stores.Object{added.Key: added, all[0].Key: all[0], last.Key: nil})

	assert.Equal(t, all[:len(all)-1], view.List(kind.GroupKind(), ""))
	assert.Equal(t, all[6:12], view.List(kind.GroupKind(), "b"))
	assert.True(t, view.HasAny(kind.GroupKind(), ""))
	assert.False(t, view.HasAny(kind.GroupKind(), "shop"))
	assert.False(t, view.HasAny(stores.NamespaceKey("").GroupKind(), ""))
}

func TestAProposalKeepsItsOldObjectsOnALaterState(t *testing.T) {
	kind, catalog := widgets(t)
	at := func(version string) *stores.Object {
		return widget(t, catalog, fmt.Sprintf(`"name":"a","resourceVersion":%q`, version))
	}
	old := at("1")
	base := stores.NewSnapshot(old)
	proposal, err := catalog.Resolve(base, map[string]*stores.StoreOverlay{kind.Aliases()[0]: {Modifications: []*stores.Object{at("")}}})
	require.NoError(t, err)
	for _, state := range []*stores.Snapshot{base, stores.NewSnapshot(at("2")), stores.NewSnapshot()} {
		before, _ := proposal.Views(state)
		found, _ := before.Get(old.Key)
		assert.Same(t, old, found)
	}
}

func TestAdmissionOverlayTrustsTheRequestOverTheCache(t *testing.T) {
	kind, catalog := widgets(t)
	at := func(name, version string) *stores.Object {
		return widget(t, catalog, fmt.Sprintf(`"name":%q,"resourceVersion":%q`, name, version))
	}
	base := stores.NewSnapshot(at("updated", "1"), at("recreated", "1"))
	overlay := &stores.StoreOverlay{
		Merged: true, Additions: []*stores.Object{at("recreated", "5")},
		Modifications: []*stores.Object{at("updated", "3")}, Previous: []*stores.Object{at("updated", "2")},
	}
	proposal, err := catalog.Resolve(base, map[string]*stores.StoreOverlay{kind.Aliases()[0]: overlay, kind.Aliases()[1]: overlay})
	require.NoError(t, err)
	assert.Len(t, proposal.Changes, 2, "an object under two aliases counts once")
	before, after := proposal.Views(base)
	old, _ := before.Get(kind.Key("shop", "updated"))
	assert.Equal(t, "2", old.Revision)
	_, presence := before.Get(kind.Key("shop", "recreated"))
	assert.Equal(t, stores.Absent, presence)
	written, _ := after.Get(kind.Key("shop", "updated"))
	assert.Same(t, overlay.Modifications[0], written)
}

func TestAbsentDiffersFromUnknown(t *testing.T) {
	kind, _ := widgets(t)
	store := stores.NewStore()
	presence := func(namespace string) stores.Presence {
		_, p := store.Snapshot().Get(kind.Key(namespace, "a"))
		return p
	}
	assert.Equal(t, stores.Unknown, presence("shop"))
	store.Update(func(tx *stores.Txn) {
		tx.Know(stores.Scope{})
		tx.Cover(stores.Scope{Kind: kind.GroupKind(), Namespace: "bank"}, "forbidden")
	})
	assert.Equal(t, stores.Absent, presence("shop"))
	assert.Equal(t, stores.Unknown, presence("bank"))
	_, err := store.Fetch(t.Context(), kind.Key("bank", "a"))
	assert.ErrorContains(t, err, "forbidden")
}

func TestWhoOwnsReplicas(t *testing.T) {
	_, catalog := widgets(t)
	lastApplied := func(spec string) string {
		quoted, err := json.Marshal(`{"spec":{` + spec + `}}`)
		require.NoError(t, err)
		return `"annotations":{"kubectl.kubernetes.io/last-applied-configuration":` + string(quoted) + `}`
	}
	managers := func(specs ...string) string {
		for i := range specs {
			specs[i] = `{"fieldsV1":{"f:spec":{` + specs[i] + `}}}`
		}
		return `"managedFields":[` + strings.Join(specs, ",") + `]`
	}
	const replicas, template = `"f:replicas":{}`, `"f:template":{}`
	for metadata, want := range map[string]bool{
		`"labels":{}`:                             false,
		lastApplied(`"replicas":3`):               false,
		lastApplied(`"paused":true`):              true,
		managers(replicas + "," + template):       false,
		managers(replicas, template):              true,
		managers(replicas, replicas+","+template): true,
		managers(template):                        false,
	} {
		assert.Equal(t, want, widget(t, catalog, `"name":"a",`+metadata).ForeignReplicas, metadata)
	}
}
