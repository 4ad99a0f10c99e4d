package kustomize

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/base/textfile"
)

// Outline is what one kustomization says of itself, without a build.
type Outline struct {
	// Component is whether it can be built only as a part of another.
	Component bool
	// Paths are the files and folders that it names, from the top of the repository.
	// They need not exist.
	Paths []string
}

// ReadOutline reads a kustomization's file. A faulty one names nothing.
func ReadOutline(files fs.FS, name string) Outline {
	l := layer{folder: path.Dir(name)}
	data, err := fs.ReadFile(files, name)
	if err == nil {
		data, err = textfile.Decode(data)
	}
	if err == nil {
		_, err = measure(name, data)
	}
	if err != nil || yaml.Unmarshal(data, &l.settings) != nil {
		return Outline{}
	}
	paths := l.paths()
	if len(l.settings.HelmCharts) > 0 {
		paths = append(paths, filepath.Join(l.folder, l.chartHome()))
	}
	for i := range paths {
		paths[i] = filepath.ToSlash(paths[i])
	}
	return Outline{
		Component: l.settings.Kind == types.ComponentKind,
		Paths:     slices.DeleteFunc(paths, func(named string) bool { return named == l.folder || !fs.ValidPath(named) }),
	}
}
