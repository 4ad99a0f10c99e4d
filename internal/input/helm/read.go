package helm

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// maxChartBytes is Helm's own limit for one archive. Here it holds for a
	// chart with all that is nested in it.
	maxChartBytes = 100 << 20
	// maxChartFiles leaves room for a hundred dependencies of 200 files each.
	maxChartFiles = 20_000
	// maxChartDepth is three times the nesting of Bitnami's umbrella charts. It also ends an
	// archive that holds itself.
	maxChartDepth = 10
	// maxFolderDepth ends a link that leads to a folder above itself.
	maxFolderDepth = 32
)

// reader reads one chart with its dependencies, under one limit.
type reader struct {
	ctx          context.Context
	loader       *Loader
	files        fs.FS
	bytes, count int
}

// open reads a folder or an archive, without resolving its dependencies.
func (r *reader) open(dir string) (*Chart, error) {
	if !fs.ValidPath(dir) {
		return nil, &manifest.Error{File: dir, Cause: "the chart is outside the repository", Fix: "move it into the repository, or publish it to a chart repository"}
	}
	info, err := fs.Stat(r.files, dir)
	if err != nil {
		return nil, unreadable(dir, err)
	}
	if !info.IsDir() {
		data, err := r.read(dir)
		if err != nil {
			return nil, err
		}
		return r.unpack(dir, data, 0)
	}
	rules, err := r.ignoreRules(dir)
	if err != nil {
		return nil, err
	}
	names, err := r.list(dir, "", rules)
	if err != nil {
		return nil, err
	}
	paths := make([]string, len(names))
	for i, name := range names {
		paths[i] = path.Join(dir, name)
	}
	// A partial clone would otherwise fetch each file on its own.
	if lazy, ok := r.files.(interface {
		Prefetch(names []string, inFolder func(name string) bool)
	}); ok {
		lazy.Prefetch(paths, nil)
	}
	files := make([]*archive.BufferedFile, len(names))
	for i, name := range names {
		data, err := r.read(paths[i])
		if err != nil {
			return nil, err
		}
		files[i] = &archive.BufferedFile{Name: name, Data: data}
	}
	return r.assemble(dir, true, files, 0)
}

func (r *reader) ignoreRules(dir string) (*ignore.Rules, error) {
	name := path.Join(dir, ignore.HelmIgnore)
	var text []byte
	if _, err := fs.Stat(r.files, name); err == nil {
		if text, err = r.read(name); err != nil {
			return nil, err
		}
	}
	rules, err := ignore.Parse(bytes.NewReader(text))
	if err != nil {
		return nil, &manifest.Error{File: name, Cause: "Helm refuses the file: " + err.Error(), Fix: "correct the pattern"}
	}
	rules.AddDefaults()
	return rules, nil
}

// list names the files below a folder of the chart at dir. It follows links, as Helm does.
func (r *reader) list(dir, folder string, rules *ignore.Rules) ([]string, error) {
	if strings.Count(folder, "/") >= maxFolderDepth {
		return nil, explosive(dir, fmt.Sprintf("the chart's folders are nested more than %d deep", maxFolderDepth), "remove the link that leads to a folder above itself")
	}
	entries, err := fs.ReadDir(r.files, path.Join(dir, folder))
	if err != nil {
		return nil, unreadable(path.Join(dir, folder), err)
	}
	if err := r.spend(dir, len(entries), 0); err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		info, err := entry.Info()
		if err == nil && entry.Type() == fs.ModeSymlink {
			link := info
			if info, err = fs.Stat(r.files, path.Join(dir, name)); err != nil && rules.Ignore(name, link) {
				continue
			}
		}
		switch {
		case err != nil:
			return nil, unreadable(path.Join(dir, name), err)
		case name == ".git" || rules.Ignore(name, info):
		case info.IsDir():
			below, err := r.list(dir, name, rules)
			if err != nil {
				return nil, err
			}
			names = append(names, below...)
		case info.Mode().IsRegular():
			names = append(names, name)
		default:
			return nil, unreadable(path.Join(dir, name), errors.New("it is no regular file"))
		}
	}
	return names, nil
}

func (r *reader) read(name string) ([]byte, error) {
	file, err := r.files.Open(name)
	if err != nil {
		return nil, unreadable(name, err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxChartBytes-r.bytes+1)))
	if err != nil {
		return nil, unreadable(name, err)
	}
	// Helm drops this mark and decodes nothing else, so a checksum of a file agrees with its own.
	return bytes.TrimPrefix(data, []byte("\uFEFF")), r.spend(name, 0, len(data))
}

// unpack reads a chart's archive.
func (r *reader) unpack(name string, data []byte, depth int) (*Chart, error) {
	broken := func(err error) error {
		return &manifest.Error{File: name, Cause: "the file is no archive of a chart: " + err.Error(), Fix: "make it anew with `helm package`"}
	}
	// A first pass keeps nothing, so a bomb costs no memory.
	stream, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, broken(err)
	}
	size, _ := io.CopyN(io.Discard, stream, int64(maxChartBytes-r.bytes+1)) // The second pass reports damage.
	if err := r.spend(name, 0, int(size)); err != nil {
		return nil, err
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, broken(err)
	}
	holes := -int(size) // A sparse file is larger than its place in the archive.
	for _, file := range files {
		holes += len(file.Data)
	}
	if err := r.spend(name, len(files), max(holes, 0)); err != nil {
		return nil, err
	}
	return r.assemble(name, false, files, depth)
}

func (r *reader) spend(name string, files, size int) error {
	const fix = "list what the templates do not need in .helmignore"
	r.count += files
	r.bytes += size
	switch {
	case r.count > maxChartFiles:
		return explosive(name, fmt.Sprintf("the chart has more files than the limit of %d", maxChartFiles), fix)
	case r.bytes > maxChartBytes:
		return explosive(name, fmt.Sprintf("the chart is larger than the limit of %d MiB", maxChartBytes>>20), fix)
	}
	return context.Cause(r.ctx)
}

func unreadable(name string, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return &manifest.Error{File: name, Cause: "there is no such file or folder", Fix: "correct the path, or add it to the repository"}
	}
	if inner, ok := errors.AsType[*fs.PathError](err); ok {
		err = inner.Err
	}
	return &manifest.Error{File: name, Cause: "cannot be read: " + err.Error(), Fix: "put the file itself into the chart, or list it in .helmignore"}
}

func explosive(name, cause, fix string) *manifest.Error {
	return &manifest.Error{File: name, Cause: cause, Fix: fix, Explosive: true}
}

// asFault is for errors that are known to be of that type.
func asFault(err error) *manifest.Error {
	if fault, ok := errors.AsType[*manifest.Error](err); ok {
		return fault
	}
	return &manifest.Error{Cause: err.Error(), Fix: "report this as a fault in preroll"}
}
