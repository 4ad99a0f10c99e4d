package secretpath

import (
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// rig runs on synctest's clock, hence the fake client. The end-to-end tests
// have the real API server.
type rig struct {
	*fake.Clientset
	t *testing.T
}

func newRig(t *testing.T, config admissionv1.WebhookClientConfig) rig {
	return rig{fake.NewClientset(&admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "preroll"},
		Webhooks:   []admissionv1.ValidatingWebhook{{Name: "validate.preroll.dev", ClientConfig: config}},
	}), t}
}

func service(path string) admissionv1.WebhookClientConfig {
	return admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "preroll", Name: "preroll", Path: &path}}
}

func (r rig) start() *Registered {
	replica := InRegistration(r, "preroll", slog.New(slog.DiscardHandler))
	go func() { assert.NoError(r.t, replica.Run(r.t.Context())) }()
	synctest.Wait()
	return replica
}

func (r rig) key() string {
	stored, err := r.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(r.t.Context(), "preroll", metav1.GetOptions{})
	require.NoError(r.t, err)
	return keyIn(stored.Webhooks[0].ClientConfig)
}

func TestEveryReplicaAcceptsTheKeyThroughRotations(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, service("/validate"))
		replicas := []*Registered{r.start()}
		time.Sleep(pollInterval / 2)
		replicas = append(replicas, r.start())

		lastSent := map[string]time.Time{}
		for end := time.Now().Add(3*lifetime + 2*overlap); time.Now().Before(end); time.Sleep(time.Second) {
			lastSent[r.key()] = time.Now()
			for key, sent := range lastSent {
				for _, replica := range replicas {
					if time.Since(sent) < overlap-time.Second {
						require.True(t, replica.Accepts(t.Context(), key), "an API server may still be sending it")
					} else if time.Since(sent) > overlap+2*pollInterval {
						accepted, _ := replica.lookUp(key)
						require.False(t, accepted)
					}
				}
			}
		}
		assert.Len(t, lastSent, 4)
	})
}

func TestAKeyThatOthersMayKnowIsReplacedAtTheStart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		quoted := newKey(time.Now().Add(-time.Minute))
		for key, config := range map[string]admissionv1.WebhookClientConfig{
			"hand-made": service(prefix + "hand-made"),
			quoted:      {URL: new("https://127.0.0.1:8443" + prefix + quoted)},
		} {
			r := newRig(t, config)
			replica := r.start()
			require.NoError(t, replica.Ready())
			time.Sleep(overlap)
			assert.False(t, replica.Accepts(t.Context(), key))
			assert.True(t, replica.Accepts(t.Context(), r.key()))
		}
	})
}

func TestMadeUpKeysCostFewReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, service(""))
		replica := r.start()
		r.ClearActions()
		var callers sync.WaitGroup
		for range 1000 {
			callers.Go(func() { assert.False(t, replica.Accepts(t.Context(), newKey(time.Now()))) })
			time.Sleep(time.Millisecond)
		}
		callers.Wait()
		assert.LessOrEqual(t, len(r.Actions()), int(time.Second/minInterval)+1)
	})
}

func TestReadiness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		refuse := func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errors.New("refused") }
		assert.NoError(t, rig{fake.NewClientset(), t}.start().Ready(), "the registration may be applied after the pods")

		r := newRig(t, service(""))
		r.PrependReactor("patch", "*", refuse)
		assert.Error(t, r.start().Ready(), "the API server would never be answered")

		r = newRig(t, service(""))
		var down atomic.Bool // the fake's reactors cannot be changed while it is called
		r.PrependReactor("*", "*", func(clienttesting.Action) (bool, runtime.Object, error) {
			return down.Load(), nil, errors.New("refused")
		})
		replica, key := r.start(), r.key()
		down.Store(true)
		time.Sleep(2 * lifetime)
		assert.NoError(t, replica.Ready())
		assert.True(t, replica.Accepts(t.Context(), key), "a key that cannot be replaced keeps working")
	})
}

func TestGuardWithKeysFromAFile(t *testing.T) {
	var log strings.Builder
	logger, path := slog.New(slog.NewTextHandler(&log, nil)), filepath.Join(t.TempDir(), "keys")
	first, second := strings.Repeat("a1", 16), strings.Repeat("b2", 16)
	for _, weak := range []string{"", "# none\n", "hunter2", strings.ToUpper(first)} {
		require.NoError(t, os.WriteFile(path, []byte(weak), 0o600))
		_, err := FromFile(path, logger)
		assert.ErrorContains(t, err, "openssl rand")
	}
	require.NoError(t, os.WriteFile(path, []byte("\ufeff"+first+"\r\n"+second+"\r\n"), 0o600))
	keys, err := FromFile(path, logger)
	require.NoError(t, err)

	guard := Guard(keys, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusOK) }), logger)
	for path, want := range map[string]int{
		prefix + first + "?timeout=3s": http.StatusOK, prefix + second: http.StatusOK,
		"/validate": http.StatusForbidden, prefix: http.StatusForbidden, "/" + first: http.StatusForbidden, prefix + first + "0": http.StatusForbidden,
	} {
		recorder, body := httptest.NewRecorder(), strings.NewReader("{}")
		guard.ServeHTTP(recorder, httptest.NewRequest(http.MethodPost, path, body))
		assert.Equal(t, want, recorder.Code, path)
		assert.Equal(t, 2, body.Len(), "the body was read")
	}
	assert.Equal(t, 1, strings.Count(log.String(), "refused"))
	assert.NotContains(t, log.String(), first)
}
