package stores_test

import (
	"fmt"
	"maps"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/preroll-dev/preroll/internal/testing/property"
	"github.com/preroll-dev/preroll/stores"
)

func sameMap[M any](a, b M) bool { return reflect.ValueOf(a).Pointer() == reflect.ValueOf(b).Pointer() }

func TestAPoolSharesEqualMapsAndAltersNone(t *testing.T) {
	word := rapid.SampledFrom([]string{"", "a", "b"})
	property.Check(t, func(r *rapid.T) {
		pool, written := new(stores.Pool), rapid.SliceOf(rapid.MapOfN(word, word, 1, 3)).Draw(r, "maps")
		shared := make([]map[string]string, len(written))
		for i := range written {
			shared[i] = maps.Clone(written[i])
			stores.ShareMap(pool, &shared[i])
			require.Equal(r, written[i], shared[i])
			for j := range i {
				require.Equal(r, maps.Equal(written[i], written[j]), sameMap(shared[i], shared[j]))
			}
		}
	})
}

func TestAPoolKeepsTypesOfMapApart(t *testing.T) {
	pool, labels, named := new(stores.Pool), map[string]string{"a": "b"}, map[corev1.ResourceName]string{"a": "b"}
	stores.ShareMap(pool, &labels)
	stores.ShareMap(pool, &named)
	assert.Equal(t, map[corev1.ResourceName]string{"a": "b"}, named)
}

func TestObjectsOfOnePoolShareTheirLabels(t *testing.T) {
	_, catalog := widgets(t)
	labelsOf := func(name string, pool *stores.Pool) map[string]string {
		document := fmt.Appendf(nil, `{"apiVersion":"example.com/v1","kind":"Widget","metadata":{"name":%q,"labels":{"app":"cart"}}}`, name)
		o, err := catalog.Decode(document, stores.DecodeOptions{Pool: pool})
		require.NoError(t, err)
		return o.Labels
	}
	pool := new(stores.Pool)
	assert.True(t, sameMap(labelsOf("a", pool), labelsOf("b", pool)))
	assert.False(t, sameMap(labelsOf("a", nil), labelsOf("b", nil)))
}
