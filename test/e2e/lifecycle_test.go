package e2e

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

// app is a Rollout with a Service and an AnalysisTemplate.
type app struct{ rollout, service, template string }

func newApp(service, template string) app {
	return app{Rollout{Name: "cart", Service: service, Template: template}.YAML(), Service(service, "cart"), Template(template, "1m")}
}

func TestLifecycle(t *testing.T) {
	c := install(t)
	r := c.serve(t)
	first, renamed := newApp("cart", "errors"), newApp("cart-web", "error-rate")

	// lifecycle takes the app through its life under enforce. Between the steps it
	// waits for preroll to see the Rollout, or the webhook would have no objection.
	lifecycle := func(name string, install, rename, tearDown func(t *testing.T, ns string)) {
		t.Run(name, func(t *testing.T) {
			ns := c.namespaceIn(t, "enforce")
			objects := func() string {
				return c.mustRun(t, testcluster.Kubectl, "", "get", "rollouts,services,analysistemplates", "-n", ns, "-o", "jsonpath={.items[*].metadata.name}")
			}
			awaitUseOf := func(a app) {
				testcluster.Eventually(t, func(t *assert.CollectT) {
					assert.Contains(t, c.send(ns, write{delete: a.service}, true).text, "[service-missing]")
				})
			}
			install(t, ns)
			assert.Equal(t, "cart cart errors", objects())
			awaitUseOf(first)
			rename(t, ns)
			assert.Equal(t, "cart cart-web error-rate", objects())
			awaitUseOf(renamed)
			tearDown(t, ns)
			assert.Empty(t, objects())
		})
	}

	kubectl := func(manifests string, args ...string) func(*testing.T, string) {
		return func(t *testing.T, ns string) {
			c.mustRun(t, testcluster.Kubectl, manifests, append(args, "-n", ns, "-f", "-")...)
		}
	}
	lifecycle("kubectl",
		kubectl(first.rollout+first.service+first.template, "apply"),
		kubectl(renamed.service+renamed.template+renamed.rollout, "apply", "--prune", "--all",
			"--prune-allowlist", "core/v1/Service", "--prune-allowlist", "argoproj.io/v1alpha1/AnalysisTemplate"),
		kubectl(renamed.service+renamed.template+renamed.rollout, "delete"))

	helm := func(a app) func(*testing.T, string) {
		return func(t *testing.T, ns string) {
			chart := t.TempDir()
			testbinary.WriteFile(t, chart, "Chart.yaml", "{apiVersion: v2, name: cart, version: 1.0.0}")
			testbinary.WriteFile(t, chart, "templates/app.yaml", a.rollout+a.service+a.template)
			c.mustRun(t, testcluster.Helm, "", "upgrade", "--install", "cart", chart, "-n", ns)
		}
	}
	lifecycle("Helm", helm(first), helm(renamed), func(t *testing.T, ns string) {
		c.mustRun(t, testcluster.Helm, "", "uninstall", "cart", "-n", ns)
	})

	// replay sends what a sync tool does: server dry runs, then writes, in its order.
	replay := func(manager, dryRun string, writes ...write) func(*testing.T, string) {
		return func(t *testing.T, ns string) {
			got := c.send(ns, write{apply: dryRun, manager: manager}, true)
			require.Contains(t, []outcome{admitted, warned}, got.outcome, got.text)
			for _, w := range writes {
				w.manager = manager
				got := c.send(ns, w, false)
				require.Contains(t, []outcome{admitted, warned}, got.outcome, got.text)
			}
		}
	}
	// Argo CD prunes first, and orders custom kinds by name. Server-side diff tries
	// the objects that exist.
	lifecycle("Argo CD",
		replay(argoCD, "", write{apply: first.service + first.rollout + first.template}),
		replay(argoCD, renamed.rollout, write{delete: first.service + first.template}, write{apply: renamed.service + renamed.rollout + renamed.template}),
		replay(argoCD, "", write{delete: renamed.service + renamed.template + renamed.rollout}))
	// Flux tries the whole stage against the stored state, and prunes last.
	stage := func(a app) string { return a.service + a.template + a.rollout }
	lifecycle("Flux",
		replay(flux, stage(first), write{apply: stage(first)}),
		replay(flux, stage(renamed), write{apply: stage(renamed)}, write{delete: first.template + first.service}),
		replay(flux, "", write{delete: renamed.rollout + renamed.template + renamed.service}))

	t.Run("kubectl needs a second go if the Rollout precedes what it is renamed to", func(t *testing.T) {
		ns := c.namespaceIn(t, "enforce")
		kubectl(stage(first), "apply")(t, ns)
		out, err := c.Run(t, testcluster.Kubectl, renamed.rollout+renamed.service+renamed.template, "apply", "-n", ns, "-f", "-")
		require.Error(t, err)
		assert.Contains(t, out, "[service-missing]")
		kubectl(renamed.rollout+renamed.service+renamed.template, "apply")(t, ns)
	})

	t.Run("a namespace deletion finishes under strict", func(t *testing.T) {
		// The controller runs as an administrator here, so its account exempts nothing.
		c.RunControllerManager(t, "namespace")
		ns := c.namespaceIn(t, "strict")
		held := Rollout{Name: "held", Service: "held", Metadata: "finalizers: [example.com/hold]"}
		c.Apply(t, ns, stage(first)+Service("held", "held")+held.YAML())
		r.awaitListed(t, published, "Rollout", ns, "held")
		c.expect(t, ns, write{delete: first.service}, denied, "[service-missing]")

		namespaces := c.Client.CoreV1().Namespaces()
		require.NoError(t, namespaces.Delete(t.Context(), ns, metav1.DeleteOptions{}))
		c.mustRun(t, testcluster.Kubectl, "", "wait", "--for=delete", "service/held", "-n", ns, "--timeout", testcluster.Patience.String())
		c.mustRun(t, testcluster.Kubectl, "", "patch", "rollout", "held", "-n", ns, "--type=merge", "-p", `{"metadata":{"finalizers":null}}`)
		testcluster.Eventually(t, func(t *assert.CollectT) {
			_, err := namespaces.Get(context.Background(), ns, metav1.GetOptions{})
			assert.True(t, apierrors.IsNotFound(err), "got %v", err)
		})
	})
}
