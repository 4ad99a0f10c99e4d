package kustomize

import (
	"embed"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// Files are a repository's files, such as a git.Tree. A build reads nothing
// else but its remote bases and files.
type Files interface {
	fs.FS
	// RealName resolves the links in a name.
	RealName(name string) (string, error)
	// Prefetch announces files that are about to be read.
	Prefetch(names []string, inFolder func(name string) bool)
}

// mounts give kustomize, which works with absolute paths, one file system for
// the user's files and the remote ones.
type mounts struct {
	// files, unless nil, appear at mountPoint and hide the disk.
	files      Files
	mountPoint string
	// anyFile lets a kustomization read files outside its folder.
	anyFile bool
	remotes *remotes
	// cloned are the paths that stand in for remote bases, and lead to a folder of
	// a clone. given are files that are on no disk, such as remote ones.
	cloned map[string]string
	given  map[string][]byte
}

func newMounts(files Files, anyFile bool) mounts {
	return mounts{
		files: files, mountPoint: mountPoint("repository"), anyFile: anyFile,
		remotes: newRemotes(), cloned: map[string]string{}, given: map[string][]byte{},
	}
}

func mountPoint(name string) string {
	path, _ := filepath.Abs("/<" + name + ">") // It only adds a volume.
	return path
}

func (m *mounts) pathOf(name string) string {
	if m.files == nil {
		return name
	}
	return filepath.Join(m.mountPoint, name)
}

// mounted returns the files that hold a path and its name there, or nil.
func (m *mounts) mounted(path string) (Files, string) {
	files, top := m.mountOf(path)
	if name, inside := below(top, path); inside {
		return files, name
	}
	return nil, ""
}

// mountOf returns nil for a path on the disk.
func (m *mounts) mountOf(path string) (files Files, top string) {
	if clone := m.remotes.cloneOf(path); clone != "" {
		return m.remotes.mounted[clone], clone
	}
	return m.files, m.mountPoint
}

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
	if _, found := m.given[path]; found {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	files, top := m.mountOf(path)
	if files == nil {
		return filesys.MakeFsOnDisk().CleanedAbs(path)
	}
	name, inside := below(top, path)
	if !inside {
		return "", "", errors.New("the path leads out of the repository")
	}
	name, err := files.RealName(name)
	if err != nil {
		return "", "", err
	}
	path = filepath.Join(top, name)
	if info, err := fs.Stat(files, name); err != nil || info.IsDir() {
		return filesys.ConfirmedDir(path), "", err
	}
	return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
}

// read takes a path from CleanedAbs. It stops one byte past what a build may read.
func (m *mounts) read(path string) (data []byte, err error) {
	if data, found := m.given[path]; found {
		return data, nil
	}
	var file fs.File
	if files, top := m.mountOf(path); files == nil {
		file, err = os.Open(path)
	} else {
		name, _ := below(top, path)
		file, err = files.Open(name)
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
	if err != nil || file == "" || !m.anyFile && !dir.HasPrefix(filesys.ConfirmedDir(folder)) {
		return ""
	}
	return dir.Join(file)
}

// Has reports whether a folder holds a kustomization.
func Has(files fs.FS, dir string) bool {
	return slices.ContainsFunc(konfig.RecognizedKustomizationFileNames(), func(name string) bool {
		info, err := fs.Stat(files, filepath.ToSlash(filepath.Join(dir, name)))
		return err == nil && !info.IsDir()
	})
}

// noFiles is an empty repository.
type noFiles struct{ embed.FS }

func (n noFiles) RealName(name string) (string, error) {
	_, err := fs.Stat(n, name)
	return name, err
}

func (noFiles) Prefetch([]string, func(string) bool) {}
