package kustomize

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Chart is an entry of a kustomization's helmCharts.
type Chart struct {
	Name, Repo, Version string
	// Files, unless nil, hold the chart in Dir. Otherwise it is to be fetched.
	Files Files
	Dir   string

	ReleaseName, Namespace, KubeVersion string
	APIVersions                         []string
	IncludeCRDs, SkipTests, SkipHooks   bool
	// Values are laid over the chart's own. A later one wins.
	Values []Values
}

// Values is a file of Helm values, or those that a kustomization holds itself.
type Values struct {
	File string
	Data []byte
	// OfChart stands for the chart's own values.yaml, where that is to win over
	// earlier values. Data is then nil.
	OfChart bool
}

// listedChart is a chart, and the path at which kustomize finds its objects.
type listedChart struct {
	types.HelmChart
	home, standIn string
	// line is that of its valuesInline, or 0.
	line int
	// inflated has its objects for each namespace.
	inflated map[string]*input
}

// replaceCharts lists a file among the resources in place of each chart.
func (r *recorder) replaceCharts(l *layer) bool {
	k := &l.settings
	if r.Helm == nil || len(k.HelmCharts)+len(k.HelmChartInflationGenerator) == 0 {
		return false
	}
	k.FixKustomization()
	written := field(treeOf(l.file.data), "helmCharts").Content
	for i, chart := range k.HelmCharts {
		line := 0
		if i < len(written) {
			line = field(written[i], "valuesInline").Line
		}
		name := fmt.Sprintf(".helmCharts-%d", i)
		path := filepath.Join(l.folder, name)
		r.given[path], k.Resources = nil, append(k.Resources, name)
		l.charts = append(l.charts, listedChart{HelmChart: chart, home: l.chartHome(), standIn: path, line: line, inflated: map[string]*input{}})
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return true
}

func (l *layer) chartHome() string {
	if globals := l.settings.HelmGlobals; globals != nil && globals.ChartHome != "" {
		return globals.ChartHome
	}
	return types.HelmDefaultHome
}

// inflateCharts renders each chart as often as kustomize will come to it, and in
// that order: a chart takes the namespace of the nearest kustomization that has
// one on the way there.
func (r *recorder) inflateCharts(layers map[string]*layer, l *layer, namespace string) error {
	if l.entered { // Kustomize names a cycle.
		return nil
	}
	l.entered = true
	defer func() { l.entered = false }()
	namespace = cmp.Or(l.settings.Namespace, namespace)
	for _, base := range l.bases {
		if err := r.inflateCharts(layers, layers[base], namespace); err != nil {
			return err
		}
	}
	for _, chart := range l.charts {
		namespace := cmp.Or(chart.Namespace, namespace)
		if chart.inflated[namespace] == nil {
			in, err := r.inflate(l, chart, namespace)
			if err != nil {
				return err
			}
			chart.inflated[namespace] = in
		}
		r.readings[chart.standIn] = append(r.readings[chart.standIn], chart.inflated[namespace])
	}
	return nil
}

func (r *recorder) inflate(l *layer, listed listedChart, namespace string) (*input, error) {
	chart := Chart{
		Name: listed.Name, Repo: listed.Repo, Version: listed.Version,
		ReleaseName: listed.ReleaseName, Namespace: namespace, KubeVersion: listed.KubeVersion, APIVersions: listed.ApiVersions,
		IncludeCRDs: listed.IncludeCRDs, SkipTests: listed.SkipTests, SkipHooks: listed.SkipHooks,
	}
	home := listed.home
	if listed.Version != "" && listed.Repo != "" {
		home = filepath.Join(home, listed.Name+"-"+listed.Version)
	}
	if folder, file, err := r.CleanedAbs(filepath.Join(l.folder, home, listed.Name)); err == nil && file == "" {
		chart.Files, chart.Dir = r.mounted(folder.String())
	}
	var err error
	if listed.Name == "" || chart.Files == nil && chart.Repo == "" {
		err = errors.New("it is not in " + filepath.ToSlash(home) + ", and names no repo")
	} else {
		chart.Values, err = r.valuesOf(l, listed)
	}
	if err != nil {
		return nil, cmp.Or[error](r.refusal, &manifest.Error{File: l.file.name, Cause: fmt.Sprintf("the chart %q cannot be rendered: %v", listed.Name, err), Fix: "correct its entry in helmCharts"})
	}
	docs, err := r.Helm(r.ctx, chart)
	if err != nil {
		return nil, err
	}
	return r.give(listed.standIn, docs, true)
}

func (r *recorder) valuesOf(l *layer, chart listedChart) (values []Values, err error) {
	file := Values{OfChart: true}
	if chart.ValuesFile != "" {
		if file, err = r.valuesFile(l, chart.ValuesFile); err != nil {
			return nil, err
		}
	}
	text, err := json.Marshal(chart.ValuesInline)
	if err != nil {
		return nil, err
	}
	// They stand on the line of valuesInline, so that a finding points there.
	inline := Values{File: l.file.name, Data: append(bytes.Repeat([]byte("\n"), max(chart.line-1, 0)), text...)}
	switch merge := cmp.Or(chart.ValuesMerge, "override"); {
	case merge != "override" && merge != "merge" && merge != "replace":
		return nil, errors.New("valuesMerge is none of override, merge and replace")
	case len(chart.ValuesInline) == 0:
		values = []Values{file}
	case merge == "override":
		values = []Values{file, inline}
	case merge == "merge":
		values = []Values{inline, file}
	default:
		values = []Values{inline}
	}
	if values[0].OfChart {
		values = values[1:]
	}
	for _, name := range chart.AdditionalValuesFiles {
		if file, err = r.valuesFile(l, name); err != nil {
			return nil, err
		}
		values = append(values, file)
	}
	return values, nil
}

func (r *recorder) valuesFile(l *layer, name string) (Values, error) {
	var in *input
	var err error
	if isURL(name) {
		in, err = r.loadURL(name)
	} else if path := r.fileIn(l.folder, filepath.Join(l.folder, name)); path != "" {
		in, err = r.load(path, true)
	} else {
		err = fmt.Errorf("the values file %s does not exist, or lies outside the kustomization's folder", name)
	}
	if err != nil {
		return Values{}, err
	}
	return Values{File: in.name, Data: in.data}, nil
}

// give makes a file of documents that have origins already.
func (r *recorder) give(path string, docs []manifest.Document, ofChart bool) (*input, error) {
	in := &input{name: r.nameOf(path), objects: len(docs)}
	for _, doc := range docs {
		data := doc.JSON
		if ofChart {
			var err error
			if data, err = markAsChart(data); err != nil {
				return nil, fmt.Errorf("%s: %s %s: %w", doc.Origin.File(), doc.Kind, doc.Name, err)
			}
		}
		in.data = append(append(append(in.data, "---\n"...), data...), '\n')
	}
	r.given[path], r.parsed[in.name] = nil, append(r.parsed[in.name], docs...)
	in.cost.bytes = len(in.data)
	return in, r.budget.hold(in.name, len(in.data))
}

// markAsChart has kustomize leave an object's namespace to Helm.
func markAsChart(object []byte) ([]byte, error) {
	node, err := kyaml.ConvertJSONToYamlNode(string(object))
	if err == nil {
		err = node.PipeE(kyaml.SetAnnotation(konfig.HelmGeneratedAnnotation, "true"))
	}
	if err != nil {
		return nil, errors.New("its metadata is malformed")
	}
	return node.MarshalJSON()
}
