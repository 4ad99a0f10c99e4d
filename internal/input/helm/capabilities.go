package helm

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"helm.sh/helm/v4/pkg/chart/common"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// builtInKinds are the stable kinds that a cluster serves, as group/version/Kind.
// `helm template` knows only groups, but every sync tool asks the cluster, and
// charts choose an apiVersion by these.
var builtInKinds = sync.OnceValue(func() []string {
	var kinds []string
	for kind, goType := range scheme.Scheme.AllKnownTypes() {
		stable := strings.Trim(kind.Version, "v0123456789") == ""
		if field, isObject := goType.FieldByName("ObjectMeta"); stable && isObject && field.Type.Kind() == reflect.Struct {
			kinds = append(kinds, kind.GroupVersion().String()+"/"+kind.Kind)
		}
	}
	slices.Sort(kinds)
	return kinds
})

func (r *release) capabilities() (*common.Capabilities, error) {
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.APIVersions = slices.Concat(slices.Sorted(slices.Values(capabilities.APIVersions)), builtInKinds(), r.options.APIVersions)
	if r.options.KubeVersion == "" {
		// The chart's own demand is not held against a version that is only assumed.
		return capabilities, nil
	}
	version, err := common.ParseKubeVersion(r.options.KubeVersion)
	if err != nil {
		return nil, r.atDefinition(&manifest.Error{Cause: fmt.Sprintf("%q is no version of Kubernetes", r.options.KubeVersion), Fix: "write it as 1.34 or v1.34.2"})
	}
	capabilities.KubeVersion = *version
	if wanted := r.chart.parsed.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		line, _ := positionIn(r.chart.files["Chart.yaml"], []string{"kubeVersion"})
		return nil, r.inChart(r.chart, &manifest.Error{
			File: "Chart.yaml", Line: line,
			Cause: fmt.Sprintf("the chart needs Kubernetes %s, and the destination has %s", wanted, version.Version), Fix: "choose a version of the chart that fits the cluster",
		})
	}
	return capabilities, nil
}
