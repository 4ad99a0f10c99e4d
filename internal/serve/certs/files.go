// Package certs keeps a serving certificate current, from files or from a
// Secret that preroll manages itself.
package certs

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"path/filepath"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"

	"github.com/preroll-dev/preroll/internal/input/filewatch"
)

// serving holds the last good certificate.
type serving struct {
	current atomic.Pointer[tls.Certificate]
}

// GetCertificate is for tls.Config.
func (s *serving) GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	if certificate := s.current.Load(); certificate != nil {
		return certificate, nil
	}
	return nil, errors.New("no serving certificate has been issued yet")
}

// Ready reports whether there is a certificate to serve.
func (s *serving) Ready() bool { return s.current.Load() != nil }

func (s *serving) use(certificate *tls.Certificate, logger *slog.Logger) {
	if old := s.current.Swap(certificate); old == nil || !old.Leaf.Equal(certificate.Leaf) {
		logger.Info("serving a new certificate", "notAfter", certificate.Leaf.NotAfter)
	}
}

// Files serves tls.crt and tls.key from a folder.
type Files struct {
	serving
	dir    string
	logger *slog.Logger
}

// FromFiles loads the pair in dir, and fails if it cannot.
func FromFiles(dir string, logger *slog.Logger) (*Files, error) {
	f := &Files{dir: dir, logger: logger}
	if err := f.load(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *Files) load() error {
	certificate, err := tls.LoadX509KeyPair(filepath.Join(f.dir, corev1.TLSCertKey), filepath.Join(f.dir, corev1.TLSPrivateKeyKey))
	if err != nil {
		return fmt.Errorf("%s must hold a matching tls.crt and tls.key in PEM: %w", f.dir, err)
	}
	f.use(&certificate, f.logger)
	return nil
}

// Run reloads the pair whenever it changes, until ctx ends. While only one of
// the two files has been replaced, the old pair stays.
func (f *Files) Run(ctx context.Context) error {
	paths := []string{filepath.Join(f.dir, corev1.TLSCertKey), filepath.Join(f.dir, corev1.TLSPrivateKeyKey)}
	return filewatch.Watch(ctx, paths, func() {
		if err := f.load(); err != nil {
			f.logger.Warn("keeping the last good certificate", "error", err)
		}
	})
}
