package discover

import (
	"bytes"
	"fmt"
	"io"
	"io/fs"

	"github.com/preroll-dev/preroll/internal/base/digest"
)

// maxFileBytes is the size of the largest manifest file.
const maxFileBytes = 256 << 20

// recordedFiles tell their Scope of all that is read.
type recordedFiles struct{ scope *Scope }

// Open hands out the very bytes whose digest it records, so that a file that is
// edited meanwhile cannot leave a wrong entry in the cache.
func (f recordedFiles) Open(name string) (fs.File, error) {
	files := f.scope.revision.files
	info, err := fs.Stat(files, name)
	if err != nil || info.IsDir() {
		f.scope.note(ask(askContent, name))
		return files.Open(name)
	}
	content, err := readFile(files, name)
	f.scope.record(ask(askContent, name), digestOfContent(content, err))
	if err != nil {
		return nil, err
	}
	return openFile{bytes.NewReader(content), sizedInfo{info, len(content)}}, nil
}

func (f recordedFiles) Stat(name string) (fs.FileInfo, error) {
	return fs.Stat(f.looked(name), name)
}

func (f recordedFiles) Lstat(name string) (fs.FileInfo, error) { return f.looked(name).Lstat(name) }
func (f recordedFiles) ReadLink(name string) (string, error)   { return f.looked(name).ReadLink(name) }
func (f recordedFiles) RealName(name string) (string, error)   { return f.looked(name).RealName(name) }

func (f recordedFiles) Prefetch(names []string, inFolder func(name string) bool) {
	f.scope.revision.files.Prefetch(names, inFolder)
}

func (f recordedFiles) looked(name string) Files {
	f.scope.note(ask(askStat, name))
	return f.scope.revision.files
}

type openFile struct {
	*bytes.Reader
	info fs.FileInfo
}

func (f openFile) Stat() (fs.FileInfo, error) { return f.info, nil }
func (f openFile) Close() error               { return nil }

type sizedInfo struct {
	fs.FileInfo
	size int
}

func (i sizedInfo) Size() int64 { return int64(i.size) }

func readFile(files fs.FS, name string) ([]byte, error) {
	file, err := files.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, &fs.PathError{Op: "read", Path: name, Err: fmt.Errorf("the file is larger than the limit of %d MiB", maxFileBytes>>20)}
	}
	return content, err
}

func digestOfContent(content []byte, err error) string {
	if err != nil {
		return err.Error()
	}
	return digest.Bytes(content)
}

// linkless makes Files of a file system that needs no help with links or fetching.
type linkless struct{ fs.FS }

func asFiles(files fs.FS) Files {
	if whole, is := files.(Files); is {
		return whole
	}
	return linkless{files}
}

func (f linkless) Lstat(name string) (fs.FileInfo, error) { return fs.Lstat(f.FS, name) }
func (f linkless) ReadLink(name string) (string, error)   { return fs.ReadLink(f.FS, name) }
func (f linkless) Prefetch([]string, func(string) bool)   {}

func (f linkless) RealName(name string) (string, error) {
	_, err := fs.Stat(f.FS, name)
	return name, err
}
