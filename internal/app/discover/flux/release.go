package flux

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/internal/input/helm"
	"github.com/preroll-dev/preroll/internal/input/kustomize"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

type releaseSpec struct {
	common
	Chart *struct {
		Spec chartSpec `json:"spec"`
	} `json:"chart"`
	ChartRef      *reference        `json:"chartRef"`
	ReleaseName   string            `json:"releaseName"`
	Values        json.RawMessage   `json:"values"`
	ValuesFrom    []valuesReference `json:"valuesFrom"`
	Install       action            `json:"install"`
	Upgrade       action            `json:"upgrade"`
	PostRenderers []struct {
		Kustomize *patching `json:"kustomize"`
	} `json:"postRenderers"`
	PostRenderStrategy string `json:"postRenderStrategy"`
}

type action struct {
	DisableHooks            bool   `json:"disableHooks"`
	DisableSchemaValidation bool   `json:"disableSchemaValidation"`
	SkipCRDs                bool   `json:"skipCRDs"`
	CRDs                    string `json:"crds"`
}

// chartSpec is a HelmChart's, or the one that a HelmRelease holds.
type chartSpec struct {
	Chart                    string    `json:"chart"`
	Version                  string    `json:"version"`
	SourceRef                reference `json:"sourceRef"`
	ValuesFiles              []string  `json:"valuesFiles"`
	IgnoreMissingValuesFiles bool      `json:"ignoreMissingValuesFiles"`
	// ValuesFile is in the beta APIs only.
	ValuesFile string `json:"valuesFile"`
}

type release struct {
	definition
	spec releaseSpec
}

func defineRelease(d definition) *discover.Application {
	spec, err := specOf[releaseSpec](d.Document)
	r := release{d, spec}
	application := d.application(spec.common, err, r.render)
	application.Namespace, application.Prunes, application.Cascades = r.namespace(), true, !spec.Suspend
	application.Needs = r.needs()
	return application
}

func (r release) namespace() string { return cmp.Or(r.spec.TargetNamespace, r.Namespace, "default") }

// name is shortened as helm-controller does it, to the 53 characters that Helm allows.
func (r release) name() string {
	name := r.Name
	if r.spec.TargetNamespace != "" {
		name = r.spec.TargetNamespace + "-" + name
	}
	if name = cmp.Or(r.spec.ReleaseName, name); len(name) <= 53 {
		return name
	}
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%s-%x", name[:40], sum[:6])
}

func (r release) render(ctx context.Context, scope *discover.Scope) (output discover.Output, err error) {
	// The values come first, so that they count as inputs if the chart cannot be had.
	values, err := r.values(scope, &output)
	if err != nil {
		return discover.Output{}, err
	}
	chart, err := r.chart(ctx, scope)
	if err != nil {
		return discover.Output{}, chart.source.restoreNames(nil, err)
	}
	cluster := scope.Cluster()
	rendered, err := helm.Render(ctx, chart.Chart, helm.Options{
		ReleaseName: r.name(), Namespace: r.namespace(), KubeVersion: cluster.KubeVersion, APIVersions: cluster.APIVersions,
		IncludeCRDs: !r.spec.Install.SkipCRDs && r.spec.Install.CRDs != "Skip",
		// A placeholder need not fit the schema.
		SkipSchema: r.spec.Upgrade.DisableSchemaValidation || len(output.Assumed) > 0,
		Values:     values.layers, Defaults: chart.defaults, Definition: helm.Place{Origin: r.Origin},
	})
	if err != nil && values.unknown != "" && ctx.Err() == nil {
		return discover.Output{}, &discover.Unrenderable{Cause: "the chart does not render without the values of " + values.unknown}
	}
	if err == nil {
		output.Documents, err = r.postRender(ctx, rendered)
	}
	if err := chart.source.restoreNames(output.Documents, err); err != nil {
		return discover.Output{}, err
	}
	return output, nil
}

// postRender keeps what an install or an upgrade applies. Hooks and CRDs do not
// always pass through the post-renderers.
func (r release) postRender(ctx context.Context, rendered []helm.Document) (documents []manifest.Document, err error) {
	var untouched []manifest.Document
	for _, document := range rendered {
		switch isHook := document.Hooks != nil; {
		case isHook && !r.runs(document.Hooks):
		case document.CRD, isHook && r.spec.PostRenderStrategy == "nohooks":
			untouched = append(untouched, document.Document)
		default:
			documents = append(documents, document.Document)
		}
	}
	for i, renderer := range r.spec.PostRenderers {
		if renderer.Kustomize != nil {
			at := plan.FieldPath("spec.postRenderers").Index(i).Child("kustomize")
			if documents, err = kustomize.Apply(ctx, documents, renderer.Kustomize.edits(r.Origin, at)); err != nil {
				return nil, err
			}
		}
	}
	err = r.spec.CommonMetadata.apply(documents)
	return append(untouched, documents...), err
}

func (r release) runs(hooks []string) bool {
	return slices.ContainsFunc(hooks, func(hook string) bool {
		return strings.HasSuffix(hook, "-install") && !r.spec.Install.DisableHooks || strings.HasSuffix(hook, "-upgrade") && !r.spec.Upgrade.DisableHooks
	})
}

// packagedChart is a chart as source-controller hands it over.
type packagedChart struct {
	*helm.Chart
	// defaults, if any, replace its values.yaml.
	defaults []helm.Layer
	// source is zero for a chart from a Helm or OCI repository.
	source artifact
}

func (r release) chart(ctx context.Context, scope *discover.Scope) (chart packagedChart, err error) {
	if (r.spec.Chart == nil) == (r.spec.ChartRef == nil) {
		return chart, faultAt(r.Document, "spec", "a HelmRelease needs either chart or chartRef", "set exactly one of them")
	}
	if r.spec.Chart != nil {
		return r.chartOf(ctx, scope, r.spec.Chart.Spec, r.Namespace)
	}
	switch ref := r.spec.ChartRef.from(r.Namespace); ref.Kind {
	case "HelmChart":
		document, found := findSource(scope, ref)
		if !found {
			return chart, undefined(ref)
		}
		spec, err := specOf[chartSpec](document)
		if err != nil {
			return chart, err
		}
		return r.chartOf(ctx, scope, spec, ref.Namespace)
	case "OCIRepository":
		spec, known, err := addressOf(scope, ref)
		if err != nil || !known {
			return chart, cmp.Or(err, undefined(ref))
		}
		repository, name := path.Split(strings.TrimSuffix(spec.URL, "/"))
		chart.Chart, err = scope.Charts().Fetch(ctx, strings.TrimSuffix(repository, "/"), name, cmp.Or(spec.Ref.Digest, spec.Ref.SemVer, spec.Ref.Tag, "latest"))
		return chart, err
	default:
		return r.chartOf(ctx, scope, chartSpec{SourceRef: ref}, r.Namespace)
	}
}

func (r release) chartOf(ctx context.Context, scope *discover.Scope, spec chartSpec, namespace string) (chart packagedChart, err error) {
	ref := spec.SourceRef.from(namespace)
	if ref.Kind == "HelmRepository" {
		repository, known, fault := addressOf(scope, ref)
		if fault != nil || !known {
			return chart, cmp.Or(fault, undefined(ref))
		}
		chart.Chart, err = scope.Charts().Fetch(ctx, repository.URL, spec.Chart, cmp.Or(spec.Version, "*"))
	} else if chart.source, err = r.open(ctx, scope, ref, inside(spec.Chart)); err == nil {
		chart.Chart, err = r.load(ctx, scope, chart.source, ref, inside(spec.Chart))
	}
	if err != nil {
		return chart, err
	}
	for _, name := range slices.DeleteFunc(append([]string{spec.ValuesFile}, spec.ValuesFiles...), func(name string) bool { return name == "" }) {
		if layer, found := chart.valuesFile(inside(name), inside(spec.Chart)); found {
			chart.defaults = append(chart.defaults, layer)
		} else if !spec.IgnoreMissingValuesFiles {
			return chart, faultAt(r.Document, "spec.chart.spec.valuesFiles", "the values file "+name+" does not exist", "give its path from the top of a git repository, or from that of a packaged chart")
		}
	}
	return chart, nil
}

func (r release) load(ctx context.Context, scope *discover.Scope, source artifact, ref reference, dir string) (*helm.Chart, error) {
	if _, err := fs.Stat(source, dir); errors.Is(err, fs.ErrNotExist) {
		return nil, faultAt(r.Document, "spec.chart.spec.chart", ref.String()+" has no chart in "+dir, "correct the path")
	}
	chart, err := scope.Charts().Load(ctx, source, dir)
	if err == nil && source.foreign {
		chart = chart.Foreign(ref.String())
	}
	return chart, err
}

func (c packagedChart) valuesFile(name, dir string) (helm.Layer, bool) {
	if c.source.Files == nil || strings.HasSuffix(dir, ".tgz") {
		return c.ValuesFile(name)
	}
	data, err := fs.ReadFile(c.source, name)
	layer := helm.ValuesFile(name, data)
	if c.source.foreign {
		layer = layer.Foreign()
	}
	return layer, err == nil
}
