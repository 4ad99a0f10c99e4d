package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/config"
	"github.com/preroll-dev/preroll/internal/manifest"
)

const (
	// More entries than a large monorepo has files.
	maxEntries = 100_000
	// Files that are no manifests are skipped but still cost time to inflate,
	// so the whole archive may grow to this many times the source's maxSize.
	maxInflation = 16
)

// Content is one revision of what a source serves, byte for byte.
type Content struct {
	// Revision is the digest of Body.
	Revision string
	Body     []byte
}

func newContent(body []byte) *Content {
	return &Content{Revision: fmt.Sprintf("sha256:%x", sha256.Sum256(body)), Body: body}
}

// MediaType is worked out from the body, since file servers label YAML at random.
func (c *Content) MediaType() string {
	switch {
	case c.IsArchive():
		return "application/gzip"
	case bytes.HasPrefix(bytes.TrimSpace(c.Body), []byte(`{"`)):
		return "application/json"
	}
	return "application/yaml"
}

// IsArchive reports whether the content is a tar.gz.
func (c *Content) IsArchive() bool { return bytes.HasPrefix(c.Body, []byte{0x1f, 0x8b}) }

// files returns the manifests in the content, sorted by name. An archive is
// unpacked in memory only.
func (c *Content) files(spec config.Source) ([]manifest.File, error) {
	if !c.IsArchive() {
		return []manifest.File{{Name: spec.Name, Data: c.Body}}, nil
	}
	inflated, err := gzip.NewReader(bytes.NewReader(c.Body))
	if err != nil {
		return nil, fmt.Errorf("read the archive: %w", err)
	}
	bounded := &io.LimitedReader{R: inflated, N: maxInflation*int64(spec.MaxSize) + 1}
	files, err := unpack(tar.NewReader(bounded), spec)
	if err == nil {
		// The gzip checksum comes after the end of the tar stream.
		_, err = io.Copy(io.Discard, bounded)
	}
	switch {
	case bounded.N == 0:
		return nil, fmt.Errorf("the archive unpacks to more than %d times maxSize (%s)", maxInflation, spec.MaxSize)
	case err != nil:
		return nil, fmt.Errorf("read the archive: %w", err)
	}
	slices.SortFunc(files, func(a, b manifest.File) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func unpack(archive *tar.Reader, spec config.Source) ([]manifest.File, error) {
	var files []manifest.File
	seen, room := map[string]bool{}, int64(spec.MaxSize)
	for range maxEntries {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files, nil
		} else if err != nil {
			return nil, err
		}
		name := path.Clean(header.Name)
		if path.IsAbs(name) || strings.Contains(name, `\`) || slices.Contains(strings.Split(header.Name, "/"), "..") {
			return nil, fmt.Errorf("the path %.200q leaves the archive", header.Name)
		}
		if header.Typeflag == tar.TypeDir || !isManifest(name, spec.Path) {
			continue
		}
		// Whoever unpacks the accepted content must get what was judged.
		switch {
		case header.Typeflag != tar.TypeReg:
			return nil, fmt.Errorf("%.200q is a link or a device; pack the file itself", name)
		case seen[name]:
			return nil, fmt.Errorf("%.200q is in it twice", name)
		case header.Size > room:
			return nil, fmt.Errorf("its manifests are larger than maxSize (%s)", spec.MaxSize)
		}
		seen[name], room = true, room-header.Size
		data, err := io.ReadAll(archive)
		if err != nil {
			return nil, err
		}
		files = append(files, manifest.File{Name: name, Data: data})
	}
	return nil, fmt.Errorf("it has more than %d entries", maxEntries)
}

// isManifest passes over hidden files and folders, such as .github.
func isManifest(name, folder string) bool {
	if folder = path.Clean(folder); folder != "." {
		var inside bool
		if name, inside = strings.CutPrefix(name, folder+"/"); !inside {
			return false
		}
	}
	return !strings.Contains("/"+name, "/.") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}
