package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
)

const (
	flux   = "kustomize-controller"
	argoCD = "argocd-controller"

	smallPeak = `apiVersion: preroll.dev/v1
kind: Policy
metadata: {name: careful}
spec:
  rules:
  - {name: small-peak, expression: plan.peakPods <= 20, message: keep the peak at 20 pods or fewer, severity: error}
`
)

func TestModes(t *testing.T) {
	c := install(t)
	r := c.serve(t, "--policy", testbinary.WriteFile(t, t.TempDir(), "policy.yaml", smallPeak))
	cart := Rollout{Name: "cart", Service: "cart"}.YAML() + Service("cart", "cart")
	toMissing := Rollout{Name: "cart", Service: "gone"}.YAML()

	for _, row := range []struct {
		name, stored string
		write        write
		rule         string
		enforce      outcome
	}{
		{"a delete", cart, write{delete: Service("cart", "cart")}, "service-missing", warned},
		{"a policy", "", write{apply: Rollout{Name: "cart", Replicas: 30}.YAML(), manager: flux}, "careful/small-peak", denied},
		{"preexisting", Rollout{Name: "cart", Weight: 200}.YAML(), write{apply: Rollout{Name: "cart", Weight: 200, Image: "web:2"}.YAML()}, "weight-out-of-range", warned},
		{"its own spec", "", write{apply: Rollout{Name: "cart", Weight: 200}.YAML(), manager: flux}, "weight-out-of-range", denied},
		{"an outage", cart, write{apply: Service("cart", "other"), manager: flux}, "service-drops-running-pods", denied},
		{"a create lacks an object", "", write{apply: toMissing}, "service-missing", warned},
		{"an update lacks an object", cart, write{apply: toMissing}, "service-missing", denied},
		{"an update from Flux lacks one", cart, write{apply: toMissing, manager: flux}, "service-missing", warned},
		{"a contradiction", Service("cart", "other"), write{apply: Rollout{Name: "cart", Service: "cart"}.YAML()}, "service-selector-mismatch", denied},
		{"a contradiction from Argo CD", Service("cart", "other"), write{apply: Rollout{Name: "cart", Service: "cart"}.YAML(), manager: argoCD}, "service-selector-mismatch", warned},
	} {
		for mode, want := range map[string]outcome{"warn": warned, "enforce": row.enforce, "strict": denied} {
			t.Run(row.name+" under "+mode, func(t *testing.T) {
				ns := c.namespaceIn(t, mode)
				c.store(t, ns, row.stored)
				c.expect(t, ns, row.write, want, "["+row.rule+"]")
			})
		}
	}

	t.Run("a valid write passes in silence", func(t *testing.T) {
		ns := c.namespaceIn(t, "strict")
		c.expect(t, ns, write{apply: Service("cart", "cart")}, admitted, "")
		c.expect(t, ns, write{apply: Rollout{Name: "cart", Service: "cart"}.YAML()}, admitted, "")
	})

	t.Run("waivers", func(t *testing.T) {
		ns := c.namespaceIn(t, "strict")
		waived := func(waiver string) write {
			return write{apply: Rollout{Name: "cart", Service: "gone", Metadata: `annotations: {preroll.dev/waive: "` + waiver + `"}`}.YAML()}
		}
		c.expect(t, ns, waived("service-missing until 2020-01-31"), denied, "waiver ended on 2020-01-31")
		c.expect(t, ns, waived("weight-out-of-range until 2999-01-31"), denied, "[service-missing]")
		c.expect(t, ns, waived("service-missing until 2999-01-31"), warned, "waived until 2999-01-31")
	})

	t.Run("an old error blocks no pause, scale or finalizer", func(t *testing.T) {
		ns := c.namespaceIn(t, "strict")
		broken := Rollout{Name: "cart", Weight: 200}
		c.store(t, ns, broken.YAML())
		r.awaitListed(t, invalid, "Rollout", ns, "cart")
		broken.Spec = "paused: true"
		c.expect(t, ns, write{apply: broken.YAML()}, warned, "[weight-out-of-range]")
		broken.Replicas = 2
		c.expect(t, ns, write{apply: broken.YAML()}, warned, "[weight-out-of-range]")
		broken.Metadata = "finalizers: [example.com/hold]"
		c.expect(t, ns, write{apply: broken.YAML()}, admitted, "")
	})

	t.Run("a forced apply does not recreate what is denied", func(t *testing.T) {
		ns := c.namespaceIn(t, "enforce")
		get := []string{"get", "rollout", "cart", "-n", ns, "-o", "jsonpath={.metadata.uid}"}
		c.mustRun(t, testcluster.Kubectl, Rollout{Name: "cart"}.YAML(), "apply", "-n", ns, "-f", "-")
		uid := c.mustRun(t, testcluster.Kubectl, "", get...)
		out, err := c.Run(t, testcluster.Kubectl, Rollout{Name: "cart", Weight: 200}.YAML(), "apply", "--force", "-n", ns, "-f", "-")
		require.Error(t, err)
		assert.Contains(t, out, "(Forbidden)")
		assert.Equal(t, uid, c.mustRun(t, testcluster.Kubectl, "", get...))
	})

	t.Run("a Service made an instant before its Rollout is seen", func(t *testing.T) {
		ns := c.namespaceIn(t, "strict")
		for i := range 200 {
			name := fmt.Sprint("app-", i)
			require.Equal(t, answer{outcome: admitted}, c.send(ns, write{apply: Service(name, name) + Rollout{Name: name, Service: name}.YAML()}, false))
		}
		c.expect(t, ns, write{apply: Rollout{Name: "alone", Service: "alone"}.YAML()}, denied, "[service-missing]")
	})
}

// proxy puts a loopback proxy between preroll and the API server, and returns
// the flags that lead preroll to it. Requests that match hang.
func (c *cluster) proxy(t *testing.T, hangs func(*http.Request) bool) []string {
	target, err := url.Parse(c.Config.Host)
	require.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	forward.FlushInterval = -1
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	forward.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(c.Config))
	require.NoError(t, err)
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if hangs(r) {
			<-r.Context().Done()
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	authority, err := cert.EncodeCertificates(server.Certificate())
	require.NoError(t, err)
	dir := t.TempDir()
	return []string{"--kubeconfig", testbinary.WriteFile(t, dir, "kubeconfig", fmt.Sprintf(`{apiVersion: v1, kind: Config, current-context: proxy,
  clusters: [{name: proxy, cluster: {server: %q, certificate-authority: %q}}],
  users: [{name: preroll, user: {token: %q}}],
  contexts: [{name: proxy, context: {cluster: proxy, user: preroll}}]}`,
		server.URL, testbinary.WriteFile(t, dir, "ca.crt", string(authority)), c.Token(t, "preroll", "preroll")))}
}

func TestUndecided(t *testing.T) {
	c := install(t)
	c.serve(t, c.proxy(t, func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/services/slow") })...)
	slow := write{apply: Rollout{Name: "cart", Service: "slow"}.YAML()}

	// That these arrive at all shows an answer inside the API server's timeout.
	c.expect(t, c.namespaceIn(t, "warn"), slow, warned, "could not decide")
	c.expect(t, c.namespaceIn(t, "strict"), slow, denied, "could not decide")

	c.expect(t, c.namespaceIn(t, "enforce"), slow, admitted, "")
	metrics, err := c.Client.Discovery().RESTClient().Get().AbsPath("/metrics").DoRaw(t.Context())
	require.NoError(t, err)
	assert.Regexp(t, `apiserver_admission_webhook_request_total\{code="503",name="validate.preroll.dev",operation="CREATE",rejected="false"`, string(metrics),
		"failurePolicy has let it through")
}
