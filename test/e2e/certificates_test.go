package e2e

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestCertificatesFromFilesRotateUnderLoad(t *testing.T) {
	c := install(t)
	// The folder is laid out, and swapped, as the kubelet does a Secret's.
	dir := t.TempDir()
	generations := []string{"..first", "..second", "..third"}
	var chains [][]byte
	for _, generation := range generations {
		chains = append(chains, testserve.WriteCertificate(t, filepath.Join(dir, generation)))
	}
	swapTo := func(generation string) {
		require.NoError(t, os.Symlink(generation, filepath.Join(dir, "..data_tmp")))
		require.NoError(t, os.Rename(filepath.Join(dir, "..data_tmp"), filepath.Join(dir, "..data")))
	}
	swapTo(generations[0])
	for _, name := range []string{"tls.crt", "tls.key"} {
		require.NoError(t, os.Symlink(filepath.Join("..data", name), filepath.Join(dir, name)))
	}
	r := c.start(t, "--tls-dir", dir)
	c.register(t, r.Webhook(t).URL, slices.Concat(chains...))

	load := c.load(t, r)
	for i := 1; i < len(generations); i++ {
		swapTo(generations[i])
		chain, err := cert.ParseCertsPEM(chains[i])
		require.NoError(t, err)
		load.await(t, chain[0].Equal)
	}
}

func TestSelfManagedCertificatesRotateUnderLoad(t *testing.T) {
	c := install(t)
	flags := []string{"--tls-secret", "preroll/preroll-tls", "--tls-service", "preroll", "--webhook-configuration", "preroll"}
	// The first replica holds the Lease. The one that is called only follows it.
	c.start(t, flags...)
	r := c.start(t, flags...)
	c.register(t, r.Webhook(t).URL, nil)
	discard := func(key string) {
		_, err := c.Client.CoreV1().Secrets("preroll").Patch(t.Context(), "preroll-tls", types.MergePatchType, []byte(`{"data":{"`+key+`":null}}`), metav1.PatchOptions{})
		require.NoError(t, err)
	}

	load := c.load(t, r)
	first := load.await(t, func(*x509.Certificate) bool { return true })
	discard("tls.crt")
	second := load.await(t, func(leaf *x509.Certificate) bool { return !leaf.Equal(first) })
	assert.Equal(t, first.RawIssuer, second.RawIssuer, "a new leaf keeps the CA")
	discard("ca.key")
	load.await(t, func(leaf *x509.Certificate) bool { return !slices.Equal(leaf.RawIssuer, first.RawIssuer) })
}

// load is admissions that go on until the test ends, and fail it if one misses
// preroll. The API server keeps its connections, which would hide a certificate
// that it does not trust, so new ones are opened beside them.
type load struct {
	cluster   *cluster
	webhook   string // its address
	completed atomic.Int64
}

func (c *cluster) load(t *testing.T, r *replica) *load {
	l := &load{cluster: c, webhook: strings.TrimPrefix(r.Webhook(t).URL, "https://")}
	var clients sync.WaitGroup
	repeat := func(step func() bool) {
		clients.Go(func() {
			for t.Context().Err() == nil && step() {
				time.Sleep(10 * time.Millisecond) // leaves the machine to other tests too
			}
		})
	}
	for range 4 {
		repeat(func() bool {
			start := time.Now()
			err := c.probe()
			l.completed.Add(1)
			// A starved machine can run into the timeout. A TLS failure is immediate.
			return time.Since(start) > 2*time.Second || assert.True(t, apierrors.IsForbidden(err), "the call failed open: %v", err)
		})
	}
	repeat(func() bool {
		_, err := l.handshake()
		return assert.NoError(t, err)
	})
	t.Cleanup(func() {
		clients.Wait()
		t.Logf("%d admissions", l.completed.Load())
	})
	return l
}

// handshake connects as the API server would, trusting only the registered bundle.
func (l *load) handshake() (*x509.Certificate, error) {
	registration, err := l.cluster.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(context.Background(), "preroll", metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	roots, err := cert.NewPoolFromBytes(registration.Webhooks[0].ClientConfig.CABundle)
	if err != nil {
		return nil, err
	}
	connection, err := tls.Dial("tcp", l.webhook, &tls.Config{RootCAs: roots})
	if err != nil {
		return nil, err
	}
	defer connection.Close()
	return connection.ConnectionState().PeerCertificates[0], nil
}

// await waits for such a certificate to be served, and then for more admissions.
func (l *load) await(t *testing.T, wanted func(*x509.Certificate) bool) (leaf *x509.Certificate) {
	t.Helper()
	testcluster.Eventually(t, func(t *assert.CollectT) {
		var err error
		leaf, err = l.handshake()
		require.NoError(t, err)
		assert.True(t, wanted(leaf), "still serving %s from %s", leaf.SerialNumber, leaf.Issuer)
	})
	enough := l.completed.Load() + 50
	testcluster.Eventually(t, func(t *assert.CollectT) { assert.GreaterOrEqual(t, l.completed.Load(), enough) })
	return leaf
}
