package stores_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/stores"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestOneKindThatFails(t *testing.T) {
	c := testcluster.Start(t)
	accounts := rawKind("", "ServiceAccount", "serviceaccounts", "v1")
	ns := c.Namespace(t, nil)
	c.Apply(t, ns, account("kept"))
	// install makes a kind that is stored as v1 and read as v2.
	install := func(t *testing.T, group string) (testcluster.CRD, *stores.Kind, stores.Key) {
		crd := testcluster.CRD{Group: group, Kind: "Widget", Plural: "widgets", Versions: []string{"v1", "v2"}}
		c.InstallCRDs(t, crd)
		c.Apply(t, ns, "{apiVersion: "+group+"/v1, kind: Widget, metadata: {name: one}}")
		kind := rawKind(group, "Widget", "widgets", "v2")
		return crd, kind, kind.Key(ns, "one")
	}
	othersGoOn := func(t *testing.T, i informed) {
		assert.Equal(t, stores.Present, i.presence(accounts.Key(ns, "kept")))
		testcluster.Eventually(t, func(t *assert.CollectT) { assert.Empty(t, i.store.Snapshot().Stale()) })
	}

	crd, converted, convertedKey := install(t, "converted.example.com")
	t.Run("a conversion webhook", func(t *testing.T) {
		t.Parallel()
		running := inform(t, c.Config, nil, accounts, converted)
		running.await(t, convertedKey, stores.Present)
		repair := c.BreakConversion(t, crd)
		running.await(t, convertedKey, stores.Unknown)
		othersGoOn(t, running)

		started := inform(t, c.Config, nil, accounts, converted)
		assert.Contains(t, started.store.Snapshot().WhyUnknown(converted.GroupKind(), ns), "fails to list and watch widgets")
		othersGoOn(t, started)

		repair()
		running.await(t, convertedKey, stores.Present)
		started.await(t, convertedKey, stores.Present)
	})

	_, widgets, key := install(t, "other.example.com")
	for name, fault := range map[string]struct {
		path string
		// status is 0 for no answer at all.
		status int
	}{
		"its group's discovery":  {"/other.example.com/v2", http.StatusServiceUnavailable},
		"a list that is refused": {"/widgets", http.StatusGatewayTimeout},
		"a list that hangs":      {"/widgets", 0},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var repaired atomic.Bool
			config := rest.CopyConfig(c.Config)
			config.Wrap(func(next http.RoundTripper) http.RoundTripper {
				return roundTripper(func(r *http.Request) (*http.Response, error) {
					if repaired.Load() || !strings.HasSuffix(r.URL.Path, fault.path) {
						return next.RoundTrip(r)
					}
					if fault.status == 0 {
						<-r.Context().Done()
						return nil, r.Context().Err()
					}
					answer := httptest.NewRecorder()
					answer.WriteHeader(fault.status)
					return answer.Result(), nil
				})
			})
			i := inform(t, config, nil, accounts, widgets)
			assert.Equal(t, stores.Unknown, i.presence(key))
			othersGoOn(t, i)
			if fault.status != 0 { // Recovery from a hang would cost a second wait.
				repaired.Store(true)
				i.await(t, key, stores.Present)
			}
		})
	}
}
