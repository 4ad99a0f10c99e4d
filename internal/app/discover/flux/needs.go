package flux

import (
	"github.com/preroll-dev/preroll/internal/app/discover"
	"github.com/preroll-dev/preroll/pkg/plan"
)

func (k kustomization) needs() []discover.Need {
	needs := sourceNeeds(k.spec.SourceRef.from(k.Namespace), "spec.sourceRef")
	if k.spec.PostBuild == nil {
		return needs
	}
	for i, from := range k.spec.PostBuild.From {
		if !from.Optional {
			field := plan.FieldPath("spec.postBuild.substituteFrom").Index(i)
			needs = append(needs, discover.Need{Kind: from.Kind, Namespace: k.Namespace, Name: from.Name, Field: field})
		}
	}
	return needs
}

func (r release) needs() (needs []discover.Need) {
	if r.spec.Chart != nil {
		needs = sourceNeeds(r.spec.Chart.Spec.SourceRef.from(r.Namespace), "spec.chart.spec.sourceRef")
	} else if r.spec.ChartRef != nil {
		needs = sourceNeeds(r.spec.ChartRef.from(r.Namespace), "spec.chartRef")
	}
	for i, from := range r.spec.ValuesFrom {
		if !from.Optional {
			field := plan.FieldPath("spec.valuesFrom").Index(i)
			needs = append(needs, discover.Need{Kind: from.Kind, Namespace: r.Namespace, Name: from.Name, Field: field})
		}
	}
	return needs
}

// sourceNeeds leaves out the source of the bootstrap, which an installer may make.
func sourceNeeds(ref reference, field plan.FieldPath) []discover.Need {
	if ref.Name == bootstrapName {
		return nil
	}
	return []discover.Need{{Group: sourceGroup, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, Field: field}}
}
