//go:build unix

package bench

import (
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

// Each client has a Rollout of its own.
const clients = fleet.PerNamespace

// side is a namespace whose writes go to one webhook.
type side struct {
	first  int // its first Rollout
	took   samples
	failed atomic.Int64
}

// BenchmarkWrite patches Rollouts through a real API server. preroll watches and
// admits one namespace; a webhook that allows everything admits two others. preroll
// watches one of those too, which shows what its watch alone costs on shared cores.
func BenchmarkWrite(b *testing.B) { forEachPod(b, running(3*clients), benchmarkWrite) }

func benchmarkWrite(b *testing.B, state fleet.Fleet) {
	c := newCluster(b, state.Rollouts)
	c.load(b, state, false)
	c.load(b, state, true)
	settings := fmt.Sprintf("{apiVersion: preroll.dev/v1, kind: Config, namespaces: [%s, %s]}", fleet.Namespace(0), fleet.Namespace(2*clients))
	r := serve(b, testbinary.Path(b), c.Kubeconfig, "--config", testbinary.WriteFile(b, b.TempDir(), "config.yaml", settings))
	c.register(b, fleet.Namespace(0), r.Webhook(b).URL+"/validate", testserve.Authority(b))
	allowed, watched := c.allowEverything(b, fleet.Namespace(clients)), c.allowEverything(b, fleet.Namespace(2*clients))

	var written atomic.Int64
	writing := func(e edit) func(int) error {
		return func(i int) error {
			return c.replace(b, i, e.path, strings.Replace(e.value, "$n", strconv.FormatInt(written.Add(1), 10), 1))
		}
	}
	write := writing(imageEdit())
	decisions := func(t require.TestingT) float64 { return r.Metric(t, "preroll_decisions_total") }
	testcluster.Eventually(b, func(t *assert.CollectT) {
		require.NoError(t, errors.Join(write(0), write(clients), write(2*clients)))
		assert.Positive(t, min(decisions(t), float64(allowed.Load()), float64(watched.Load())), "the registrations are not in force yet")
	})

	for _, e := range edits() {
		b.Run(e.name, func(b *testing.B) { compareWrites(b, 1, 40, 25, writing(e)) })
	}
	b.Run(strconv.Itoa(clients)+"-clients", func(b *testing.B) { compareWrites(b, clients, 3, 5, write) })
}

// compareWrites lets the sides take turns, so that all meet the same noise.
func compareWrites(b *testing.B, writers, rounds, writes int, write func(rollout int) error) {
	preroll, reference, watched := &side{}, &side{first: clients}, &side{first: 2 * clients}
	for b.Loop() {
		for range rounds {
			preroll.send(writers, writes, write)
			reference.send(writers, writes, write)
			watched.send(writers, writes, write)
		}
	}
	f := figures{
		"median/allow-all": preroll.took.median() / reference.took.median(), "median/watched": preroll.took.median() / watched.took.median(),
		"watched/allow-all": watched.took.median() / reference.took.median(),
	}
	for name, s := range map[string]*side{"preroll": preroll, "allow-all": reference, "watched": watched} {
		f[name+"-ms"], f[name+"-p99-ms"], f[name+"-failed"] = s.took.median()*milli, s.took.quantile(0.99)*milli, float64(s.failed.Load())
	}
	f.report(b)
}

// send has each client write to its Rollout, one write after another.
func (s *side) send(clients, writes int, write func(rollout int) error) {
	took := make([]samples, clients)
	var group sync.WaitGroup
	for client := range clients {
		group.Go(func() {
			for range writes {
				took[client].time(func() {
					if write(s.first+client) != nil {
						s.failed.Add(1)
					}
				})
			}
		})
	}
	group.Wait()
	s.took = append(s.took, slices.Concat(took...)...)
}

// register has the chart's timeout. It fails closed, so that a failed call shows.
func (c *cluster) register(b *testing.B, namespace, url string, authority []byte) {
	bundle, err := json.Marshal(authority)
	require.NoError(b, err)
	c.Apply(b, "", fmt.Sprintf(`
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: %[1]s}
webhooks:
- name: %[1]s.preroll.dev
  admissionReviewVersions: [v1]
  sideEffects: None
  failurePolicy: Fail
  timeoutSeconds: 3
  clientConfig: {url: %[2]q, caBundle: %[3]s}
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}}
  rules: [{apiGroups: [argoproj.io], apiVersions: [v1alpha1], resources: [rollouts], operations: [UPDATE]}]
`, namespace, url, bundle))
}

// allowEverything registers the reference, and returns its count of calls.
func (c *cluster) allowEverything(b *testing.B, namespace string) *atomic.Int64 {
	var calls atomic.Int64
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		calls.Add(1)
		var review admissionv1.AdmissionReview
		if assert.NoError(b, json.NewDecoder(r.Body).Decode(&review)) {
			review.Request, review.Response = nil, &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
			w.Header().Set("Content-Type", "application/json")
			assert.NoError(b, json.NewEncoder(w).Encode(review))
		}
	}))
	server.StartTLS()
	b.Cleanup(server.Close)
	c.register(b, namespace, server.URL, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}))
	return &calls
}
