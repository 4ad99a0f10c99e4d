package certs

import (
	"context"
	"crypto/x509"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/testing/testcluster"
)

// The webhooks have no rules, so the API server never calls them.
func configuration(names ...string) string {
	text := "apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingWebhookConfiguration\nmetadata: {name: preroll}\nwebhooks:\n"
	for _, name := range names {
		text += fmt.Sprintf("- {name: %s, admissionReviewVersions: [v1], sideEffects: None, clientConfig: {url: 'https://127.0.0.1/'}}\n", name)
	}
	return text
}

type rig struct {
	*testcluster.Cluster
	t      *testing.T
	config Config
}

func newRig(t *testing.T) *rig {
	cluster := testcluster.Start(t)
	namespace := cluster.Namespace(t, nil)
	cluster.Apply(t, namespace, configuration("other.example.com", "b.preroll.dev", "a.preroll.dev"))
	return &rig{cluster, t, SelfManaged(Config{
		Client: cluster.Client, Namespace: namespace, Secret: "preroll-tls", Service: "preroll", Webhook: "preroll",
		Logger: slog.New(slog.DiscardHandler), Interval: 200 * time.Millisecond,
	}).config}
}

func (r *rig) secret() *corev1.Secret {
	secret, err := r.Client.CoreV1().Secrets(r.config.Namespace).Get(r.t.Context(), r.config.Secret, metav1.GetOptions{})
	require.NoError(r.t, err)
	return secret
}

func (r *rig) leaf() *x509.Certificate {
	parsed, err := cert.ParseCertsPEM(r.secret().Data[corev1.TLSCertKey])
	require.NoError(r.t, err)
	return parsed[0]
}

// trusted reports whether both our webhooks trust leaf.
func (r *rig) trusted(leaf *x509.Certificate) bool {
	stored, err := r.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Get(r.t.Context(), "preroll", metav1.GetOptions{})
	require.NoError(r.t, err)
	require.Equal(r.t, "other.example.com", stored.Webhooks[0].Name)
	require.Empty(r.t, stored.Webhooks[0].ClientConfig.CABundle, "that webhook is not ours")
	for _, webhook := range stored.Webhooks[1:] {
		roots := x509.NewCertPool()
		roots.AppendCertsFromPEM(webhook.ClientConfig.CABundle)
		if _, err := leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "preroll." + r.config.Namespace + ".svc"}); err != nil {
			return false
		}
	}
	return true
}

func TestSelfManaged(t *testing.T) {
	r := newRig(t)
	t.Run("a new CA leaves no gap", func(t *testing.T) {
		renewer := &renewer{Config: r.config}
		renewer.Interval = time.Hour
		require.NoError(t, renewer.renew(t.Context()))
		first := r.leaf()
		require.True(t, r.trusted(first))

		secret := r.secret()
		delete(secret.Data, caKey)
		_, err := r.Client.CoreV1().Secrets(r.config.Namespace).Update(t.Context(), secret, metav1.UpdateOptions{})
		require.NoError(t, err)
		for range 2 {
			require.NoError(t, renewer.renew(t.Context()))
		}
		assert.True(t, first.Equal(r.leaf()), "the leaf waits until API servers have seen the new CA")

		renewer.publishedSince = renewer.publishedSince.Add(-settleIntervals * time.Hour)
		for range 2 {
			require.NoError(t, renewer.renew(t.Context()))
		}
		second := r.leaf()
		assert.False(t, first.Equal(second))
		assert.True(t, r.trusted(first) && r.trusted(second), "replicas may serve either")

		renewer.Interval = 0
		require.NoError(t, renewer.renew(t.Context()))
		assert.False(t, r.trusted(first), "the old CA goes after the overlap")
		assert.True(t, r.trusted(second))
	})

	t.Run("replicas serve one certificate", func(t *testing.T) {
		require.NoError(t, r.Client.CoreV1().Secrets(r.config.Namespace).Delete(t.Context(), r.config.Secret, metav1.DeleteOptions{}))
		ctx, cancel := context.WithCancel(t.Context())
		var group sync.WaitGroup
		defer group.Wait()
		defer cancel()
		replicas := []*Managed{SelfManaged(r.config), SelfManaged(r.config)}
		for _, replica := range replicas {
			group.Go(func() { assert.NoError(t, replica.Run(ctx)) })
		}
		testcluster.Eventually(t, func(c *assert.CollectT) { assert.True(c, replicas[0].Ready() && replicas[1].Ready()) })
		for _, replica := range replicas {
			served, err := replica.GetCertificate(nil)
			require.NoError(t, err)
			assert.True(t, served.Leaf.Equal(r.leaf()) && r.trusted(served.Leaf))
		}
	})
}

func TestALeafIsRenewedAtTwoThirdsOfItsLife(t *testing.T) {
	r := &renewer{Config: Config{Service: "preroll", Namespace: "preroll", CALifetime: 100 * time.Hour, LeafLifetime: 3 * time.Hour}}
	data, start := map[string][]byte{}, time.Now()
	leafAt := func(age time.Duration) string {
		require.NoError(t, r.renewAuthority(data, nil, start.Add(age)))
		require.NoError(t, r.renewLeaf(data, start.Add(age)))
		return string(data[corev1.TLSCertKey])
	}
	first := leafAt(0)
	assert.Equal(t, first, leafAt(119*time.Minute))
	assert.NotEqual(t, first, leafAt(121*time.Minute))
}

func TestFilesKeepTheLastGoodPair(t *testing.T) {
	dir, logger := t.TempDir(), slog.New(slog.DiscardHandler)
	_, err := FromFiles(dir, logger)
	require.ErrorContains(t, err, "tls.crt")
	write := func(name string, data []byte) {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	certPEM, keyPEM, err := newAuthority(time.Now(), time.Hour)
	require.NoError(t, err)
	write("tls.crt", certPEM)
	write("tls.key", keyPEM)
	files, err := FromFiles(dir, logger)
	require.NoError(t, err)
	first := files.current.Load()

	certPEM, keyPEM, err = newAuthority(time.Now(), time.Hour)
	require.NoError(t, err)
	write("tls.crt", certPEM)
	require.Error(t, files.load())
	assert.Same(t, first, files.current.Load())
	write("tls.key", keyPEM)
	require.NoError(t, files.load())
	assert.False(t, first.Leaf.Equal(files.current.Load().Leaf))
}
