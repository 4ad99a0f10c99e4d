package bench

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/testing/fleet"
	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

// copier stands before an API server, and shows the fleet's first namespace
// many times over in every list and watch. The objects are as a real server
// gives them, defaults and managed fields included. Really storing 10,000
// Rollouts would cost that server a quarter of an hour.
type copier struct{ copies int }

// copyHeader carries the first copy of a page from the request to its response.
const copyHeader = "First-Copy"

// copied returns the kubeconfig of a cluster that seems to have that many
// Rollouts, and a namespace for each fleet.PerNamespace of them.
func (c *cluster) copied(b *testing.B, rollouts int) string {
	target, err := url.Parse(c.Config.Host)
	require.NoError(b, err)
	transport, err := rest.TransportFor(c.Config)
	require.NoError(b, err)
	server := httptest.NewServer(&httputil.ReverseProxy{
		Transport: transport, ModifyResponse: copier{rollouts / fleet.PerNamespace}.modify,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			query := r.Out.URL.Query()
			r.Out.Header.Set(copyHeader, query.Get("continue"))
			r.Out.Header.Del("Accept-Encoding")
			query.Del("continue")
			r.Out.URL.RawQuery = query.Encode()
		},
	})
	b.Cleanup(server.Close)
	return testbinary.WriteFile(b, b.TempDir(), "kubeconfig", fmt.Sprintf(
		"{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c}}], clusters: [{name: c, cluster: {server: %q}}]}", server.URL))
}

func (c copier) modify(response *http.Response) error {
	switch query := response.Request.URL.Query(); {
	case response.StatusCode != http.StatusOK:
	case query.Has("watch"):
		response.Body = c.events(response.Body)
	case query.Has("limit"):
		limit, _ := strconv.Atoi(query.Get("limit"))
		first, _ := strconv.Atoi(response.Request.Header.Get(copyHeader))
		page, err := c.page(response.Body, first, limit)
		response.Body = io.NopCloser(bytes.NewReader(page))
		response.Header.Del("Content-Length")
		return err
	}
	return nil
}

// page lists whole copies, from the first, until it has limit items. Objects
// outside the namespace are repeated as they are, which changes nothing.
func (c copier) page(body io.ReadCloser, first, limit int) ([]byte, error) {
	defer body.Close()
	var list, page struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.NewDecoder(body).Decode(&list); err != nil {
		return nil, err
	}
	next := first
	for ; next < c.copies && len(page.Items) < limit; next++ {
		for _, item := range list.Items {
			page.Items = append(page.Items, moved(item, next))
		}
	}
	page.Metadata.ResourceVersion = list.Metadata.ResourceVersion
	if next < c.copies {
		page.Metadata.Continue = strconv.Itoa(next)
	}
	return json.Marshal(page)
}

func (c copier) events(stream io.ReadCloser) io.ReadCloser {
	copies, w := io.Pipe()
	go func() {
		defer stream.Close()
		for lines := bufio.NewReader(stream); ; {
			event, err := lines.ReadBytes('\n')
			for i := 0; i < c.copies && err == nil; i++ {
				_, err = w.Write(moved(event, i))
			}
			if err != nil {
				_ = w.Close() // it cannot fail
				return
			}
		}
	}()
	return copies
}

// moved returns an object as the i-th copy of the namespace has it.
func moved(object []byte, i int) []byte {
	field := func(namespace string) []byte { return []byte(`"namespace":"` + namespace + `"`) }
	return bytes.ReplaceAll(object, field(fleet.Namespace(0)), field(fleet.Namespace(i*fleet.PerNamespace)))
}
