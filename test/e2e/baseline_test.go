package e2e

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestBaseline(t *testing.T) {
	c := install(t)
	early := c.namespaceIn(t, "strict")
	c.Apply(t, early, Rollout{Name: "old", Service: "old", Template: "errors", Weight: 200}.YAML()+Service("old", "old")+Template("errors", "1m"))
	r := c.serve(t)

	t.Run("an invalid Rollout stored before preroll blocks no neighbour", func(t *testing.T) {
		r.awaitListed(t, invalid, "Rollout", early, "old")
		c.expect(t, early, write{apply: Rollout{Name: "new", Template: "errors"}.YAML()}, admitted, "")
		c.expect(t, early, write{apply: Rollout{Name: "new", Template: "errors", Image: "web:2"}.YAML()}, admitted, "")
		c.expect(t, early, write{apply: Service("old, labels: {team: shop}", "old")}, warned, "it was already so")
		c.expect(t, early, write{apply: Template("errors, labels: {team: shop}", "1m")}, warned, "it was already so")
	})

	t.Run("a broken shared template is withheld from updates", func(t *testing.T) {
		ns := c.namespaceIn(t, "strict")
		c.Apply(t, ns, Template("errors", "1m")+Rollout{Name: "cart", Template: "errors"}.YAML())
		r.awaitListed(t, published, "Rollout", ns, "cart")
		c.expect(t, ns, write{apply: Template("errors", "soon")}, denied, "[analysis-metric-invalid]")

		c.store(t, ns, Template("errors", "soon"))
		r.awaitListed(t, rejected, "AnalysisTemplate", ns, "errors")
		c.expect(t, ns, write{apply: Rollout{Name: "cart", Template: "errors", Image: "web:2", Weight: 200}.YAML()}, denied, "[weight-out-of-range]")
		c.expect(t, ns, write{apply: Rollout{Name: "pay", Template: "errors"}.YAML()}, denied, "[analysis-metric-invalid]")
		c.expect(t, ns, write{apply: Rollout{Name: "cart", Template: "errors", Image: "web:2"}.YAML()}, warned,
			"[revision-withheld] Rollout "+ns+"/cart: judged with the last accepted revision of AnalysisTemplate "+ns+"/errors")

		c.expect(t, ns, write{apply: Template("errors", "2m")}, admitted, "")
	})

	t.Run("a Rollout that turns invalid gets one Event from two replicas", func(t *testing.T) {
		tls := t.TempDir()
		testserve.WriteCertificate(t, tls)
		second := c.start(t, "--tls-dir", tls)
		ns := c.namespaceIn(t, "enforce")
		c.Apply(t, ns, Service("cart", "cart")+Rollout{Name: "cart", Service: "cart"}.YAML())
		c.expect(t, ns, write{delete: Service("cart", "cart")}, warned, "[service-missing]")
		r.awaitListed(t, invalid, "Rollout", ns, "cart")
		second.awaitListed(t, invalid, "Rollout", ns, "cart")

		testcluster.Eventually(t, func(t *assert.CollectT) {
			events, err := c.Client.CoreV1().Events(ns).List(context.Background(), metav1.ListOptions{})
			require.NoError(t, err)
			require.NotEmpty(t, events.Items)
		})
		assert.Regexp(t, `Warning +InvalidRollout .* preroll +\[service-missing\]`, c.mustRun(t, testcluster.Kubectl, "", "describe", "rollout", "cart", "-n", ns))
		assert.Regexp(t, `(?m)^preroll_baseline_invalid [1-9]`, r.MustGet(t, "/metrics"))
		events, err := c.Client.CoreV1().Events(ns).List(t.Context(), metav1.ListOptions{})
		require.NoError(t, err)
		assert.Len(t, events.Items, 1)
	})
}

func TestAForbiddenKindIsNotChecked(t *testing.T) {
	c := install(t)
	roles := c.Client.RbacV1().ClusterRoles()
	role, err := roles.Get(t.Context(), "preroll-reader", metav1.GetOptions{})
	require.NoError(t, err)
	for i := range role.Rules {
		role.Rules[i].Resources = slices.DeleteFunc(role.Rules[i].Resources, func(resource string) bool { return resource == "services" })
	}
	_, err = roles.Update(t.Context(), role, metav1.UpdateOptions{})
	require.NoError(t, err)
	c.serve(t)
	ns := c.namespaceIn(t, "strict")
	c.expect(t, ns, write{apply: Rollout{Name: "cart", Service: "gone"}.YAML()}, warned, "not checked: Service "+ns+"/gone: preroll may not list and watch services")

	install(t) // gives the right back
	c.expect(t, ns, write{apply: Rollout{Name: "pay", Service: "gone-too"}.YAML()}, denied, "[service-missing]")
}
