package repos

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"sync"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func application(name, cluster, source string) string {
	return fmt.Sprintf(`-- base/argocd/%s.yaml --
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s}
spec: {destination: {name: %s, namespace: shop}, source: %s}
`, name, cluster, source)
}

func TestOnlyTheChartsOfDestinationsThatAreReachedAreFetched(t *testing.T) {
	var mu sync.Mutex
	asked := map[string]bool{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		asked[path.Dir(r.URL.Path)] = true
		w.WriteHeader(http.StatusForbidden)
	}))
	defer server.Close()
	chart := func(cluster string) string {
		return application("proxy-"+cluster, cluster, fmt.Sprintf(`{repoURL: "%s/%s", chart: proxy, targetRevision: 1.0.0}`, server.URL, cluster))
	}
	archive := txtar.Parse([]byte(chart("eu") + chart("us") + application("cart", "eu", `{repoURL: "https://git.example/shop/deploy", path: cart}`) + `
-- base/cart/settings.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "1"}}
-- head/cart/settings.yaml --
{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {a: "2"}}
`))
	r := newCheckout(t)
	r.commit(t, archive, "base/")
	r.commit(t, archive, "head/")

	for _, step := range []struct {
		args  []string
		asked map[string]bool
	}{
		{[]string{"check"}, map[string]bool{}},
		{[]string{"render", "--app", "cart"}, map[string]bool{}},
		{[]string{"check", "--base", "HEAD~1", "--no-fetch"}, map[string]bool{}},
		{[]string{"check", "--base", "HEAD~1"}, map[string]bool{"/eu": true}},
		{[]string{"render"}, map[string]bool{"/eu": true, "/us": true}},
	} {
		result := r.Run(t, step.args...)
		require.Zero(t, result.Exit, result.Output())
		mu.Lock()
		assert.Equal(t, step.asked, asked, step.args)
		mu.Unlock()
	}
}
