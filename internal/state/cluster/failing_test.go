package cluster_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/state/cluster"
	"github.com/preroll-dev/preroll/internal/testing/ruletest"
	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	. "github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/stores"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// failing sends the requests whose path ends in suffix to fault.
func failing(config *rest.Config, suffix string, fault roundTripper) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			if strings.HasSuffix(r.URL.Path, suffix) {
				return fault(r)
			}
			return next.RoundTrip(r)
		})
	})
	return config
}

func answering(status int) roundTripper {
	return func(*http.Request) (*http.Response, error) {
		answer := httptest.NewRecorder()
		answer.WriteHeader(status)
		return answer.Result(), nil
	}
}

func TestAKindThatFailsIsUnknownOnlyToThoseThatNeedIt(t *testing.T) {
	c := shared.Get(t)
	crd := testcluster.CRD{Group: "getambassador.io", Kind: "Mapping", Plural: "mappings", Versions: []string{"v1", "v2"}}
	c.InstallCRDs(t, crd)
	ns := c.Namespace(t, nil)
	c.Apply(t, ns, Service("cart", "cart")+Service("next", "cart")+"---\n{apiVersion: getambassador.io/v1, kind: Mapping, metadata: {name: cart}, spec: {service: cart}}")
	plain := ruletest.Scenario{Apply: in(ns, Rollout{Name: "cart", Service: "cart"}.YAML())}
	mapped := ruletest.Scenario{Apply: in(ns, Rollout{Name: "cart", Service: "cart", Canary: "canaryService: next, trafficRouting: {ambassador: {mappings: [cart]}}"}.YAML())}

	expect := func(config *rest.Config, reason string) {
		verdict, err := check(t, config, plain)
		require.NoError(t, err)
		assert.True(t, verdict.Allowed)
		assert.Empty(t, verdict.NotChecked)

		verdict, err = check(t, config, mapped)
		require.NoError(t, err)
		assert.True(t, verdict.Allowed)
		assert.Contains(t, fmt.Sprint(verdict.NotChecked), reason)

		for _, namespaces := range [][]string{{ns}, nil} {
			listing, err := cluster.List(t.Context(), config, ruletest.Pipeline(t).Catalog(), namespaces)
			require.NoError(t, err)
			scope := stores.Scope{Kind: stores.Key{Group: crd.Group, Kind: crd.Kind}.GroupKind(), Namespace: strings.Join(namespaces, "")}
			assert.Contains(t, listing.Coverage[scope], reason)
		}
	}
	expect(failing(c.Config, "/getambassador.io/v2", answering(http.StatusServiceUnavailable)), "does not say whether it has mappings")
	expect(failing(c.Config, "/mappings", answering(http.StatusInternalServerError)), "answers 500")
	expect(failing(c.Config, "/mappings", func(*http.Request) (*http.Response, error) { return nil, os.ErrDeadlineExceeded }), "cannot list mappings")

	defer c.BreakConversion(t, crd)()
	testcluster.Eventually(t, func(collect *assert.CollectT) {
		verdict, err := check(t, c.Config, mapped)
		require.NoError(collect, err)
		assert.Contains(collect, fmt.Sprint(verdict.NotChecked), "conversion webhook")
	})
	expect(c.Config, "its conversion webhook fails")
}

func TestNoVerdictWithoutTheRolloutOrTheCluster(t *testing.T) {
	c := shared.Get(t)
	cart := ruletest.Scenario{Apply: in(c.Namespace(t, nil), Rollout{Name: "cart", Service: "cart"}.YAML())}
	_, err := check(t, failing(c.Config, "/rollouts", answering(http.StatusInternalServerError)), cart)
	assert.ErrorContains(t, err, "cannot list rollouts.argoproj.io")

	gone := func(*http.Request) (*http.Response, error) { return nil, errors.New("no route") }
	_, err = check(t, failing(failing(c.Config, "/services", gone), "/api", gone), cart)
	assert.ErrorContains(t, err, "cannot read services")
}
