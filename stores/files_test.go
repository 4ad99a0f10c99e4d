package stores_test

import (
	"context"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/stores"
)

type stateFolder struct {
	t        *testing.T
	dir      string
	kind     *stores.Kind
	store    *stores.Store
	provider *stores.FileProvider
}

func newStateFolder(t *testing.T, first string) *stateFolder {
	f := &stateFolder{t: t, dir: t.TempDir(), kind: &stores.Kind{Kind: "Service", Versions: []string{"v1"}}, store: stores.NewStore()}
	catalog, err := stores.NewCatalog(f.kind)
	require.NoError(t, err)
	f.write(first)
	f.provider, err = stores.NewFileProvider(t.Context(), stores.FileConfig{Catalog: catalog, Store: f.store, Paths: []string{f.dir}})
	require.NoError(t, err)
	return f
}

func (f *stateFolder) write(text string) {
	next := filepath.Join(f.dir, "next")
	require.NoError(f.t, os.WriteFile(next, []byte(text), 0o600))
	require.NoError(f.t, os.Rename(next, filepath.Join(f.dir, "state.yaml")))
}

func (f *stateFolder) presence(name string) stores.Presence {
	_, presence := f.provider.Snapshot().Get(f.kind.Key("default", name))
	return presence
}

func serviceFile(name, port string) string {
	return "---\n{apiVersion: v1, kind: Service, metadata: {name: " + name + ", resourceVersion: '1'}, spec: {ports: [{port: " + port + "}]}}\n"
}

func TestReloadAppliesOnlyTheDifferences(t *testing.T) {
	f := newStateFolder(t, serviceFile("same", "80")+serviceFile("edited", "80")+serviceFile("gone", "80"))
	f.store.Update(func(tx *stores.Txn) { tx.Put(&stores.Object{Key: f.kind.Key("default", "foreign"), Kind: f.kind}) })
	changes := map[string]stores.ObjectChange{}
	_, stop := f.store.Watch(func(update stores.Update) {
		for _, change := range update.Changes {
			changes[change.Key.Name] = change
		}
	})
	defer stop()

	f.write("# Moved down a line.\n" + serviceFile("new", "80") + serviceFile("edited", "81") + serviceFile("same", "80"))
	require.NoError(t, f.provider.Reload(t.Context()))

	require.Len(t, changes, 3)
	assert.NotNil(t, changes["new"].New)
	assert.NotEqual(t, changes["edited"].Old.Revision, changes["edited"].New.Revision)
	assert.Equal(t, stores.Absent, f.presence("gone"))
	assert.Equal(t, stores.Present, f.presence("foreign"))
}

func TestFollowingFilesKeepsTheLastGoodState(t *testing.T) {
	f := newStateFolder(t, serviceFile("a", "80"))
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- f.provider.Run(ctx) }()
	defer func() {
		cancel()
		assert.NoError(t, <-done)
	}()

	f.write(serviceFile("b", "["))
	require.Eventually(t, func() bool { return f.provider.Snapshot().Stale() != "" }, time.Minute, 5*time.Millisecond)
	assert.Contains(t, f.provider.Snapshot().Stale(), "state.yaml:2")
	assert.Equal(t, stores.Present, f.presence("a"))

	f.write(serviceFile("b", "80"))
	require.Eventually(t, func() bool { return f.presence("b") == stores.Present }, time.Minute, 5*time.Millisecond)
	assert.Equal(t, stores.Absent, f.presence("a"))
	assert.Empty(t, f.provider.Snapshot().Stale())
}

func TestASnapshotIsNotTakenForTheWholeCluster(t *testing.T) {
	path := filepath.Join(t.TempDir(), "snapshot.yaml")
	require.NoError(t, os.WriteFile(path, []byte("{apiVersion: preroll.dev/v1, kind: Snapshot}"), 0o600))
	_, err := stores.NewFileProvider(t.Context(), stores.FileConfig{Catalog: ruletest.Pipeline(t).Catalog(), Store: stores.NewStore(), Paths: []string{path}})
	assert.ErrorContains(t, err, "snapshot.yaml:1: only `preroll check --state` reads a snapshot")
}

func TestAFileThatIsBeingRewrittenEmptiesNoState(t *testing.T) {
	f := newStateFolder(t, serviceFile("a", "80"))
	for _, text := range []string{"", "error: You must be logged in to the server\n", "apiVersion: v1\nitems:\n", "code: 502\n"} {
		f.write(text)
		require.Error(t, f.provider.Reload(t.Context()), text)
		assert.Equal(t, stores.Present, f.presence("a"), text)
		assert.Contains(t, f.provider.Snapshot().Stale(), "state.yaml", text)
	}

	f.write("{apiVersion: v1, kind: List, items: []}")
	require.NoError(t, f.provider.Reload(t.Context()))
	assert.Equal(t, stores.Absent, f.presence("a"))
	assert.Contains(t, f.provider.Snapshot().Stale(), "taken to be empty")
}

func TestAnEncryptedObjectIsUnknown(t *testing.T) {
	f := newStateFolder(t, "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: 'ENC[x]'}, sops: {mac: 'ENC[x]'}}")
	assert.Equal(t, stores.Unknown, f.presence("a"))
	f.write(serviceFile("b", "80"))
	require.NoError(t, f.provider.Reload(t.Context()))
	assert.Equal(t, stores.Absent, f.presence("a"))
}
