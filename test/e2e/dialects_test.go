package e2e

import (
	"fmt"
	"testing"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

// The CRDs are installed while preroll runs, so each test also shows that it
// picks them up without a restart.
func TestDialects(t *testing.T) {
	c := install(t)
	r := c.serve(t)
	const labelled = ", labels: {team: shop}"

	t.Run("KULTA", func(t *testing.T) {
		c.InstallCRDs(t, testcluster.CRD{Group: "kulta.io", Kind: "Rollout", Plural: "rollouts", Versions: []string{"v1beta1", "v1alpha1"}})
		rollout := func(version, metadata string, replicas int, simple string) write {
			return write{apply: fmt.Sprintf(`{apiVersion: kulta.io/%s, kind: Rollout, metadata: {name: %s}, spec: {replicas: %d,
  selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}},
  strategy: {simple: {%s}}}}`, version, metadata, replicas, simple)}
		}
		const inDays = "analysis: {warmupDuration: 7d}"
		ns := c.namespaceIn(t, "enforce")
		c.store(t, ns, rollout("v1beta1", "stored", 1, inDays).apply)
		r.awaitListed(t, published, "Rollout", ns, "stored")

		for _, version := range []string{"v1beta1", "v1alpha1"} {
			c.expect(t, ns, rollout(version, "web", -1, ""), denied, "[kulta-count-negative]")
			c.expect(t, ns, rollout(version, "web", 1, ""), admitted, "")
		}
		c.expect(t, ns, rollout("v1beta1", "stored"+labelled, 1, inDays), admitted, "")
		c.expect(t, ns, rollout("v1beta1", "new", 1, inDays), denied, "[kulta-duration-ignored]")
	})

	t.Run("KubeVela", func(t *testing.T) {
		c.InstallCRDs(t,
			testcluster.CRD{Group: "core.oam.dev", Kind: "AppRollout", Plural: "approllouts", Versions: []string{"v1beta1"}},
			testcluster.CRD{Group: "core.oam.dev", Kind: "ApplicationRevision", Plural: "applicationrevisions", Versions: []string{"v1beta1"}})
		revision := func(name string) string {
			return `{apiVersion: core.oam.dev/v1beta1, kind: ApplicationRevision, metadata: {name: ` + name + `}, spec: {
  application: {spec: {components: [{name: web, type: service}]}},
  components: [{raw: {apiVersion: core.oam.dev/v1alpha2, kind: Component, metadata: {name: web}, spec: {workload: {apiVersion: apps/v1, kind: Deployment,
    spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}}}}],
  componentDefinitions: {service: {spec: {workload: {definition: {apiVersion: apps/v1, kind: Deployment}}}}}}}`
		}
		rollout := func(metadata, target, plan string) write {
			return write{apply: fmt.Sprintf(`{apiVersion: core.oam.dev/v1beta1, kind: AppRollout, metadata: {name: %s}, spec: {
  targetAppRevisionName: %s, rolloutPlan: {targetSize: 2, rolloutBatches: [{replicas: 2}], %s}}}`, metadata, target, plan)}
		}
		const badHook = "rolloutWebhooks: [{type: initialize-rollout, name: warm, url: /warm, method: POST}]"
		ns := c.namespaceIn(t, "enforce")
		c.store(t, ns, revision("store-v1"))
		c.store(t, ns, revision("shop-v1"))
		c.store(t, ns, rollout("stored", "store-v1", badHook).apply)
		r.awaitListed(t, published, "AppRollout", ns, "stored")

		c.expect(t, ns, rollout("shop", "shop-v9", ""), denied, "[vela-revision-missing]")
		c.expect(t, ns, rollout("shop", "shop-v1", ""), admitted, "")
		c.expect(t, ns, rollout("stored"+labelled, "store-v1", badHook), admitted, "")
		c.expect(t, ns, rollout("stored"+labelled, "store-v1", badHook+", batchPartition: 0"), denied, "[vela-hook-url-invalid]")
	})
}
