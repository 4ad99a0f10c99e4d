// Package capacity checks preroll's predictions against what Kubernetes does
// when the planned pods are created.
package capacity

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

// scenario is a blue-green update from two pods of 1 CPU to two of the new spec.
type scenario struct {
	name, level, around string
	// pod holds the fields of the new pod's spec.
	pod string
	// rule is the error that is expected, or "" if the pods fit.
	rule string
}

const (
	oneCPU   = "resources: {requests: {cpu: 1}}"
	plain    = "containers: [{name: web, image: 'web:2', " + oneCPU + "}]"
	unsized  = "containers: [{name: web, image: 'web:2'}]"
	hardened = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, containers: [{name: web, image: 'web:2', " +
		"securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]"
)

func quota(spec string) string {
	return ruletest.Object("v1", "ResourceQuota", "budget", "spec: {"+spec+"}")
}

func limits(spec string) string {
	return ruletest.Object("v1", "LimitRange", "limits", "spec: {limits: [{type: Container, "+spec+"}]}")
}

func scenarios() []scenario {
	four := quota("hard: {requests.cpu: 4}")
	return []scenario{
		{name: "exact fit", around: four, pod: plain},
		{name: "one millicore short", around: quota("hard: {requests.cpu: 3999m}"), pod: plain, rule: "quota-exceeded"},
		{name: "pod count", around: quota("hard: {pods: 3}"), pod: plain, rule: "quota-exceeded"},
		{name: "init container", around: four, pod: plain + ", initContainers: [{name: setup, image: s, " + oneCPU + "}]"},
		{name: "large init container", around: four, pod: plain + ", initContainers: [{name: setup, image: s, resources: {requests: {cpu: 2}}}]", rule: "quota-exceeded"},
		{name: "sidecar", around: four, pod: plain + ", initContainers: [{name: proxy, image: s, restartPolicy: Always, " + oneCPU + "}]", rule: "quota-exceeded"},
		{name: "no request", around: four, pod: unsized, rule: "quota-needs-resources"},
		{name: "defaulted request", around: ruletest.Join(four, limits("defaultRequest: {cpu: 1}")), pod: unsized},
		{name: "large default", around: ruletest.Join(four, limits("default: {cpu: 2}")), pod: unsized, rule: "quota-exceeded"},
		{name: "out of scope", around: quota("hard: {pods: 1}, scopes: [BestEffort]"), pod: plain},
		{name: "in scope", around: quota("hard: {pods: 1}, scopes: [BestEffort]"), pod: unsized, rule: "quota-exceeded"},
		{name: "below the minimum", around: limits("min: {cpu: 2}"), pod: plain, rule: "limit-range-broken"},
		{name: "baseline", level: "baseline", pod: plain},
		{name: "host network", level: "baseline", pod: plain + ", hostNetwork: true", rule: "pod-security-violated"},
		{name: "restricted", level: "restricted", pod: plain, rule: "pod-security-violated"},
		{name: "hardened", level: "restricted", pod: hardened},
	}
}

func TestPredictionsAgreeWithKubernetes(t *testing.T) {
	cluster := testcluster.Start(t)
	cluster.InstallArgo(t)
	cluster.RunControllerManager(t, "replicaset", "resourcequota", "serviceaccount")
	for _, s := range scenarios() {
		t.Run(s.name, func(t *testing.T) {
			namespace := s.prepare(t, cluster)
			verdict := testbinary.Runner{Stdin: rollout(s.pod)}.Check(t, "--kubeconfig", cluster.Kubeconfig, "-n", namespace, "-f", "-")
			var raised string
			if !verdict.Allowed {
				raised = verdict.Findings[0].Rule
			}
			assert.Equal(t, s.rule, raised, "%v", verdict.Findings)
			require.Len(t, verdict.Plans, 1)
			refused := create(t, cluster, namespace, "new", s.pod, verdict.Plans[0].Steps[0].CanaryReplicas)
			assert.Equal(t, verdict.Allowed, refused == "", "Kubernetes said %q", refused)
		})
	}
}

// prepare runs the old pods, and only then tightens the namespace around them.
func (s scenario) prepare(t *testing.T, cluster *testcluster.Cluster) string {
	namespace, old := cluster.Namespace(t, nil), strings.Replace(plain, "web:2", "web:1", 1)
	require.Empty(t, create(t, cluster, namespace, "old", old, 2))
	cluster.Apply(t, namespace, ruletest.Join(rollout(old), testmanifest.Service("live", "web"), s.around))
	if s.level != "" {
		_, err := cluster.Run(t, testcluster.Kubectl, "", "label", "namespace", namespace, "pod-security.kubernetes.io/enforce="+s.level)
		require.NoError(t, err)
	}
	testcluster.Eventually(t, func(c *assert.CollectT) {
		quotas, err := cluster.Client.CoreV1().ResourceQuotas(namespace).List(t.Context(), metav1.ListOptions{})
		require.NoError(c, err)
		for _, q := range quotas.Items {
			assert.Len(c, q.Status.Used, len(q.Spec.Hard))
		}
	})
	return namespace
}

func rollout(pod string) string {
	return testmanifest.Argo("replicas: 2", testmanifest.Selector, "strategy: {blueGreen: {activeService: live}}",
		"template: {metadata: {labels: {app: web}}, spec: {"+pod+"}}")
}

// create makes a ReplicaSet, as the rollout controller would, and returns why
// its pods were refused, or "" once they all exist.
func create(t *testing.T, cluster *testcluster.Cluster, namespace, name, pod string, replicas int64) (refused string) {
	labels := "{app: web, revision: " + name + "}"
	cluster.Apply(t, namespace, ruletest.Object("apps/v1", "ReplicaSet", name,
		fmt.Sprintf("spec: {replicas: %d, selector: {matchLabels: %s}, template: {metadata: {labels: %s}, spec: {%s}}}", replicas, labels, labels, pod)))
	testcluster.Eventually(t, func(c *assert.CollectT) {
		rs, err := cluster.Client.AppsV1().ReplicaSets(namespace).Get(t.Context(), name, metav1.GetOptions{})
		require.NoError(c, err)
		// "status unknown" comes from an API server whose cache lags behind the quota.
		i := slices.IndexFunc(rs.Status.Conditions, func(condition appsv1.ReplicaSetCondition) bool {
			return condition.Type == appsv1.ReplicaSetReplicaFailure && !strings.Contains(condition.Message, "status unknown")
		})
		if i >= 0 {
			refused = rs.Status.Conditions[i].Message
			return
		}
		assert.EqualValues(c, replicas, rs.Status.Replicas)
	})
	return refused
}
