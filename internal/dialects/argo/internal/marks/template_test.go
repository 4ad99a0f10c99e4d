package marks_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/preroll-dev/preroll/internal/dialects/argo/internal/marks"
	"github.com/preroll-dev/preroll/internal/kinds/workload"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/stores"
)

func TestReplicaSetHasItsTemplatesDigest(t *testing.T) {
	stored, err := yaml.YAMLToJSON([]byte(`
metadata:
  labels: {rollouts-pod-template-hash: b}
  annotations: {rollout.argoproj.io/ephemeral-metadata: '{"labels":{"role":"canary"},"annotations":{"note":"x"}}'}
spec:
  template:
    metadata:
      labels: {app: web, role: canary, rollouts-pod-template-hash: b}
      annotations: {note: x}
    spec:
      serviceAccount: web
      serviceAccountName: web
      dnsPolicy: ClusterFirst
      containers: [{name: app, image: "web:1", imagePullPolicy: IfNotPresent, resources: {limits: {cpu: 500m, memory: 1Gi}}}]
      affinity:
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
          - topologyKey: kubernetes.io/hostname
            labelSelector: {matchExpressions: [{key: rollouts-pod-template-hash, operator: In, values: [a]}]}`))
	require.NoError(t, err)
	value, findings := workload.ReplicaSets.Decode(stores.Raw{JSON: stored, Controllers: ruletest.Pipeline(t).Catalog().Controllers()})
	require.Empty(t, findings)
	rs, ok := value.(*workload.ReplicaSet)
	require.True(t, ok)

	digestWith := func(memory string) string {
		var template corev1.PodTemplateSpec
		require.NoError(t, yaml.Unmarshal([]byte(`
metadata: {labels: {app: web}}
spec: {serviceAccountName: web, containers: [{name: app, image: "web:1", resources: {limits: {cpu: "0.5", memory: "`+memory+`"}}}]}`), &template))
		return marks.TemplateDigest(&template, nil)
	}
	assert.Equal(t, rs.Template, digestWith("1073741824"))
	assert.NotEqual(t, rs.Template, digestWith("1G"))
	assert.Equal(t, "canary", rs.PodLabels["role"], "the pods keep the label")
}
