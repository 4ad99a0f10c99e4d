package api

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/internal/serve/auth"
	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/testing/testmanifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

func guarded(t *testing.T, state string) *fixture {
	accepted := func(body string) *source.Accepted {
		return &source.Accepted{Revision: "r", AcceptedAt: time.Now(), Content: &source.Content{Revision: "r", Body: []byte(body)}}
	}
	shop := []string{"shop"}
	return newFixture(t, state, func(c *Config) {
		c.Authenticator = func() auth.Authenticator { return byName{} }
		c.Sources = func() []*source.Status {
			return []*source.Status{
				{Name: "plain", State: source.StateAccepted, Namespaces: shop, Accepted: accepted("a: 1")},
				{Name: "packed", State: source.StateAccepted, Namespaces: shop, Accepted: accepted("\x1f\x8b")},
				{Name: "new", State: source.StatePending, Namespaces: shop, NextEdit: []policy.Offender{
					{Object: plan.ObjectRef{Namespace: "bank"}, Rules: []string{"a/b"}},
				}},
			}
		}
	})
}

func TestRoutesNeedEveryNamespaceTheyReveal(t *testing.T) {
	f := guarded(t, in("shop", app())+in("bank", cart()))
	for _, c := range []struct {
		path, token string
		status      int
	}{
		{"/healthz", "", 200}, {"/readyz", "", 200}, {"/metrics", "", 200}, {"/openapi.yaml", "", 200},
		{"/baseline", "", 401}, {"/sources", "", 401}, {"/sources/plain/content", "", 401},
		{"/baseline", "unknown", 401}, {"/baseline", "outage", 503},
		{"/baseline", "all", 200}, {"/baseline", "shop,bank", 403},
		{"/baseline?namespace=shop", "shop", 200}, {"/baseline?namespace=bank", "shop", 403},
		{"/sources", "shop,bank", 200}, {"/sources", "shop", 200}, {"/sources?name=plain", "bank", 403},
		{"/sources?name=plain", "shop", 200}, {"/sources?name=none", "shop", 404},
		{"/sources/plain/content", "shop", 200}, {"/sources/plain/content", "bank", 403},
		{"/sources/packed/content", "all", 200}, {"/sources/packed/content", "shop", 403},
		{"/sources/new/content", "all", 404}, {"/sources/none/content", "all", 404},
	} {
		assert.Equal(t, c.status, f.get(c.path, "Authorization", "Bearer "+c.token).status, c)
	}
	assert.Equal(t, 304, f.get("/sources/plain/content", "Authorization", "Bearer all", "If-None-Match", `"r"`).status)

	own := f.get("/baseline?namespace=shop", "Authorization", "Bearer shop").body
	assert.Contains(t, own, "shop/rollout.argoproj.io/cart.json")
	assert.NotContains(t, own, "bank")
	assert.Contains(t, f.get("/baseline", "Authorization", "Bearer all").body, "service-missing")
}

func TestProposalsNeedTheNamespacesOfTheirObjects(t *testing.T) {
	shared := func(interval string) string {
		return strings.Replace(testmanifest.Template("shared", interval), "kind: Analysis", "kind: ClusterAnalysis", 1)
	}
	f := guarded(t, shared("1m")+in("bank", testmanifest.Rollout{Name: "vault", Template: "shared, clusterScope: true"}.YAML()))
	routed := testmanifest.Rollout{Name: "cart", Service: "cart", Canary: "canaryService: next, trafficRouting: {istio: {virtualService: {name: edge.bank}}}"}
	for name, c := range map[string]struct {
		body, token string
		status      int
	}{
		"no token":                  {in("shop", app()), "", 401},
		"its own":                   {in("shop", app()), "shop", 200},
		"an object elsewhere":       {in("shop", app()) + in("bank", testmanifest.Service("a", "b")), "shop", 403},
		"a reference elsewhere":     {in("shop", routed.YAML()), "shop", 422},
		"a permitted reference":     {in("shop", routed.YAML()), "shop,bank", 422},
		"breaks a Rollout there":    {shared("soon"), "shop", 422},
		"breaks one it may see":     {shared("soon"), "bank", 422},
		"uses a cluster-wide thing": {in("shop", testmanifest.Rollout{Name: "cart", Template: "shared, clusterScope: true"}.YAML()), "shop", 200},
	} {
		got := f.post(c.body, "Authorization", "Bearer "+c.token)
		assert.Equal(t, c.status, got.status, name)
		if c.token == "shop" {
			assert.NotContains(t, got.body, "vault", name)
		}
	}
}
