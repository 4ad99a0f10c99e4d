package argocd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

const chartFile = "Chart.yaml"

// renderChart does what `helm template` does for Argo CD.
func (s *sourceRender) renderChart(ctx context.Context) ([]manifest.Document, error) {
	options := cmp.Or(s.Helm, &helmOptions{})
	chart, chartErr := s.chart(ctx)
	// The values are read even so, since a change to them touches the Application.
	values, err := s.values(ctx, chart, options)
	if err = cmp.Or(chartErr, err); err != nil {
		return nil, err
	}
	cluster := s.scope.Cluster()
	if len(options.APIVersions) > 0 {
		cluster.APIVersions = options.APIVersions
	}
	rendered, err := helm.Render(ctx, chart, helm.Options{
		ReleaseName: cmp.Or(options.ReleaseName, s.document.Name),
		Namespace:   cmp.Or(options.Namespace, s.Spec.Destination.Namespace),
		KubeVersion: cmp.Or(options.KubeVersion, cluster.KubeVersion),
		APIVersions: cluster.APIVersions,
		IncludeCRDs: !options.SkipCRDs,
		SkipSchema:  options.SkipSchemaValidation,
		Values:      values,
		Definition:  s.place(s.field),
	})
	var documents []manifest.Document
	for _, document := range rendered {
		if !options.SkipTests || !document.IsTest() {
			documents = append(documents, document.Document)
		}
	}
	return documents, err
}

func (s *sourceRender) chart(ctx context.Context) (*helm.Chart, error) {
	if s.files != nil {
		if !s.hasFile(chartFile) {
			return nil, s.fault(s.field.Child("helm"), fmt.Sprintf("the source has options for Helm, but %s has no %s", s.dir, chartFile), "correct the path, or remove the options")
		}
		chart, err := s.scope.Charts().Load(ctx, s.files, s.dir)
		if err != nil {
			return nil, err
		}
		if s.files != s.scope.Files() {
			chart = chart.Foreign(s.dir)
		}
		return chart, chart.LockError()
	}
	repository, name := s.RepoURL, s.Chart
	if strings.HasPrefix(repository, "oci://") && (name == "" || path.Base(repository) == name) {
		// With its scheme, the URL names the image itself.
		repository, name = path.Split(strings.TrimSuffix(repository, "/"))
	}
	chart, err := s.scope.Charts().Fetch(ctx, strings.TrimSuffix(repository, "/"), name, s.TargetRevision)
	if err != nil && s.Chart == "" && s.Helm == nil && !isUnrenderable(err) && ctx.Err() == nil {
		return nil, &discover.Unrenderable{Cause: "its source is an OCI image that could not be read as a chart"}
	}
	return chart, s.explain(s.field.Child("targetRevision"), err, "check repoURL, chart and targetRevision")
}

// values lists the layers of values, lowest first. The chart is nil if it is out of reach.
func (s *sourceRender) values(ctx context.Context, chart *helm.Chart, options *helmOptions) ([]helm.Layer, error) {
	layers, err := s.valueFiles(ctx, chart, options)
	if err != nil {
		return nil, err
	}
	// The two do not merge.
	if len(options.ValuesObject) > 0 && string(options.ValuesObject) != "null" {
		layers = append(layers, helm.ValuesObject(s.place(s.field.Child("helm.valuesObject")), options.ValuesObject))
	} else if options.Values != "" {
		layers = append(layers, helm.ValuesText(s.place(s.field.Child("helm.values")), options.Values))
	}
	// Helm takes --set before --set-string and --set-file, wherever they stand.
	for _, forceString := range []bool{false, true} {
		set, last := helm.Set, map[string]int{}
		if forceString {
			set = helm.SetString
		}
		for i, p := range options.Parameters {
			if p.ForceString == forceString {
				last[p.Name] = i
			}
		}
		for _, i := range slices.Sorted(maps.Values(last)) {
			p := options.Parameters[i]
			layers = append(layers, set(s.place(s.field.Child("helm.parameters").Index(i).Child("value")), p.Name+"="+escapeCommas(s.expand(p.Value))))
		}
	}
	for i, p := range options.FileParameters {
		field := s.field.Child("helm.fileParameters").Index(i).Child("path")
		file, err := s.resolve(ctx, p.Path, field)
		if err != nil {
			return nil, err
		}
		content, err := file.read(chart)
		if err != nil {
			return nil, s.unreadable(file, err, "add the file, or correct the path")
		}
		layers = append(layers, helm.SetFile(s.place(field), p.Name, content))
	}
	return layers, nil
}

var comma = regexp.MustCompile(`\\?,`)

// escapeCommas keeps a value whole, unless it is a list in braces.
func escapeCommas(value string) string {
	if strings.HasPrefix(value, "{") && strings.HasSuffix(value, "}") {
		return value
	}
	return comma.ReplaceAllLiteralString(value, `\,`)
}

func (s *sourceRender) valueFiles(ctx context.Context, chart *helm.Chart, options *helmOptions) ([]helm.Layer, error) {
	var listed []sourceFile
	var unrenderable error
	for i, written := range options.ValueFiles {
		file, err := s.resolve(ctx, written, s.field.Child("helm.valueFiles").Index(i))
		switch {
		case isUnrenderable(err):
			unrenderable = err
		case err != nil:
			return nil, err
		default:
			listed = append(listed, file)
		}
	}
	files, err := s.expandGlobs(listed, options.IgnoreMissingValueFiles)
	if err != nil {
		return nil, err
	}
	var layers []helm.Layer
	for _, file := range files {
		data, err := file.read(chart)
		switch {
		case errors.Is(err, fs.ErrNotExist) && (options.IgnoreMissingValueFiles || file.files == nil && chart == nil):
		case err != nil:
			return nil, s.unreadable(file, err, "add the file, correct the path, or set ignoreMissingValueFiles: true")
		case file.files == nil:
			layer, _ := chart.ValuesFile(file.name)
			layers = append(layers, layer)
		case file.files != s.scope.Files():
			layers = append(layers, helm.ValuesFile(file.name, data).Foreign())
		default:
			layers = append(layers, helm.ValuesFile(file.name, data))
		}
	}
	return layers, unrenderable
}

// expandGlobs puts its matches in each pattern's place. A file counts once, and
// where it is named outright if it is.
func (s *sourceRender) expandGlobs(listed []sourceFile, ignoreMissing bool) ([]sourceFile, error) {
	type identity struct{ repository, name string }
	named, seen := map[identity]bool{}, map[identity]bool{}
	for _, file := range listed {
		named[identity{file.repository, file.name}] = true
	}
	var files []sourceFile
	for _, file := range listed {
		names, isGlob := []string{file.name}, strings.ContainsAny(file.name, "*?[")
		if isGlob && file.files == nil {
			return nil, &discover.Unrenderable{Cause: "a pattern picks its values files from inside a packaged chart"}
		}
		if isGlob {
			var err error
			if names, err = doublestar.Glob(file.files, file.name, doublestar.WithFilesOnly(), doublestar.WithNoFollow()); err != nil {
				return nil, s.explain(file.field, err, "correct the pattern")
			}
			if len(names) == 0 && !ignoreMissing {
				return nil, s.fault(file.field, fmt.Sprintf("no values file matches %s", file.name), "correct the pattern, or set ignoreMissingValueFiles: true")
			}
		}
		for _, file.name = range names {
			if id := (identity{file.repository, file.name}); !seen[id] && (!isGlob || !named[id]) {
				seen[id], files = true, append(files, file)
			}
		}
	}
	return files, nil
}

// sourceFile is a file that Helm's options name.
type sourceFile struct {
	// files is nil for a file inside a packaged chart.
	files            discover.Files
	repository, name string
	// field is where the source names it.
	field plan.FieldPath
}

func (f sourceFile) read(chart *helm.Chart) ([]byte, error) {
	if f.files != nil {
		return fs.ReadFile(f.files, f.name)
	}
	if chart != nil {
		if data, ok := chart.File(f.name); ok {
			return data, nil
		}
	}
	return nil, fs.ErrNotExist
}

func (s *sourceRender) unreadable(file sourceFile, err error, fix string) error {
	switch {
	case !errors.Is(err, fs.ErrNotExist):
		return s.explain(file.field, err, "name a file inside the repository")
	case file.files == nil:
		return s.fault(file.field, fmt.Sprintf("the chart %s has no file %s", s.Chart, file.name), "to use a file of a git repository, add that as a source with `ref: values`, and write $values/"+file.name)
	}
	return s.fault(file.field, fmt.Sprintf("the file %s does not exist", file.name), nearestOr(file.files, file.name, fix))
}

// resolve finds a file: beside the chart, from the top of its repository if it
// starts with a slash, or from the top of the source that $NAME refers to.
func (s *sourceRender) resolve(ctx context.Context, written string, field plan.FieldPath) (sourceFile, error) {
	file, from := sourceFile{files: s.files, repository: s.RepoURL, field: field}, s.dir
	if strings.HasPrefix(written, "$") && len(s.Spec.Sources) > 0 {
		ref, rest, _ := strings.Cut(written[1:], "/")
		at := slices.IndexFunc(s.Spec.Sources, func(other source) bool { return other.Ref == ref })
		if at < 0 {
			return file, s.fault(field, fmt.Sprintf("no source has `ref: %s`", ref), "add it to the source that holds the file")
		}
		lender := s.Spec.Sources[at]
		if lender.Chart != "" {
			return file, s.fault(sourcesField.Index(at).Child("ref"), "a chart cannot lend its files to another source", "put the ref on a git repository")
		}
		written = "/" + rest
		var err error
		if file.files, err = s.repository(ctx, lender, path.Dir(rest)); err != nil {
			return file, s.explain(sourcesField.Index(at).Child("targetRevision"), err, "check repoURL and targetRevision")
		}
		file.repository = lender.RepoURL
	}
	written = s.expand(written)
	if scheme, _, isURL := strings.Cut(written, "://"); isURL {
		return file, &discover.Unrenderable{Cause: fmt.Sprintf("a values file comes from a %s:// URL", scheme)}
	}
	if strings.HasPrefix(written, "/") {
		from = "."
	}
	if file.name = path.Join(cmp.Or(from, "."), written); !fs.ValidPath(file.name) {
		return file, s.fault(field, fmt.Sprintf("%s is outside the repository", written), "correct the path, or add the other repository as a source with a ref")
	}
	return file, nil
}
