package autoscale_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

func TestKEDAsPauseIsReadAsKEDAReadsIt(t *testing.T) {
	const written, kedasMinimum = 2, 3
	for annotation, replicas := range map[string]int64{
		"paused: 'true'": written, "paused: 'True'": written, "paused: '1'": written, "paused: 'yes'": written, "paused: ''": written,
		"paused: 'false'": kedasMinimum, "paused: 'False'": kedasMinimum, "paused: '0'": kedasMinimum,
		"paused-replicas: '7'": 7, "paused-replicas: '+7'": 7, "paused-replicas: seven": written,
		"paused-replicas: '7', autoscaling.keda.sh/paused: 'false'": 7,
	} {
		scaler := withMeta(keda(toRollout), "annotations: {autoscaling.keda.sh/"+annotation+"}")
		assert.Equal(t, replicas, ruletest.Judge(t, onto(scaler, rollout("2"))).Plans[0].FinalReplicas, annotation)
	}
}

func TestThePeakHoldsPodsThatTheAutoscalerStopsAgain(t *testing.T) {
	verdict := ruletest.Judge(t, onto(ruletest.Join(rollout("8"), hpa(toRollout)), rollout("30")))
	assert.Contains(t, ruletest.Broken(verdict), "replicas-fight-autoscaler")
	assert.Equal(t, []int64{30, 10}, []int64{verdict.Plans[0].PeakPods, verdict.Plans[0].FinalReplicas})
}
