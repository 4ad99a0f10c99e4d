package api

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// A body is looked at for an envelope before it is read as manifests, and no
// way of saving them may be lost on that path.
func TestSpellingsGiveTheSameVerdict(t *testing.T) {
	utf16 := func(order unicode.Endianness, text string) string {
		encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		return encoded
	}
	f := newFixture(t, "", nil)
	judge := func(name, body string) (verdict validation.Verdict) {
		got := f.post(body)
		require.Equal(t, 200, got.status, "%s: %s", name, got.body)
		require.NoError(t, json.Unmarshal([]byte(got.body), &verdict))
		return verdict
	}
	want := judge("clean", app())
	require.Len(t, want.Plans, 1)

	documents, err := manifest.Parse("app.yaml", []byte(app()))
	require.NoError(t, err)
	rollout, service := string(documents[0].JSON), string(documents[1].JSON)
	crlf, stream := strings.ReplaceAll(app(), "\n", "\r\n"), rollout+"\n"+service
	anchored := strings.Replace(app(), "matchLabels: {app: cart}", "matchLabels: &labels {app: cart}", 1)
	for name, body := range map[string]string{
		"CRLF":             crlf,
		"byte order mark":  "\uFEFF" + app(),
		"UTF-16LE":         utf16(unicode.LittleEndian, crlf),
		"empty documents":  "---\n# Only a comment.\n" + app() + "---\n",
		"merge key":        strings.Replace(anchored, "{labels: {app: cart}}", "{labels: {<<: *labels}}", 1),
		"octal":            strings.Replace(app(), "replicas: 4", "replicas: 04", 1),
		"exponent":         strings.Replace(app(), "replicas: 4", "replicas: 4e0", 1),
		"JSON stream":      stream,
		"JSON with a mark": "\uFEFF" + stream,
		"JSON with dashes": rollout + "\n---\n" + service,
		"UTF-16BE JSON":    utf16(unicode.BigEndian, stream),
		"JSON List":        `{"apiVersion": "v1", "kind": "List", "items": [` + rollout + "," + service + "]}",
		"YAML List":        "apiVersion: v1\nkind: List\nitems:\n- " + rollout + "\n- " + service,
	} {
		assert.Equal(t, want, judge(name, body), name)
	}
}
