package manifest

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/parallel"
)

const (
	// Stdin is the path that stands for standard input.
	Stdin = "-"
	// stdinName is the file name of what was read from it.
	stdinName = "<stdin>"
	chartFile = "Chart.yaml"
)

// Set is what some paths hold.
type Set struct {
	Documents []Document
	// Skipped names the YAML and JSON files in folders that are plainly not
	// manifests, such as Helm values and CI workflows.
	Skipped []string
}

// Load reads files, folders (recursively) and, for the path "-", stdin. A file
// that is reached twice is read once. The error joins those of all files, and
// the Set then holds what could be read.
func Load(ctx context.Context, paths []string, stdin io.Reader) (Set, error) {
	found := finder{seen: map[string]bool{}}
	for _, path := range paths {
		found.add(ctx, path, true)
	}
	results := make([]parsed, len(found.inputs))
	err := parallel.Limited(ctx, len(results), runtime.GOMAXPROCS(0), func(i int) error {
		results[i] = found.inputs[i].read(ctx, stdin)
		return nil
	})
	if err != nil {
		return Set{}, err
	}
	var set Set
	errs := found.errs
	for i, result := range results {
		input := found.inputs[i]
		if !input.named && result.skippable() {
			set.Skipped = append(set.Skipped, input.path)
			continue
		}
		set.Documents = append(set.Documents, result.documents...)
		errs = append(errs, result.err())
	}
	set.Skipped = append(set.Skipped, found.hidden...)
	return set, errors.Join(errs...)
}

type input struct {
	path string
	// named is false for a file that was found in a folder.
	named bool
}

func (in input) read(ctx context.Context, stdin io.Reader) parsed {
	name, source := stdinName, stdin
	if in.path != Stdin {
		file, err := os.Open(in.path)
		if err != nil {
			return unreadable(in.path, err)
		}
		defer file.Close()
		name, source = in.path, file
	}
	if source == nil {
		return unreadable(name, errors.New("standard input cannot be used here"))
	}
	data, err := readAll(ctx, source)
	if err != nil {
		return unreadable(name, err)
	}
	// A template may well be valid YAML, with its actions inside strings.
	if chart := chartOf(in.path); chart != "" {
		if at := helmAction.FindIndex(data); at != nil {
			return parsed{manifest: true, faults: []*Error{helmFault(name, lineAt(data, at[0]), chart)}}
		}
	}
	return parseFile(name, data)
}

// readAll gives up when ctx ends, since a pipe or a terminal may never finish.
// The read itself cannot be interrupted, and ends when its source is closed.
func readAll(ctx context.Context, source io.Reader) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(source, maxFileBytes+1))
		done <- err
	}()
	select {
	case err := <-done:
		return data, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// chartOf returns the Helm chart among whose templates a file lies, or "".
func chartOf(path string) string {
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if filepath.Base(dir) != "templates" {
			continue
		}
		if _, err := os.Stat(filepath.Join(filepath.Dir(dir), chartFile)); err == nil {
			return filepath.Dir(dir)
		}
	}
	return ""
}

func unreadable(path string, err error) parsed {
	var pathErr *fs.PathError
	if errors.As(err, &pathErr) {
		err = pathErr.Err
	}
	fault := &Error{File: path, Cause: "cannot be read: " + err.Error(), Fix: "check the path and its permissions"}
	return parsed{manifest: true, faults: []*Error{fault}}
}

// finder expands paths into files. It follows symbolic links, which is how a
// ConfigMap volume presents its files.
type finder struct {
	inputs []input
	hidden []string
	errs   []error
	seen   map[string]bool
}

func (f *finder) add(ctx context.Context, path string, named bool) {
	if named && path == Stdin {
		if f.firstVisit(path) {
			f.inputs = append(f.inputs, input{path, named})
		}
		return
	}
	info, err := os.Stat(path)
	wanted := named || hasManifestExtension(path)
	switch {
	case err == nil && info.IsDir():
		f.addFolder(ctx, path)
	case !wanted:
	case !named && strings.HasPrefix(filepath.Base(path), "."): // Tool settings, editors' locks, half-written files.
		f.hidden = append(f.hidden, path)
	case err != nil:
		f.errs = append(f.errs, unreadable(path, err).err())
	case (named || info.Mode().IsRegular()) && f.firstVisit(realPath(path)):
		f.inputs = append(f.inputs, input{path, named})
	}
}

func (f *finder) addFolder(ctx context.Context, path string) {
	if ctx.Err() != nil || !f.firstVisit(realPath(path)) {
		return
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		f.errs = append(f.errs, unreadable(path, err).err())
	}
	for _, entry := range entries {
		// The kubelet keeps a volume's old and new versions under "..".
		if name := entry.Name(); name != ".git" && name != "node_modules" && !strings.HasPrefix(name, "..") {
			f.add(ctx, filepath.Join(path, name), false)
		}
	}
}

func (f *finder) firstVisit(key string) bool {
	first := !f.seen[key]
	f.seen[key] = true
	return first
}

func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

func hasManifestExtension(path string) bool {
	return slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) || IsKustomization(path)
}
