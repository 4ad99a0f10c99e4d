// Package helm renders a chart in process as `helm template` does, and traces
// each field back to the value or the template that gave it.
//
// A chart is untrusted. It reads no environment, name server or file but its
// own, works within limits, and renders the same each time.
package helm

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	sdk "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/internal/input/remote"
)

// Chart is a chart with its dependencies. It never changes, and any number of
// renders may share it.
type Chart struct {
	*content
	// dir is the chart's folder in the repository, or else a label for messages.
	dir string
	// editable is whether the chart's files are in the repository being checked.
	editable     bool
	dependencies []*Chart
	// hasFetched is whether Load took a dependency from a chart repository.
	hasFetched bool
}

// content is what follows from a chart's own files, wherever they lie.
type content struct {
	parsed    *sdk.Chart
	files     map[string][]byte
	templates []*template
	// size counts the bytes that each render has to parse or copy.
	size   int
	schema func() (*schema, error)
}

// Name is the name in Chart.yaml.
func (c *Chart) Name() string { return c.parsed.Name() }

// Version is the version in Chart.yaml.
func (c *Chart) Version() string { return c.parsed.Metadata.Version }

// IsLibrary reports whether the chart only lends templates to others.
func (c *Chart) IsLibrary() bool { return c.parsed.Metadata.Type == "library" }

// HasFetched reports whether Load took a dependency from a chart repository.
func (c *Chart) HasFetched() bool { return c.hasFetched }

// File returns one of the chart's own files.
func (c *Chart) File(name string) ([]byte, bool) {
	data, found := c.files[path.Clean(name)]
	return data, found
}

// ValuesFile returns one of the chart's own files as a Layer.
func (c *Chart) ValuesFile(name string) (Layer, bool) {
	data, found := c.File(name)
	layer := ValuesFile(c.path(name), data)
	layer.foreign = !c.editable
	return layer, found
}

// Foreign returns the chart as one that was loaded from another repository.
// Messages name it by the label, and no finding points into its files.
func (c *Chart) Foreign(label string) *Chart {
	foreign := &Chart{content: c.content, dir: label}
	for _, dependency := range c.dependencies {
		foreign.dependencies = append(foreign.dependencies, dependency.Foreign(label+"/charts/"+dependency.Name()))
	}
	return foreign
}

func (c *Chart) path(name string) string {
	if c.editable {
		return path.Join(c.dir, name)
	}
	return c.dir + "/" + path.Clean(name) // Join would damage a URL.
}

// Loader reads charts, and parses each only once however many applications and
// revisions have it. It is safe for concurrent use.
type Loader struct {
	remote   *remote.Client
	contents memo[*content]
	fetched  memo[*Chart]
}

// NewLoader returns a Loader that fetches through client. With nil it fetches nothing.
func NewLoader(client *remote.Client) *Loader { return &Loader{remote: client} }

// Load reads the chart in a folder or an archive of files. It adds the
// dependencies that charts/ lacks, as `helm dependency build` does.
func (l *Loader) Load(ctx context.Context, files fs.FS, dir string) (*Chart, error) {
	r := &reader{ctx: ctx, loader: l, files: files}
	chart, err := r.open(path.Clean(dir))
	if err != nil {
		return nil, err
	}
	if err := r.addDependencies(chart); err != nil {
		return nil, err
	}
	return chart, nil
}

// Fetch returns a chart of an HTTP or OCI repository, at the highest version that fits.
func (l *Loader) Fetch(ctx context.Context, repository, name, version string) (*Chart, error) {
	if l.remote == nil {
		return nil, remote.NotFetched(repository)
	}
	packed, err := l.remote.Chart(ctx, repository, name, version)
	if err != nil {
		return nil, err
	}
	return l.fetched.get(packed.Digest, func() (*Chart, error) {
		// The result is shared, so it must not depend on one caller's context.
		r := &reader{ctx: context.WithoutCancel(ctx), loader: l}
		return r.unpack(packed.Name, packed.Data, 0)
	})
}

// assemble makes a chart of its files. It takes charts/ apart itself, since
// Helm's loader would give each nested archive a limit of its own.
func (r *reader) assemble(dir string, editable bool, files []*archive.BufferedFile, depth int) (*Chart, error) {
	chart := &Chart{dir: dir, editable: editable}
	if depth > maxChartDepth {
		return nil, explosive(dir, fmt.Sprintf("charts are nested more than %d deep", maxChartDepth), "flatten the dependencies")
	}
	var own []*archive.BufferedFile
	folders, archives := map[string][]*archive.BufferedFile{}, map[string][]byte{}
	for _, file := range files {
		name, nested := strings.CutPrefix(file.Name, "charts/")
		folder, rest, inFolder := strings.Cut(name, "/")
		switch {
		case !nested || path.Ext(name) == ".prov":
			own = append(own, file)
		case strings.IndexAny(name, "_.") == 0:
		case inFolder:
			folders[folder] = append(folders[folder], &archive.BufferedFile{Name: rest, Data: file.Data})
		case path.Ext(name) == ".tgz":
			archives[name] = file.Data
		}
	}
	var err error
	if chart.content, err = r.loader.contents.get(digestOf(own), func() (*content, error) { return parseContent(own) }); err != nil {
		return nil, chart.placed(err)
	}
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		dependency, err := r.assemble(chart.path("charts/"+name), editable, folders[name], depth+1)
		if err != nil {
			return nil, err
		}
		chart.dependencies = append(chart.dependencies, dependency)
	}
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		dependency, err := r.unpack(chart.path("charts/"+name), archives[name], depth+1)
		if err != nil {
			return nil, err
		}
		chart.dependencies = append(chart.dependencies, dependency)
	}
	return chart, nil
}

// parseContent names files in its errors from the top of the chart.
func parseContent(files []*archive.BufferedFile) (*content, error) {
	c := &content{files: map[string][]byte{}}
	for _, file := range files {
		c.files[file.Name] = file.Data
	}
	if _, found := c.files["Chart.yaml"]; !found {
		return nil, &manifest.Error{File: "Chart.yaml", Cause: "the file is missing, so the folder is no Helm chart", Fix: "correct the chart's path, or add the file"}
	}
	special := []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock", "values.yaml"}
	for _, name := range special {
		if fault := checkSize(name, c.files[name]); fault != nil {
			return nil, fault
		}
	}
	var err error
	if c.parsed, err = loader.LoadFiles(files); err != nil {
		name := special[max(0, slices.IndexFunc(special, func(name string) bool { return strings.HasPrefix(err.Error(), "cannot load "+name) }))]
		if name == "values.yaml" {
			return nil, valuesFault(name, c.files[name])
		}
		return nil, cmp.Or(syntaxFault(name, c.files[name]), &manifest.Error{File: name, Cause: "Helm refuses the file: " + lastClause(err), Fix: "correct it; `helm lint` checks it too"})
	}
	c.size = len(c.files["values.yaml"])
	for _, file := range c.parsed.Templates {
		c.templates = append(c.templates, newTemplate(file.Name, file.Data))
		c.size += len(file.Data)
	}
	c.schema = sync.OnceValues(func() (*schema, error) { return compileSchema(c.parsed.Schema) })
	return c, nil
}

// lastClause drops the layers that Helm and its decoders wrap around a cause.
func lastClause(err error) string {
	clauses := strings.Split(err.Error(), ": ")
	return clauses[len(clauses)-1]
}

// placed returns an error of the chart's content with the path of its file.
func (c *Chart) placed(err error) error {
	fault := *asFault(err)
	fault.File = c.path(fault.File)
	return &fault
}

func digestOf(files []*archive.BufferedFile) string {
	hash := sha256.New()
	for _, file := range files {
		_, _ = fmt.Fprintf(hash, "%q %d\n", file.Name, len(file.Data))
		hash.Write(file.Data)
	}
	return string(hash.Sum(nil))
}

// memo computes each key's result once.
type memo[T any] struct{ results sync.Map }

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	result, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return result.(func() (T, error))()
}
