package decode_test

import (
	"encoding/json"
	"testing"

	"github.com/argoproj/argo-rollouts/pkg/apis/rollouts/v1alpha1"
	"github.com/stretchr/testify/assert"
	kjson "sigs.k8s.io/json"

	"github.com/preroll-dev/preroll/internal/base/decode"
)

func TestIntoAgreesWithTheAPIServersDecoder(t *testing.T) {
	type document struct {
		v1alpha1.Rollout `json:",inline"`
		Raw              json.RawMessage `json:"raw"`
		Bytes            []byte          `json:"bytes"`
	}
	for _, text := range []string{
		`{"apiVersion":"v1","kind":"K","metadata":{"name":"é\u00e9\ud83d","creationTimestamp":"2027-01-31T12:00:00Z"}}`,
		`{"metadata":{"creationTimestamp":null,"labels":{"a":null},"annotations":{},"finalizers":[]},"spec":null,"raw":null}`,
		`{"metadata":{"managedFields":[{"fieldsV1":{"f:spec":{}}}]},"raw":{"b": 1, "a": [2.0]}}`,
		`{"spec":{"template":{"spec":{"containers":[null,{"resources":{"limits":{"cpu":0.5,"memory":"1Gi","x":null}}}]}}}}`,
		`{"spec":{"strategy":{"canary":{"maxSurge":"25%","maxUnavailable":1,"steps":[{"pause":{}},{"pause":null}]}}}}`,
		`{"spec":{"replicas":1,"replicas":2},"spec":{"paused":true}}`,
		`{"bytes":"AQI="}`, `{"bytes":[1,2]}`, `{"bytes":"AQ\nI="}`, `{"bytes":"!"}`,
		`{"spec":{"replicas":-0}}`, `{"spec":{"replicas":1.0}}`, `{"spec":{"replicas":1e1}}`, `{"spec":{"replicas":2147483648}}`,
		`{"spec":{"replicas":"1"}}`, `{"spec":{"Replicas":1}}`, `{"spec":{"paused":"true"}}`, `{"spec":[]}`,
		`{"spec":{"restartAt":"yesterday"}}`, `{"spec":{"TemplateResolvedFromRef":true}}`, `null`, `[]`,
	} {
		for _, strict := range []bool{false, true} {
			var want document
			unknown, err := kjson.UnmarshalStrict([]byte(text), &want, kjson.DisallowUnknownFields)
			got, findings := decode.Into[document]([]byte(text), strict)
			assert.Equal(t, err != nil || strict && len(unknown) > 0, len(findings) > 0, text)
			if err == nil {
				assert.Equal(t, &want, got, text)
			}
		}
	}
}
