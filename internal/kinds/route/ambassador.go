package route

import (
	"strings"

	"github.com/preroll-dev/preroll/pkg/plan"
	"github.com/preroll-dev/preroll/stores"
)

// Mappings holds Ambassador's *Mapping values.
var Mappings = &stores.Kind{
	Group: "getambassador.io", Kind: "Mapping", Resource: "mappings", Versions: []string{"v2", "v3alpha1"},
	Decode: specOnly[Mapping], Links: frontendLinks,
}

// Mapping is what is kept of a Mapping's spec.
type Mapping struct {
	// Service has the form [scheme://]name[.namespace][:port].
	Service string `json:"service"`
	Weight  int64  `json:"weight"`
}

// Declares implements Frontend. A controller edits only its own copies.
func (*Mapping) Declares(plan.FieldPath) bool { return false }

// Backends implements Frontend.
func (m *Mapping) Backends(namespace string) []stores.Key {
	address := m.Service
	if _, rest, found := strings.Cut(address, "://"); found {
		address = rest
	}
	host, _, _ := strings.Cut(address, ":")
	if key, inCluster := serviceOfHost(namespace, host); inCluster {
		return []stores.Key{key}
	}
	return nil
}
