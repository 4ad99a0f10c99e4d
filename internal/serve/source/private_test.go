package source

import (
	"crypto/rand"
	"log/slog"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/pipeline"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/stores"
)

const secretManifest = "---\n{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: hunter2}}\n"

// idleManager has restored its sources from dataDir, and does not run.
func idleManager(t *testing.T, dataDir string, names ...string) *Manager {
	p, err := pipeline.New(pipeline.Config{Checks: []pipeline.Check{policy.Check{}}})
	require.NoError(t, err)
	var specs []config.Source
	for _, name := range names {
		specs = append(specs, config.Source{Name: name, Namespace: "shop", MaxSize: 1 << 20})
	}
	m, err := NewManager(t.Context(), Config{
		Pipeline: p, Store: stores.NewStore(), Bus: events.NewEventBus(0), DataDir: dataDir, Logger: slog.New(slog.DiscardHandler),
	}, specs)
	require.NoError(t, err)
	return m
}

func plainText(t *testing.T, c *Content) string {
	if !c.IsArchive() {
		return string(c.Body)
	}
	text, err := gunzip(c.Body, 1<<20)
	require.NoError(t, err)
	return string(text)
}

func TestTheStoredCopyHoldsNoPrivateValue(t *testing.T) {
	a := policyNamed("a")
	pod := func(container string) string {
		return "---\n{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, " + container + "}]}}\n"
	}
	for name, c := range map[string]struct {
		body  string
		omits omission
	}{
		"a Secret":       {a + secretManifest, omitsValues},
		"in a List":      {a + "---\n{apiVersion: v1, kind: List, items: [" + secretManifest[4:] + "]}", omitsValues},
		"an env value":   {a + pod("env: [{name: A, value: hunter2}]"), omitsValues},
		"a header":       {a + pod("livenessProbe: {httpGet: {httpHeaders: [{name: A, value: hunter2}]}}"), omitsValues},
		"a repeated key": {a + pod("env: [{name: A, value: hunter2}], env: []"), omitsFiles},
		"beside odd text": {a + secretManifest + `---
{apiVersion: example.com/v1, kind: Note, metadata: {name: note}, text: "\x7f\x85\uFFFE\U0001F600\0<\n---\n{{ a }}", "<<": 1e400}`, omitsValues},
		"in an archive":      {archiveOf(t, "a.yaml", a, "s.yaml", secretManifest), omitsValues},
		"in the other files": {archiveOf(t, "a.yaml", a, ".env", "A=hunter2", "values.yaml", "password: hunter2"), omitsFiles},
	} {
		r := mustRead(t, c.body, nil)
		assert.Equal(t, c.omits, r.Omits, name)
		entry, err := entryFor(r, 0)
		require.NoError(t, err)
		kept, err := decodeEntry("team", entry)
		require.NoError(t, err)
		assert.NotContains(t, plainText(t, kept.content), "hunter2", name)

		back, err := decodeKept(t.Context(), catalog(t), kept)
		require.NoError(t, err, name)
		assert.Equal(t, newContent([]byte(c.body)).Revision, back.id(), name)
		assert.True(t, back.resembles(r), name)
	}
}

func TestWhoGetsWhichContent(t *testing.T) {
	body, dir := policyNamed("a")+secretManifest, t.TempDir()
	require.NoError(t, idleManager(t, dir).dir.save(&mustRead(t, body, nil).record))
	s := idleManager(t, dir, "team").all()["team"]
	_, err := s.status.Load().Accepted.ContentFor(true, false)
	require.ErrorIs(t, err, ErrNotHeld, "a masked copy is never passed off as the content")

	s.receive(t.Context(), fetched{content: newContent([]byte(body))})
	s.publish()
	accepted := s.status.Load().Accepted
	content, err := accepted.ContentFor(true, false)
	require.NoError(t, err)
	assert.Equal(t, body, string(content.Body))
	_, err = accepted.ContentFor(false, false)
	require.ErrorIs(t, err, ErrPrivate)
	content, err = accepted.ContentFor(false, true)
	require.NoError(t, err)
	assert.Contains(t, string(content.Body), `"password":"***"`)
}

func TestManifestsMakeRoomForPolicies(t *testing.T) {
	var noise strings.Builder
	for noise.Len() < 2*maxEntryWithManifests {
		noise.WriteString(rand.Text())
	}
	large := "---\n{apiVersion: example.com/v1, kind: Note, metadata: {name: n}, text: " + noise.String() + "}\n"
	for _, c := range []struct {
		body string
		used int
	}{
		{policyNamed("a") + large, 0},
		{archiveOf(t, "a.yaml", policyNamed("a"), "n.yaml", large), 0},
		{large, 0},
		{policyNamed("a") + secretManifest, maxSecretWithManifests},
	} {
		r := mustRead(t, c.body, nil)
		entry, err := entryFor(r, c.used)
		require.NoError(t, err)
		assert.Less(t, len(entry), 1024)
		kept, err := decodeEntry("team", entry)
		require.NoError(t, err)
		back, err := decodeKept(t.Context(), catalog(t), kept)
		require.NoError(t, err)
		assert.Equal(t, omitsManifests, back.Omits)
		assert.Equal(t, r.id(), back.id())
		assert.True(t, policy.Retains(back.policies, r.policies))
	}
	_, err := entryFor(mustRead(t, policyNamed("a"), nil), 1<<20)
	assert.ErrorContains(t, err, "larger than a Secret's 1 MiB")
}

// The folder was written by the first release. Its archive has an empty file,
// which new content may not have.
func TestADataFolderOfVersionOneOpensWhole(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	m := idleManager(t, dir, "packed", "team")
	require.NoError(t, m.Ready())
	for i, wantPolicy := range []string{"packed/cap", "careful/cap"} {
		status := m.Statuses()[i]
		assert.Equal(t, []string{wantPolicy}, policy.RuleIDs(policy.Owned(m.Store.Snapshot(), status.Name)))
		file, err := os.ReadFile("testdata/v1/sources/" + status.Name + ".accepted")
		require.NoError(t, err)
		content, err := status.Accepted.ContentFor(true, false)
		require.NoError(t, err)
		assert.Equal(t, strings.SplitN(string(file), "\n", 3)[2], string(content.Body))
		assert.Equal(t, content.Revision, status.Accepted.Revision)
		assert.NotContains(t, plainText(t, status.Accepted.Content), "hunter2")
	}
}
