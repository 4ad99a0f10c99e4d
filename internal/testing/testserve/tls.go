package testserve

import (
	"crypto/tls"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"

	"github.com/preroll-dev/preroll/internal/testing/testbinary"
)

// keyPair is a certificate for loopback. Its chain ends with the CA.
type keyPair struct{ chain, key []byte }

func newKeyPair() (keyPair, error) {
	chain, key, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	return keyPair{chain, key}, err
}

// sharedKeyPair is made once per test process, as RSA keys take a while.
var sharedKeyPair = sync.OnceValues(newKeyPair)

func (p keyPair) write(t testing.TB, dir string) {
	testbinary.WriteFile(t, dir, "tls.crt", string(p.chain))
	testbinary.WriteFile(t, dir, "tls.key", string(p.key))
}

// TLSDir returns a --tls-dir with the certificate that every Client trusts.
func TLSDir(t testing.TB) string {
	t.Helper()
	pair, err := sharedKeyPair()
	require.NoError(t, err)
	dir := t.TempDir()
	pair.write(t, dir)
	return dir
}

// Authority returns PEM that holds the CA of TLSDir.
func Authority(t testing.TB) []byte {
	t.Helper()
	pair, err := sharedKeyPair()
	require.NoError(t, err)
	return pair.chain
}

// TLSConfig trusts the certificate of TLSDir.
func TLSConfig(t testing.TB) *tls.Config {
	t.Helper()
	roots, err := cert.NewPoolFromBytes(Authority(t))
	require.NoError(t, err)
	return &tls.Config{RootCAs: roots, ServerName: "127.0.0.1"}
}

// WriteCertificate fills a --tls-dir with a certificate from a new CA, and
// returns PEM that holds that CA.
func WriteCertificate(t testing.TB, dir string) []byte {
	t.Helper()
	pair, err := newKeyPair()
	require.NoError(t, err)
	pair.write(t, dir)
	return pair.chain
}
