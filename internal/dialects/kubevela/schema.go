package kubevela

import (
	"fmt"
	"sync"

	"github.com/preroll-dev/preroll/internal/base/crdschema"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// schemaOfBoth is what KubeVela's CRDs demand beyond the names and types in
// types.go. The two kinds differ in the fields that their spec requires.
const schemaOfBoth = `
properties:
  spec:
    required: [%s, rolloutPlan]
    properties:
      rolloutPlan:
        properties:
          rolloutWebhooks: &hooks {items: {required: [type, name, url]}}
          canaryMetric: &metrics {items: {required: [name]}}
          rolloutBatches:
            items:
              properties: {batchRolloutWebhooks: *hooks, canaryMetric: *metrics}
`

var (
	appRolloutSchema = schemaRequiring("targetAppRevisionName")
	standardSchema   = schemaRequiring("targetRevisionName, componentName")
)

func schemaRequiring(fields string) func() *crdschema.Schema {
	return sync.OnceValue(func() *crdschema.Schema { return crdschema.Partial(fmt.Sprintf(schemaOfBoth, fields)) })
}

// withSchema adds what the CRD refuses in a write to the findings of decoding it.
func withSchema(schema func() *crdschema.Schema, findings []validation.Finding, raw stores.Raw) []validation.Finding {
	if !raw.Strict {
		return findings
	}
	return append(findings, schema().Check(raw.JSON, findings)...)
}
