//go:build unix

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
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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
		page, err := c.page(response, first, limit)
		response.Body = io.NopCloser(bytes.NewReader(page))
		response.Header.Del("Content-Length")
		return err
	}
	return nil
}

// page lists whole copies, from the first, until it has limit items. Objects
// outside the namespace are repeated as they are, which changes nothing.
func (c copier) page(response *http.Response, first, limit int) ([]byte, error) {
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	if response.Header.Get("Content-Type") == runtime.ContentTypeProtobuf {
		return c.protobufPage(body, first, limit)
	}
	var list struct {
		Metadata metav1.ListMeta   `json:"metadata"`
		Items    []json.RawMessage `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	var items [][]byte
	for i := range c.extent(&list.Metadata, len(list.Items), first, limit) {
		for _, item := range list.Items {
			items = append(items, moved(item, first+i))
		}
	}
	metadata, err := json.Marshal(list.Metadata)
	return fmt.Appendf(nil, `{"metadata":%s,"items":[%s]}`, metadata, bytes.Join(items, []byte(","))), err
}

// protobufPage relies on messages that follow each other being merged: their items add
// up, and the last metadata counts.
func (c copier) protobufPage(body []byte, first, limit int) ([]byte, error) {
	const prefix = len("k8s\x00")
	var wrapper runtime.Unknown
	var list metav1.PartialObjectMetadataList
	if err := wrapper.Unmarshal(body[prefix:]); err != nil {
		return nil, err
	}
	if err := list.Unmarshal(wrapper.Raw); err != nil {
		return nil, err
	}
	var page []byte
	for i := range c.extent(&list.ListMeta, len(list.Items), first, limit) {
		page = append(page, moved(wrapper.Raw, first+i)...)
	}
	metadata, err := (&metav1.PartialObjectMetadataList{ListMeta: list.ListMeta}).Marshal()
	if err != nil {
		return nil, err
	}
	wrapper.Raw = slices.Concat(page, metadata)
	wrapped, err := wrapper.Marshal()
	return slices.Concat(body[:prefix], wrapped), err
}

// extent returns how many copies a page has, and notes where the next page starts.
func (c copier) extent(page *metav1.ListMeta, items, first, limit int) (copies int) {
	if items == 0 {
		return 0
	}
	if copies = min((limit+items-1)/items, c.copies-first); first+copies < c.copies {
		page.Continue, page.RemainingItemCount = strconv.Itoa(first+copies), new(int64((c.copies-first-copies)*items))
	}
	return copies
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

// moved returns an object as the i-th copy of the namespace has it. Its application and
// its revision get other names too, so that a replica cannot share what a cluster would
// not repeat. Each name keeps its length, which protobuf needs.
func moved(object []byte, i int) []byte {
	if !bytes.Contains(object, []byte(fleet.Namespace(0))) {
		return object
	}
	tag := fmt.Sprintf("%03s", strconv.FormatInt(int64(i), 36))
	for old, name := range map[string]string{fleet.Namespace(0): "ns-" + tag, "app-": "a" + tag, "h0000": "h0" + tag} {
		object = bytes.ReplaceAll(object, []byte(old), []byte(name))
	}
	return object
}
