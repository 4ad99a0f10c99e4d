// Package outfile writes the files that a user asks for, so that a reader never
// sees half of one.
package outfile

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2/maybe"
)

// maxLinks is how many links Linux follows in one path.
const maxLinks = 40

// descriptor matches the names of files that the process already has open.
var descriptor = regexp.MustCompile(`^/(dev/(stdout|stderr|fd/\d+)|proc/[^/]+/fd/\d+)$`)

// File is a path to write to.
type File struct {
	path string
	mode fs.FileMode
	// pinned marks a file that could be emptied but not removed, such as one that
	// is mounted into a container on its own. It cannot be replaced either.
	pinned bool
}

// New takes the mode for a file that does not exist yet.
func New(path string, mode fs.FileMode) *File { return &File{path: path, mode: mode} }

// Write replaces a file whole or not at all, and keeps a link to it. To a stream
// it appends.
func (f *File) Write(content []byte) error {
	// Opened anew, our own output would get a second position in the same file.
	if own := ownOutput(f.path); own != nil {
		_, err := own.Write(content)
		return err
	}
	path, isStream := f.resolve()
	if !isStream && !f.pinned {
		return maybe.WriteFile(path, content, f.mode)
	}
	stream, err := os.OpenFile(f.path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, f.mode)
	if err != nil {
		return err
	}
	_, err = stream.Write(content)
	return errors.Join(err, stream.Close())
}

// Discard removes what the file holds now, and leaves a stream alone. If the file
// can be neither removed nor emptied, Write fails too.
func (f *File) Discard() {
	path, isStream := f.resolve()
	info, err := os.Stat(path)
	if isStream || err != nil {
		return
	}
	f.mode = info.Mode().Perm()
	f.pinned = os.Remove(path) != nil && os.Truncate(path, 0) == nil
}

// resolve follows links, also to a file that does not exist. A stream is a pipe,
// a device, or a file that others write to as well.
func (f *File) resolve() (path string, isStream bool) {
	if info, err := os.Stat(f.path); err == nil && (!info.Mode().IsRegular() || isStepSummary(info) || ownOutput(f.path) != nil) {
		return f.path, true
	}
	path = f.path
	for range maxLinks {
		if folder, err := filepath.EvalSymlinks(filepath.Dir(path)); err == nil {
			path = filepath.Join(folder, filepath.Base(path))
		}
		target, err := os.Readlink(path)
		if isOpen := descriptor.MatchString(path); isOpen || err != nil {
			return path, isOpen
		}
		if !filepath.IsAbs(target) {
			target = filepath.Join(filepath.Dir(path), target)
		}
		path = target
	}
	return f.path, true // Opening it names the loop.
}

// ownOutput returns standard output or standard error, if path is one of them.
func ownOutput(path string) *os.File {
	file, _ := os.Stat(path) // SameFile takes nil for a file that is not there.
	for _, own := range []*os.File{os.Stdout, os.Stderr} {
		if info, _ := own.Stat(); os.SameFile(file, info) {
			return own
		}
	}
	return nil
}

// isStepSummary knows the file to which all commands of a GitHub Actions step append.
func isStepSummary(file fs.FileInfo) bool {
	summary, err := os.Stat(os.Getenv("GITHUB_STEP_SUMMARY"))
	return err == nil && os.SameFile(file, summary)
}
