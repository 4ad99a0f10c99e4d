package route

import "github.com/preroll-dev/preroll/stores"

// TrafficSplits is SMI's kind. Only its owner matters: a controller writes all the rest.
var TrafficSplits = &stores.Kind{
	Group: "split.smi-spec.io", Kind: "TrafficSplit", Resource: "trafficsplits",
	Versions: []string{"v1alpha1", "v1alpha2", "v1alpha3", "v1alpha4"}, MetadataOnly: true,
}
