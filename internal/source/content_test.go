package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/config"
	"github.com/preroll-dev/preroll/internal/manifest"
)

// pack builds a tar.gz whose files are filled with '#'.
func pack(t *testing.T, headers ...tar.Header) []byte {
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
	content := newContent(pack(t,
		tar.Header{Name: "./apps/", Typeflag: tar.TypeDir},
		tar.Header{Name: "./apps/z.yml", Size: 2},
		tar.Header{Name: "apps/deep/a.json", Size: 1},
		tar.Header{Name: "apps/README.md", Size: 1},
		tar.Header{Name: "apps/latest", Typeflag: tar.TypeSymlink, Linkname: "deep"},
		tar.Header{Name: "apps/.github/ci.yaml", Size: 1},
		tar.Header{Name: "apps-old/b.yaml", Size: 1},
	))
	files, err := content.files(config.Source{Path: "apps/", MaxSize: 1 << 20})
	require.NoError(t, err)
	assert.Equal(t, []manifest.File{{Name: "apps/deep/a.json", Data: []byte("#")}, {Name: "apps/z.yml", Data: []byte("##")}}, files)
	assert.Equal(t, "application/gzip", content.MediaType())
}

func TestBadArchivesAreRefused(t *testing.T) {
	good := pack(t, tar.Header{Name: "a.yaml", Size: 100})
	for _, c := range []struct {
		want string
		body []byte
	}{
		{"leaves the archive", pack(t, tar.Header{Name: "../a.yaml"})},
		{"leaves the archive", pack(t, tar.Header{Name: "link/../a.yaml"})},
		{"leaves the archive", pack(t, tar.Header{Name: "/notes.txt"})},
		{"leaves the archive", pack(t, tar.Header{Name: `..\a.yaml`})},
		{"is a link", pack(t, tar.Header{Name: "a.yaml", Typeflag: tar.TypeSymlink, Linkname: "b.yaml"})},
		{"in it twice", pack(t, tar.Header{Name: "a.yaml"}, tar.Header{Name: "./a.yaml"})},
		{"larger than maxSize (1Ki)", pack(t, tar.Header{Name: "a.yaml", Size: 600}, tar.Header{Name: "b.yaml", Size: 600})},
		{"more than 16 times maxSize", pack(t, tar.Header{Name: "filler.bin", Size: 1 << 20})},
		{"unexpected EOF", good[:len(good)-3]},
	} {
		_, err := newContent(c.body).files(config.Source{MaxSize: 1 << 10})
		assert.ErrorContains(t, err, c.want)
	}
}
