package certs

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/serve/registration"
)

const (
	// bundleKey holds every CA that is trusted, the one that signs first.
	bundleKey = "ca.crt"
	caKey     = "ca.key"

	// A new CA signs only once API servers have had this many intervals to see it.
	settleIntervals = 2
	// An old CA stays trusted for this many intervals (an hour) after its last leaf
	// was replaced, by when every replica has long reloaded.
	overlapIntervals = 720
)

// renewer is the Lease holder's work. A CA changes without a gap because each
// move waits for the one before: trust both, sign with the new, drop the old.
type renewer struct {
	Config
	// published is the bundle that the webhooks have been seen with, and since when.
	published      []byte
	publishedSince time.Time
}

func (r *renewer) renew(ctx context.Context) error {
	secret, err := r.secret(ctx)
	if err != nil {
		return err
	}
	registered, err := registration.Read(ctx, r.Client, r.Webhook)
	if err != nil {
		return err
	}
	data := map[string][]byte{}
	maps.Copy(data, secret.Data)
	now := time.Now()
	if err := errors.Join(r.renewAuthority(data, registered.Webhooks, now), r.renewLeaf(data, now)); err != nil {
		return err
	}
	if !maps.EqualFunc(data, secret.Data, bytes.Equal) {
		secret.Data = data
		if _, err := r.Client.CoreV1().Secrets(r.Namespace).Update(ctx, secret, metav1.UpdateOptions{}); err != nil {
			return err
		}
	}
	return r.publish(ctx, registered, data[bundleKey])
}

func (r *renewer) secret(ctx context.Context) (*corev1.Secret, error) {
	secrets := r.Client.CoreV1().Secrets(r.Namespace)
	secret, err := secrets.Get(ctx, r.Secret, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		if secret, err = secrets.Create(ctx, &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: r.Secret}}, metav1.CreateOptions{}); err != nil {
			return nil, fmt.Errorf("the Secret is missing; create it empty, or apply the chart again: %w", err)
		}
	}
	return secret, err
}

func (r *renewer) renewAuthority(data map[string][]byte, webhooks []registration.Webhook, now time.Time) error {
	authority := pair(data[bundleKey], data[caKey], now)
	if authority != nil && !due(authority.Leaf, now) {
		leaf := pair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], now)
		if signs(authority, leaf) && now.Sub(issuedAt(leaf.Leaf)) > overlapIntervals*r.Interval {
			var err error
			data[bundleKey], err = cert.EncodeCertificates(authority.Leaf)
			return err
		}
		return nil
	}
	certPEM, keyPEM, err := newAuthority(now, r.CALifetime)
	if err != nil {
		return err
	}
	// If the Secret was emptied, only the webhooks still know what replicas serve.
	bundles := [][]byte{data[bundleKey]}
	for _, webhook := range webhooks {
		bundles = append(bundles, webhook.ClientConfig.CABundle)
	}
	old, err := cert.EncodeCertificates(unexpired(bundles, now)...)
	data[bundleKey], data[caKey] = append(certPEM, old...), keyPEM
	return err
}

func unexpired(bundles [][]byte, now time.Time) []*x509.Certificate {
	var kept []*x509.Certificate
	for _, bundle := range bundles {
		parsed, _ := cert.ParseCertsPEM(bundle) // what does not parse was trusted by nobody
		for _, c := range parsed {
			if now.Before(c.NotAfter) && !slices.ContainsFunc(kept, c.Equal) {
				kept = append(kept, c)
			}
		}
	}
	return kept
}

func signs(authority, leaf *tls.Certificate) bool {
	return leaf != nil && leaf.Leaf.CheckSignatureFrom(authority.Leaf) == nil
}

func (r *renewer) renewLeaf(data map[string][]byte, now time.Time) (err error) {
	authority := pair(data[bundleKey], data[caKey], now)
	if authority == nil {
		return errors.New("there is no CA to sign with")
	}
	host := r.Service + "." + r.Namespace + ".svc"
	leaf := pair(data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], now)
	if signs(authority, leaf) && !due(leaf.Leaf, now) && leaf.Leaf.VerifyHostname(host) == nil {
		return nil
	}
	replacesAnother := len(authority.Certificate) > 1
	settled := bytes.Equal(r.published, data[bundleKey]) && now.Sub(r.publishedSince) >= settleIntervals*r.Interval
	if replacesAnother && !settled {
		return nil
	}
	data[corev1.TLSCertKey], data[corev1.TLSPrivateKeyKey], err = newLeaf(authority, host, now, r.LeafLifetime)
	return err
}

// publish patches the bundle into the webhooks that lack it.
func (r *renewer) publish(ctx context.Context, registered *registration.Registration, bundle []byte) error {
	var changes []registration.Webhook
	for _, webhook := range registered.Webhooks {
		if !bytes.Equal(webhook.ClientConfig.CABundle, bundle) {
			changes = append(changes, registration.Webhook{Name: webhook.Name, ClientConfig: admissionv1.WebhookClientConfig{CABundle: bundle}})
		}
	}
	if len(changes) > 0 {
		r.published = nil
		if err := registered.Patch(ctx, changes); err != nil {
			return err
		}
	}
	if !bytes.Equal(r.published, bundle) {
		r.published, r.publishedSince = bundle, time.Now()
	}
	return nil
}
