package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"time"

	"k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// backdate lets an API server whose clock runs behind accept a new certificate.
const backdate = 5 * time.Minute

func issuedAt(c *x509.Certificate) time.Time { return c.NotBefore.Add(backdate) }

// due reports whether two thirds of a certificate's life have passed.
func due(c *x509.Certificate, now time.Time) bool {
	return now.After(issuedAt(c).Add(c.NotAfter.Sub(issuedAt(c)) / 3 * 2))
}

func newAuthority(now time.Time, lifetime time.Duration) (certPEM, keyPEM []byte, err error) {
	return sign(&x509.Certificate{
		// A name of its own keeps verifiers from confusing it with the one it replaces.
		Subject:   pkix.Name{CommonName: "preroll CA " + rand.Text()[:8]},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(lifetime),
		IsCA: true, BasicConstraintsValid: true, MaxPathLenZero: true, KeyUsage: x509.KeyUsageCertSign,
	}, nil)
}

func newLeaf(authority *tls.Certificate, host string, now time.Time, lifetime time.Duration) (certPEM, keyPEM []byte, err error) {
	return sign(&x509.Certificate{
		Subject: pkix.Name{CommonName: "preroll"},
		// The loopback names are for kubectl port-forward.
		DNSNames: []string{host, host + ".cluster.local", "localhost"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore: now.Add(-backdate), NotAfter: now.Add(lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, authority)
}

// sign makes a key and its certificate, self-signed if authority is nil.
func sign(template *x509.Certificate, authority *tls.Certificate) (certPEM, keyPEM []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if authority == nil {
		authority = &tls.Certificate{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, authority.Leaf, key.Public(), authority.PrivateKey)
	if err != nil {
		return nil, nil, err
	}
	if certPEM, err = cert.EncodeCertificates(&x509.Certificate{Raw: der}); err != nil {
		return nil, nil, err
	}
	keyPEM, err = keyutil.MarshalPrivateKeyToPEM(key)
	return certPEM, keyPEM, err
}

// pair returns the certificate and key, or nil if they are missing, do not
// match or have expired.
func pair(certPEM, keyPEM []byte, now time.Time) *tls.Certificate {
	if c, err := tls.X509KeyPair(certPEM, keyPEM); err == nil && now.Before(c.Leaf.NotAfter) {
		return &c
	}
	return nil
}
