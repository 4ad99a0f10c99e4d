package kustomize

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Files are a repository's files, such as a revision.Tree. A build reads nothing
// else but its remote bases and files.
type Files interface {
	fs.FS
	// RealName resolves the links in a name.
	RealName(name string) (string, error)
	// Prefetch announces files that are about to be read.
	Prefetch(names []string, inFolder func(name string) bool)
}

// mounts give kustomize, which works with absolute paths, one file system for
// the user's files and the remote ones. Of its methods a build calls only
// CleanedAbs and ReadFile.
type mounts struct {
	filesys.FileSystem
	// files, unless nil, appear at mountPoint and hide the disk.
	files      Files
	mountPoint string
	remotes    *remotes
	// cloned and fetched are the paths that stand in for URLs. They lead to a
	// folder of a clone, and to the content of a file.
	cloned  map[string]string
	fetched map[string][]byte
}

func newMounts(files Files) mounts {
	mountPoint, _ := filepath.Abs("/<repository>") // It only adds a volume.
	return mounts{
		FileSystem: filesys.MakeFsOnDisk(), files: files, mountPoint: mountPoint,
		remotes: newRemotes(), cloned: map[string]string{}, fetched: map[string][]byte{},
	}
}

func (m *mounts) pathOf(name string) string {
	if m.files == nil {
		return name
	}
	return filepath.Join(m.mountPoint, name)
}

func (m *mounts) onDisk(path string) bool { return m.files == nil || m.remotes.cloneOf(path) != "" }

// below returns the name of a path within a folder, if it lies there.
func below(folder, path string) (name string, inside bool) {
	name, err := filepath.Rel(folder, path)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

// CleanedAbs resolves links, and returns no file name for a folder.
func (m *mounts) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if folder, found := m.cloned[path]; found {
		return filesys.ConfirmedDir(folder), "", nil
	}
	if _, found := m.fetched[path]; found {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	if m.onDisk(path) {
		return m.FileSystem.CleanedAbs(path)
	}
	name, inside := below(m.mountPoint, path)
	if !inside {
		return "", "", errors.New("the path leads out of the repository")
	}
	name, err := m.files.RealName(name)
	if err != nil {
		return "", "", err
	}
	path = m.pathOf(name)
	if info, err := fs.Stat(m.files, name); err != nil || info.IsDir() {
		return filesys.ConfirmedDir(path), "", err
	}
	return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
}

// read takes a path from CleanedAbs. It stops one byte past what a build may read.
func (m *mounts) read(path string) (data []byte, err error) {
	if data, found := m.fetched[path]; found {
		return data, nil
	}
	var file fs.File
	if m.onDisk(path) {
		file, err = os.Open(path)
	} else {
		name, _ := below(m.mountPoint, path)
		file, err = m.files.Open(name)
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, maxReadBytes+1))
}

// prefetch gets files of a partial clone, and the kustomizations of folders.
func (m *mounts) prefetch(paths []string) {
	if m.files == nil {
		return
	}
	var names []string
	for _, path := range paths {
		if name, inside := below(m.mountPoint, path); inside {
			names = append(names, name)
			for _, file := range konfig.RecognizedKustomizationFileNames() {
				names = append(names, filepath.ToSlash(filepath.Join(name, file)))
			}
		}
	}
	m.files.Prefetch(names, nil)
}

// kustomizationIn returns the path of a folder's kustomization, or "".
func (m *mounts) kustomizationIn(folder string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if path := filepath.Join(folder, name); m.fileIn(folder, path) != "" {
			return path
		}
	}
	return ""
}

// fileIn returns the real path of a file, or "" if the kustomization in folder
// cannot read it.
func (m *mounts) fileIn(folder, path string) string {
	dir, file, err := m.CleanedAbs(path)
	if err != nil || file == "" || !dir.HasPrefix(filesys.ConfirmedDir(folder)) {
		return ""
	}
	return dir.Join(file)
}
