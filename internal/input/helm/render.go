package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"helm.sh/helm/v4/pkg/chart/common"
	commonutil "helm.sh/helm/v4/pkg/chart/common/util"
	sdk "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"

	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// renderTimeout ends what the budget cannot count, such as one slow regular
// expression. It is the time that Argo CD gives its repository server.
const renderTimeout = time.Minute

// Options describe a release.
type Options struct {
	// ReleaseName and Namespace default to those of `helm template`.
	ReleaseName, Namespace string
	// KubeVersion defaults to that of the linked Kubernetes.
	KubeVersion string
	// APIVersions are served beside the built-in ones, as group/version or group/version/Kind.
	APIVersions []string
	// IncludeCRDs adds the objects in crds/.
	IncludeCRDs bool
	// SkipSchema leaves values.schema.json unchecked.
	SkipSchema bool
	// Upgrade sets .Release.IsUpgrade instead of .Release.IsInstall.
	Upgrade bool
	// Values are laid over the chart's own. A later one wins.
	Values []Layer
	// Defaults, if there are any, replace the chart's values.yaml.
	Defaults []Layer
	// Definition is where the release is declared. It takes the findings that
	// would point into a chart outside the repository.
	Definition Place
}

// Render returns a release's objects, ordered by template. As in `helm
// template`, one that names no namespace is given none, and lookup finds nothing.
func Render(ctx context.Context, chart *Chart, options Options) ([]Document, error) {
	r := &release{chart: chart, options: options}
	limited, cancel := context.WithTimeout(ctx, renderTimeout)
	defer cancel()
	documents, err := parallel.Await(limited, func() ([]Document, error) { return r.documents(limited) })
	switch {
	case err == nil:
		return documents, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case limited.Err() != nil:
		return nil, r.inChart(chart, explosive("Chart.yaml", fmt.Sprintf("the chart takes longer to render than the limit of %v", renderTimeout), "look for a function that is given a very large value"))
	}
	return nil, err
}

// release is a chart with its options. It is kept for as long as its documents
// are, and so holds nothing that can be worked out again.
type release struct {
	chart   *Chart
	options Options
	tracing tracing
}

// run is a release made ready for the engine, which can use it once.
type run struct {
	*release
	top *sdk.Chart
	// parts are the enabled charts, each parent before its dependencies.
	parts []part
	// templates are by the engine's names for them.
	templates map[string]partTemplate
	input     common.Values
	// strongestFirst is set by layers.
	strongestFirst []writtenValues
}

// part is a chart in its place in a release.
type part struct {
	*Chart
	copy *sdk.Chart
	// prefix is where its values stand among the release's.
	prefix []string
}

// source is a template of a chart.
type source struct {
	chart *Chart
	*template
}

// partTemplate is a template of a part, with the part's prefix.
type partTemplate struct {
	source
	prefix []string
}

func (r *release) prepare() (*run, error) {
	if r.chart.IsLibrary() {
		return nil, r.inChart(r.chart, &manifest.Error{File: "Chart.yaml", Cause: "a library chart cannot be installed", Fix: "name a chart that depends on it"})
	}
	if fault := r.chart.checkDependencies(); fault != nil {
		return nil, r.editable(r.chart.editable, fault)
	}
	capabilities, err := r.capabilities()
	if err != nil {
		return nil, err
	}
	values, err := merge(r.options.Values)
	if err != nil {
		return nil, err
	}
	originals := map[*common.File]*Chart{}
	p := &run{release: r, top: r.chart.copy(originals), templates: map[string]partTemplate{}}
	if len(r.options.Defaults) > 0 {
		if p.top.Values, err = merge(r.options.Defaults); err != nil {
			return nil, err
		}
	}
	about := common.ReleaseOptions{
		Name: cmp.Or(r.options.ReleaseName, "release-name"), Namespace: cmp.Or(r.options.Namespace, "default"),
		Revision: 1, IsInstall: !r.options.Upgrade, IsUpgrade: r.options.Upgrade,
	}
	if err = chartutil.ProcessDependencies(p.top, values); err == nil {
		// Helm's check of the schema would read any file or URL that it refers to.
		p.input, err = commonutil.ToRenderValuesWithSchemaValidation(p.top, values, about, capabilities, true)
	}
	if err != nil {
		return nil, r.explainValues(err)
	}
	p.addParts(p.top, nil, originals)
	return p, nil
}

// copy makes the chart for one render, since Helm edits it. Helm copies it in
// turn for each alias, so the way back is by a file that all copies share.
func (c *Chart) copy(originals map[*common.File]*Chart) *sdk.Chart {
	metadata := *c.parsed.Metadata
	// A template can sort these in place.
	metadata.Keywords, metadata.Sources, metadata.Dependencies = slices.Clone(metadata.Keywords), slices.Clone(metadata.Sources), nil
	for _, wanted := range c.parsed.Metadata.Dependencies {
		own := *wanted
		metadata.Dependencies = append(metadata.Dependencies, &own)
	}
	tag := &common.File{}
	originals[tag] = c
	copied := &sdk.Chart{Metadata: &metadata, Values: c.parsed.Values, Files: c.parsed.Files, Raw: []*common.File{tag}}
	for _, dependency := range c.dependencies {
		copied.AddDependency(dependency.copy(originals))
	}
	return copied
}

func (p *run) addParts(copied *sdk.Chart, prefix []string, originals map[*common.File]*Chart) {
	chart := originals[copied.Raw[0]]
	p.parts = append(p.parts, part{chart, copied, prefix})
	for _, t := range chart.templates {
		p.templates[path.Join(copied.ChartFullPath(), t.name)] = partTemplate{source{chart, t}, prefix}
	}
	for _, dependency := range copied.Dependencies() {
		p.addParts(dependency, append(slices.Clip(prefix), dependency.Name()), originals)
	}
}

func (p *run) values() map[string]any {
	values, _ := p.input["Values"].(common.Values)
	return values
}

// execute returns the output of each template, given how to rewrite them.
func (p *run) execute(b *budget, rewrite func(source) (*rewritten, error)) (map[string]string, error) {
	for _, part := range p.parts {
		for _, t := range part.templates {
			if part.IsLibrary() && !strings.HasPrefix(path.Base(t.name), "_") {
				continue
			}
			text, err := rewrite(source{part.Chart, t})
			if err != nil {
				return nil, p.inChart(part.Chart, asFault(err))
			}
			part.copy.Templates = append(part.copy.Templates, &common.File{Name: t.name, Data: text.text})
		}
	}
	functions := b.meters()
	maps.Copy(functions, b.bounded())
	maps.Copy(functions, repeatable{b, map[string]int{}}.functions())
	output, err := engine.Engine{CustomTemplateFuncs: functions}.Render(p.top, p.input)
	if err != nil {
		return nil, p.explain(err, b)
	}
	return output, nil
}

func metered(s source) (*rewritten, error) { return s.metered() }

func (r *release) documents(ctx context.Context) ([]Document, error) {
	p, err := r.prepare()
	if err != nil {
		return nil, err
	}
	if !r.options.SkipSchema {
		if err := p.checkSchemas(); err != nil {
			return nil, err
		}
	}
	output, err := p.execute(&budget{ctx: ctx}, metered)
	if err != nil {
		return nil, err
	}
	c := collector{release: r}
	for _, part := range p.parts {
		for _, file := range part.parsed.CRDs() {
			if r.options.IncludeCRDs {
				c.addCRDs(ctx, part.Chart, file)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(output)) {
		if !strings.HasSuffix(name, "NOTES.txt") {
			c.addOutput(ctx, name, p.templates[name], output[name])
		}
	}
	if err := cmp.Or(ctx.Err(), errors.Join(c.faults...)); err != nil {
		return nil, err
	}
	return c.documents, nil
}
