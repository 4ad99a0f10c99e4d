package stores_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/stores"
)

func TestDecodeReusesOnlyTheVeryRevisionThatIsStored(t *testing.T) {
	_, catalog := widgets(t)
	decode := func(version, uid, revision string, state *stores.Snapshot) *stores.Object {
		document := fmt.Appendf(nil, `{"apiVersion":"example.com/%s","kind":"Widget","metadata":{"name":"a","uid":%q,"resourceVersion":%q}}`, version, uid, revision)
		o, err := catalog.Decode(document, stores.DecodeOptions{Stored: state})
		require.NoError(t, err)
		return o
	}
	stored := decode("v2", "first", "7", nil)
	state := stores.NewSnapshot(stored)
	assert.Same(t, stored, decode("v2", "first", "7", state))
	assert.NotSame(t, stored, decode("v2", "first", "8", state), "edited")
	assert.NotSame(t, stored, decode("v2", "second", "7", state), "created again")
	assert.NotSame(t, stored, decode("v1", "first", "7", state), "in another version")
	assert.NotSame(t, stored, decode("v2", "first", "", state), "not from a cluster")
}

func TestAnIngressInAVersionThatIsNotServedIsAFault(t *testing.T) {
	for version, faults := range map[string]int{"v1": 0, "v1beta1": 1} {
		o := ruletest.Objects(t, ruletest.Pipeline(t), ruletest.Object("networking.k8s.io/"+version, "Ingress", "edge", "spec: {}"))[0]
		assert.Len(t, o.Findings, faults, version)
	}
}
