package discover

import (
	"bytes"
	"context"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/base/textfile"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// scannedFile is what a glance at a file's text shows. Parsing costs a hundred
// times as much, so only the files that a tool asks for are parsed.
type scannedFile struct {
	name, digest       string
	apiVersions, kinds []string
	// namesUs is whether one of this checkout's URLs is in it.
	namesUs bool
}

// scan lists the repository, and glances at the files that may hold manifests.
func (r *revision) scan(ctx context.Context) error {
	err := fs.WalkDir(r.files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			r.names = append(r.names, name)
		}
		return err
	})
	if err != nil {
		return err
	}
	slices.Sort(r.names)
	var wanted []string
	for _, name := range r.names {
		if manifest.HasManifestExtension(name) && !r.isTemplate(name) {
			wanted = append(wanted, name)
		}
	}
	r.files.Prefetch(wanted, nil)
	r.scanned = make([]scannedFile, len(wanted))
	return parallel.Limited(ctx, len(wanted), runtime.GOMAXPROCS(0), func(i int) error {
		r.scanned[i] = r.glance(wanted[i])
		return nil
	})
}

// isTemplate reports whether a file lies among the templates of a Helm chart.
func (r *revision) isTemplate(name string) bool {
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		if path.Base(dir) != "templates" {
			continue
		}
		if _, found := slices.BinarySearch(r.names, path.Join(path.Dir(dir), "Chart.yaml")); found {
			return true
		}
	}
	return false
}

func (r *revision) glance(name string) scannedFile {
	content, err := readFile(r.files, name)
	if err != nil { // Whoever needs the file is told.
		return scannedFile{name: name}
	}
	sum := r.answers.get(ask(askContent, name), func() string { return digestOfContent(content, nil) })
	text, _ := textfile.Decode(content) // What is no text holds no manifest.
	file := scannedFile{name: name, digest: sum, apiVersions: valuesOf(text, "apiVersion"), kinds: valuesOf(text, "kind")}
	file.namesUs = len(file.kinds) > 0 && r.self.isNamedIn(text)
	return file
}

// valuesOf returns the words that follow a key anywhere in YAML or JSON.
func valuesOf(text []byte, key string) (values []string) {
	seen := map[string]bool{}
	for {
		_, after, found := bytes.Cut(text, []byte(key))
		if !found {
			return values
		}
		if text, found = bytes.CutPrefix(bytes.TrimLeft(after, `"' `), []byte(":")); !found {
			continue
		}
		text = bytes.TrimLeft(text, "\"' \t\r\n")
		if bytes.HasPrefix(text, []byte("&")) { // An anchor.
			_, text, _ = bytes.Cut(text, []byte(" "))
		}
		end := bytes.IndexAny(text, "\"' \t\r\n,}")
		if end < 0 {
			end = len(text)
		}
		if !seen[string(text[:end])] {
			value := string(text[:end])
			seen[value], values = true, append(values, value)
		}
		text = text[end:]
	}
}

func (r *revision) written(group, kind string) []manifest.Document {
	return r.byKind.get([2]string{group, kind}, func() []manifest.Document {
		inGroup := func(apiVersion string) bool { return groupOf(apiVersion) == group }
		var files []scannedFile
		for _, file := range r.scanned {
			if slices.Contains(file.kinds, kind) && slices.ContainsFunc(file.apiVersions, inGroup) {
				files = append(files, file)
			}
		}
		parsed := make([][]manifest.Document, len(files))
		_ = parallel.Each(r.ctx, len(files), func(i int) error { // The walk reports the end of ctx.
			parsed[i] = r.Cache.parsed.get([2]string{files[i].name, files[i].digest}, func() []manifest.Document {
				// A file's faults are reported for the application that applies it.
				set, _ := manifest.Loader{FS: r.files}.Load(r.ctx, []string{files[i].name})
				return set.Documents
			})
			return nil
		})
		return slices.DeleteFunc(slices.Concat(append(parsed, r.Declared)...), func(document manifest.Document) bool {
			return document.Kind != kind || !inGroup(document.APIVersion)
		})
	})
}

func groupOf(apiVersion string) string {
	if group, _, found := strings.Cut(apiVersion, "/"); found {
		return group
	}
	return ""
}
