package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/testing/testbudget"
)

// packHeaders builds a tar.gz whose files are filled with '#'.
func packHeaders(t testing.TB, headers ...tar.Header) []byte {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, h := range headers {
		require.NoError(t, archive.WriteHeader(&h))
		_, err := archive.Write(bytes.Repeat([]byte("#"), int(h.Size)))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	require.NoError(t, zipped.Close())
	return packed.Bytes()
}

func TestArchiveYieldsItsManifests(t *testing.T) {
	content := newContent(packHeaders(t,
		tar.Header{Name: "./apps/", Typeflag: tar.TypeDir},
		tar.Header{Name: "./apps/z.yml", Size: 2},
		tar.Header{Name: "apps/deep/a.json", Size: 1},
		tar.Header{Name: "apps/README.md", Size: 1},
		tar.Header{Name: "apps/latest", Typeflag: tar.TypeSymlink, Linkname: "deep"},
		tar.Header{Name: "apps/.github/ci.yaml", Size: 1},
		tar.Header{Name: "apps-old/b.yaml", Size: 1},
	))
	u, err := unpack(t.Context(), content.Body, config.Source{Path: "apps/", MaxSize: 1 << 20})
	require.NoError(t, err)
	assert.Equal(t, []manifest.File{{Name: "apps/deep/a.json", Data: []byte("#")}, {Name: "apps/z.yml", Data: []byte("##")}}, u.files)
	assert.Equal(t, "application/gzip", content.MediaType())
}

func TestBadArchivesAreRefused(t *testing.T) {
	good := packHeaders(t, tar.Header{Name: "a.yaml", Size: 100})
	inflated, err := gunzip(good, 1<<20)
	require.NoError(t, err)
	for _, c := range []struct {
		want string
		body []byte
	}{
		{"leaves the archive", packHeaders(t, tar.Header{Name: "../a.yaml"})},
		{"leaves the archive", packHeaders(t, tar.Header{Name: "link/../a.yaml"})},
		{"leaves the archive", packHeaders(t, tar.Header{Name: "/notes.txt"})},
		{"leaves the archive", packHeaders(t, tar.Header{Name: `..\a.yaml`})},
		{"is a link", packHeaders(t, tar.Header{Name: "a.yaml", Typeflag: tar.TypeSymlink, Linkname: "b.yaml"})},
		{"in it twice", packHeaders(t, tar.Header{Name: "a.yaml"}, tar.Header{Name: "./a.yaml"})},
		{"larger than maxSize (1Ki)", packHeaders(t, tar.Header{Name: "a.yaml", Size: 600}, tar.Header{Name: "b.yaml", Size: 600})},
		{"more than 16 times maxSize", packHeaders(t, tar.Header{Name: "filler.bin", Size: 1 << 20})},
		{"longer than 4096 bytes", packHeaders(t, tar.Header{Name: strings.Repeat("a", 5000)})},
		{"cut short", zip(t, inflated[:len(inflated)-trailerBytes])},
		{"unexpected EOF", good[:len(good)-3]},
	} {
		_, err := unpack(t.Context(), c.body, config.Source{MaxSize: 1 << 10})
		assert.ErrorContains(t, err, c.want)
	}
}

// archiveOf packs names and texts, given in turn.
func archiveOf(t testing.TB, namesAndTexts ...string) string {
	var files []manifest.File
	for pair := range slices.Chunk(namesAndTexts, 2) {
		files = append(files, manifest.File{Name: pair[0], Data: []byte(pair[1])})
	}
	body, err := pack(files)
	require.NoError(t, err)
	return string(body)
}

func TestPathIsFoundBelowTheFolderOfAForge(t *testing.T) {
	commit := tar.Header{Typeflag: tar.TypeXGlobalHeader, Name: "pax_global_header", PAXRecords: map[string]string{"comment": "1a2b3c"}}
	for want, headers := range map[string][]tar.Header{
		"repo-1a2b3c/prod/a.yaml": {commit, {Name: "repo-1a2b3c/", Typeflag: tar.TypeDir}, {Name: "repo-1a2b3c/prod/a.yaml"}, {Name: "repo-1a2b3c/test/a.yaml"}},
		"repo/prod/a.yaml":        {{Name: "./", Typeflag: tar.TypeDir}, {Name: "./repo/prod/a.yaml"}},
		"prod/a.yaml":             {{Name: "prod/a.yaml"}},
		"":                        {{Name: "one/prod/a.yaml"}, {Name: "two/prod/a.yaml"}},
	} {
		u, err := unpack(t.Context(), packHeaders(t, headers...), config.Source{Path: "prod", MaxSize: 1 << 20})
		require.NoError(t, err)
		var names string
		for _, f := range u.files {
			names += f.Name
		}
		assert.Equal(t, want, names)
	}
}

func TestUnpackingEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := unpack(ctx, []byte(archiveOf(t, "a.yaml", "a: 1")), config.Source{MaxSize: 1 << 20})
	assert.ErrorIs(t, err, context.Canceled)
}

// FuzzUnpack mutates the tar stream, since few changes get past gzip's checksum.
// repeats lets a small input stand for one that inflates to megabytes.
func FuzzUnpack(f *testing.F) {
	const maxSize = 64 << 10
	for _, headers := range [][]tar.Header{
		{{Name: "repo/apps/a.yaml", Size: 10}, {Name: "repo/b.json", Typeflag: tar.TypeSymlink, Linkname: "a"}},
		{{Name: "apps/" + strings.Repeat("a/", 200) + "a.yaml", Size: 1, Format: tar.FormatPAX}},
		{{Name: strings.Repeat("a", 300), Format: tar.FormatGNU}},
	} {
		stream, err := gunzip(packHeaders(f, headers...), maxSize)
		require.NoError(f, err)
		f.Add(stream[:len(stream)-trailerBytes], uint8(0))
		f.Add(stream[:len(stream)-trailerBytes], uint8(255))
	}
	f.Fuzz(func(t *testing.T, entries []byte, repeats uint8) {
		body := zip(t, append(bytes.Repeat(entries, 1+4*int(repeats)), make([]byte, trailerBytes)...))
		// Two passes, in each of which archive/tar makes up to eight bytes of one.
		testbudget.Require(t, 2*8*maxInflation*maxSize, func() {
			u, err := unpack(t.Context(), body, config.Source{Path: "apps", MaxSize: maxSize})
			if err != nil {
				return
			}
			held := 0
			for _, file := range u.files {
				held += len(file.Data)
				assert.NotContains(t, "/"+file.Name, "/../")
			}
			assert.LessOrEqual(t, held, maxSize)
		})
	})
}
