package source

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// More entries than a large monorepo has files.
	maxEntries = 100_000
	// Files that are no manifests are skipped but still cost time to inflate,
	// so the whole archive may grow to this many times the source's maxSize.
	maxInflation = 16
	// Linux's PATH_MAX. The tar format allows a megabyte.
	maxPathBytes = 4096
	// A tar stream ends with two blocks of zeros.
	trailerBytes = 1024
)

// unpacked is what preroll reads of an archive.
type unpacked struct {
	// files are the YAML and JSON files in the source's path, sorted by name.
	files []manifest.File
	// passedOver counts the other files.
	passedOver int
}

// unpack reads a tar.gz, in memory only.
func unpack(ctx context.Context, body []byte, spec config.Source) (u unpacked, err error) {
	folder, err := findFolder(ctx, body, spec)
	if err != nil {
		return u, err
	}
	seen, room := map[string]bool{}, int64(spec.MaxSize)
	err = walk(ctx, body, spec.MaxSize, func(name string, header *tar.Header, data io.Reader) error {
		if header.Typeflag == tar.TypeDir {
			return nil
		}
		if !isManifest(name, folder) {
			u.passedOver++
			return nil
		}
		// Whoever unpacks the accepted content must get what was judged.
		switch {
		case header.Typeflag != tar.TypeReg:
			return fmt.Errorf("%.200q is a link or a device; pack the file itself", name)
		case seen[name]:
			return fmt.Errorf("%.200q is in it twice", name)
		case header.Size > room:
			return fmt.Errorf("its manifests are larger than maxSize (%s)", spec.MaxSize)
		}
		seen[name], room = true, room-header.Size
		text, err := io.ReadAll(data)
		u.files = append(u.files, manifest.File{Name: name, Data: text})
		return err
	})
	slices.SortFunc(u.files, func(a, b manifest.File) int { return strings.Compare(a.Name, b.Name) })
	return u, err
}

// findFolder returns where the source's path is. A forge packs a repository
// into one folder such as repo-<sha>, whose name no configuration can know.
func findFolder(ctx context.Context, body []byte, spec config.Source) (string, error) {
	folder := path.Clean(spec.Path)
	if folder == "." {
		return folder, nil
	}
	var top string
	oneTop, atRoot := true, false
	err := walk(ctx, body, spec.MaxSize, func(name string, _ *tar.Header, _ io.Reader) error {
		first, _, _ := strings.Cut(name, "/")
		if top == "" {
			top = first
		}
		oneTop, atRoot = oneTop && first == top, atRoot || strings.HasPrefix(name, folder+"/")
		return nil
	})
	if oneTop && !atRoot {
		folder = path.Join(top, folder)
	}
	return folder, err
}

// isManifest passes over hidden files and folders, such as .github.
func isManifest(name, folder string) bool {
	if folder != "." {
		var inside bool
		if name, inside = strings.CutPrefix(name, folder+"/"); !inside {
			return false
		}
	}
	return !strings.Contains("/"+name, "/.") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(path.Ext(name)))
}

// visitor is given an entry, its cleaned name and its data.
type visitor func(name string, header *tar.Header, data io.Reader) error

// walk visits each entry, and fails unless the archive is whole and within the limits.
func walk(ctx context.Context, body []byte, maxSize config.Size, visit visitor) error {
	inflated, err := gzip.NewReader(bytes.NewReader(body))
	if err != nil {
		return fmt.Errorf("read the archive: %w", err)
	}
	bounded := &io.LimitedReader{R: inflated, N: maxInflation*int64(maxSize) + 1}
	stream := &tarStream{ctx: ctx, reader: bounded}
	if err = visitEntries(tar.NewReader(stream), visit); err == nil {
		// The gzip checksum comes after the end of the tar stream.
		_, err = io.Copy(io.Discard, stream)
	}
	switch {
	case bounded.N == 0:
		return fmt.Errorf("the archive unpacks to more than %d times maxSize (%s)", maxInflation, maxSize)
	case err != nil:
		return fmt.Errorf("read the archive: %w", err)
	case stream.trailingZeros < trailerBytes:
		// When tar dies in `tar | gzip`, the checksum is right, and archive/tar
		// takes an end between two files as the end of the archive.
		return errors.New("the archive is cut short: it has no end-of-archive mark; build it again")
	}
	return nil
}

func visitEntries(archive *tar.Reader, visit visitor) error {
	for range maxEntries + 1 {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if len(header.Name) > maxPathBytes {
			return fmt.Errorf("the path %.200q is longer than %d bytes", header.Name, maxPathBytes)
		}
		name := path.Clean(header.Name)
		switch {
		case header.Typeflag == tar.TypeXGlobalHeader, name == ".": // git archive puts the commit in the first.
			continue
		case path.IsAbs(name), strings.Contains(name, `\`), strings.Contains("/"+header.Name+"/", "/../"):
			return fmt.Errorf("the path %.200q leaves the archive", header.Name)
		}
		// The name may be a slice of a far larger header, which it would keep alive.
		if err := visit(strings.Clone(name), header, archive); err != nil {
			return err
		}
	}
	return fmt.Errorf("it has more than %d entries", maxEntries)
}

// tarStream ends with its context, and counts the zeros at the end of what was read.
type tarStream struct {
	ctx           context.Context
	reader        io.Reader
	trailingZeros int
}

func (s *tarStream) Read(buffer []byte) (int, error) {
	if err := s.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.reader.Read(buffer)
	text := len(bytes.TrimRight(buffer[:n], "\x00"))
	if text > 0 {
		s.trailingZeros = 0
	}
	s.trailingZeros += n - text
	return n, err
}

// pack makes a tar.gz of files.
func pack(files []manifest.File) ([]byte, error) {
	var packed bytes.Buffer
	zipped := gzip.NewWriter(&packed)
	archive := tar.NewWriter(zipped)
	for _, f := range files {
		if err := archive.WriteHeader(&tar.Header{Name: f.Name, Mode: 0o644, Size: int64(len(f.Data))}); err != nil {
			return nil, err
		}
		if _, err := archive.Write(f.Data); err != nil {
			return nil, err
		}
	}
	err := errors.Join(archive.Close(), zipped.Close())
	return packed.Bytes(), err
}
