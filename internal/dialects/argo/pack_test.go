package argo

import (
	"encoding/json"
	"reflect"
	"testing"
	"time"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/randfill"
)

// The specs fill every field, so this also fails if Argo's encoder lags behind its types.
func TestSurvivesProtobufAgreesWithTryingIt(t *testing.T) {
	outcomes := map[bool]int{}
	for seed := range int64(400) {
		var spec, back v1alpha1.RolloutSpec
		randfill.NewWithSeed(seed).NilChance(float64(seed%4)/6).NumElements(int(seed%3+1)/2, 2).Funcs(
			func(*corev1.PodTemplateSpec, randfill.Continue) {},
			func(raw *json.RawMessage, _ randfill.Continue) { *raw = json.RawMessage("{}") },
			func(at *metav1.Time, c randfill.Continue) { at.Time = time.Unix(1<<30, c.Int63n(2)) },
		).Fill(&spec)
		spec.TemplateResolvedFromRef, spec.SelectorResolvedFromRef = false, false // No JSON sets them.
		encoded, err := spec.Marshal()
		require.NoError(t, err)
		require.NoError(t, back.Unmarshal(encoded))
		survives := reflect.DeepEqual(spec, back)
		require.Equal(t, survives, survivesProtobuf(&spec), "seed %d", seed)
		outcomes[survives]++
	}
	assert.Greater(t, min(outcomes[true], outcomes[false]), 50)
}
