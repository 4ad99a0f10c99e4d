package source

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func saved(t *testing.T) (dataDir, *record, []byte) {
	dir, err := openDataDir(t.TempDir())
	require.NoError(t, err)
	r := &record{
		header:  header{Name: "team", AcceptedAt: time.Unix(1e9, 0).UTC(), Namespace: "shop"},
		content: newContent([]byte("a: 1\n\x00\xff\n")),
	}
	require.NoError(t, dir.save(r))
	data, err := os.ReadFile(dir.path("team"))
	require.NoError(t, err)
	return dir, r, data
}

func TestRecordSurvivesAnInterruptedWrite(t *testing.T) {
	dir, want, data := saved(t)
	leftover := filepath.Join(string(dir), "team.123"+tempSuffix)
	require.NoError(t, os.WriteFile(leftover, data[:20], 0o600))

	dir, err := openDataDir(filepath.Dir(string(dir)))
	require.NoError(t, err)
	got, err := dir.load("team")
	require.NoError(t, err)
	assert.Equal(t, want, got)
	assert.NoFileExists(t, leftover)
}

func TestEveryTruncationAndBitFlipIsNoticed(t *testing.T) {
	_, _, data := saved(t)
	for i := range data {
		_, err := decodeRecord("team", data[:i])
		assert.ErrorContains(t, err, "truncated or corrupted", "cut at %d", i)

		flipped := bytes.Clone(data)
		flipped[i] ^= 1
		_, err = decodeRecord("team", flipped)
		assert.Error(t, err, "flip at %d", i)
	}
}

func TestForeignRecordsAreNamed(t *testing.T) {
	dir, _, data := saved(t)
	require.NoError(t, os.WriteFile(dir.path("other"), data, 0o600))
	_, err := dir.load("other")
	assert.ErrorContains(t, err, `other.accepted belongs to the source "team"`)

	_, err = decodeRecord("team", bytes.Replace(data, []byte("/v1"), []byte("/v9"), 1))
	assert.ErrorContains(t, err, `has the format "preroll.dev/source/v9"`)
}

// Data folders outlive releases, so this record must stay readable.
func TestVersionOneIsRead(t *testing.T) {
	r, err := decodeRecord("team", []byte("preroll.dev/source/v1 sha256:a0d3dc54839dbf7d0885ed6b4f87a8e3ee11f988ababe8cfe374e9c01dabbf83\n"+
		`{"name":"team","acceptedAt":"2026-01-02T03:04:05Z","namespace":"shop"}`+"\na: 1\n"))
	require.NoError(t, err)
	assert.Equal(t, "shop", r.Namespace)
	assert.Equal(t, "a: 1\n", string(r.content.Body))
}
