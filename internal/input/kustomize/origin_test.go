package kustomize

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARenamedObjectIsTracedToItsOwnDocument(t *testing.T) {
	const service = "{apiVersion: v1, kind: Service, metadata: {name: "
	inFolder(t, map[string]string{
		// Built, the first has the name of the second inside its own.
		"services.yaml": service + "cart}}\n---\n" + service + "cart-v2}}\n---\n" + service + "old}}\n",
		"kustomization.yaml": `resources: [services.yaml]
namespace: shop
nameSuffix: -v2
patches: [{target: {name: old}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "new"}]'}]`,
	})
	docs, err := Build(t.Context(), nil, ".")
	require.NoError(t, err)
	lines := map[string]int{}
	for _, doc := range docs {
		lines[doc.Name] = doc.Origin.Location("kind").Line
		assert.NotContains(t, string(doc.JSON), "annotations")
	}
	assert.Equal(t, map[string]int{"cart-v2": 1, "cart-v2-v2": 3, "new-v2": 5}, lines)
}
