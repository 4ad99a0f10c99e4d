package capacity_test

import (
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
)

func TestMovesInAnUpdateThatAQuotaStalls(t *testing.T) {
	web := func(replicas int, paused bool) string {
		return rollout{
			Image: "web:2", Replicas: replicas, Container: oneCPU, Spec: "paused: " + strconv.FormatBool(paused),
			Canary: "stableService: a, canaryService: b, trafficRouting: {smi: {}}, steps: [{setWeight: 25}, {pause: {}}, {setWeight: 100}]",
		}.YAML()
	}
	replicaSet := func(hash, image, replicas string) string {
		labels := "labels: {app: web, rollouts-pod-template-hash: " + hash + "}"
		return ruletest.Object("apps/v1", "ReplicaSet",
			"web-"+hash+", "+labels+", ownerReferences: [{apiVersion: argoproj.io/v1alpha1, kind: Rollout, name: web, controller: true}]",
			"spec: {replicas: "+replicas+", template: {metadata: {"+labels+"}, spec: {containers: [{name: web, image: '"+image+"', "+oneCPU+"}]}}}, "+
				"status: {availableReplicas: "+replicas+"}")
	}
	judge := func(paused bool, obstacle, apply string) bool {
		state := ruletest.Join(web(8, paused)+"status: {currentPodHash: b, stableRS: a, currentStepIndex: 1}", obstacle,
			replicaSet("a", "web:1", "8"), replicaSet("b", "web:2", "2"),
			ruletest.Object("v1", "Service", "a", "spec: {selector: {app: web}}"), ruletest.Object("v1", "Service", "b", "spec: {selector: {app: web}}"))
		return ruletest.Judge(t, change{State: state, Apply: apply}).Allowed
	}
	for _, obstacle := range []string{quota("12", "10"), limitRange("min: {cpu: 2}")} {
		assert.True(t, judge(false, obstacle, web(7, false)), "a scale-down")
		assert.True(t, judge(false, obstacle, web(9, false)), "a scale-up that meets only the old fault")
		assert.True(t, judge(false, obstacle, web(8, true)), "a pause")
		assert.True(t, judge(true, obstacle, web(8, false)), "a resume")
		assert.True(t, judge(true, obstacle, web(7, false)), "a resume with a scale-down")
	}
	assert.False(t, judge(false, quota("12", "10"), web(13, false)), "a count that does not fit is a new fault")
	assert.False(t, judge(false, quota("16", "10"), web(9, false)), "so is a step that fitted before")
}
