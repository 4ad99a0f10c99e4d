package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strings"

	"k8s.io/client-go/kubernetes"

	"github.com/preroll-dev/preroll/internal/serve/certs"
)

// TLS says where the serving certificate comes from: Dir, or the other three.
// WebhookConfiguration also gets the secret path, so it may go with Dir too.
type TLS struct {
	Dir string
	// Secret is NAMESPACE/NAME.
	Secret, Service, WebhookConfiguration string
}

// Enabled reports whether a certificate is asked for.
func (t TLS) Enabled() bool { return t != TLS{} }

type certificates interface {
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	Ready() bool
	Run(context.Context) error
}

// newCertificates returns nil if none is asked for.
func newCertificates(o *Options) (certificates, error) {
	t := o.TLS
	namespace, secret, _ := strings.Cut(t.Secret, "/")
	switch {
	case !t.Enabled() && o.APITLS:
		return nil, errors.New("--api-tls needs a certificate: add --tls-dir or --tls-secret")
	case !t.Enabled():
		return nil, nil
	case t.Dir != "" && t.Secret == "" && t.Service == "":
		return certs.FromFiles(t.Dir, o.Logger)
	case t.Dir != "":
		return nil, errors.New("--tls-dir is for a certificate of your own; leave out --tls-secret and --tls-service")
	case namespace == "" || secret == "" || t.Service == "" || t.WebhookConfiguration == "":
		return nil, errors.New("a self-managed certificate needs all of --tls-secret NAMESPACE/NAME, --tls-service NAME and --webhook-configuration NAME")
	case o.Cluster == nil:
		return nil, errors.New("--tls-secret needs a cluster; with --state, use --tls-dir")
	}
	client, err := kubernetes.NewForConfig(o.Cluster)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kubernetes client: %w", err)
	}
	return certs.SelfManaged(certs.Config{
		Client: client, Namespace: namespace, Secret: secret, Service: t.Service, Webhook: t.WebhookConfiguration, Logger: o.Logger,
	}), nil
}

func certificateExpiry(c certificates) int64 {
	if c == nil {
		return 0
	}
	current, err := c.GetCertificate(&tls.ClientHelloInfo{})
	if err != nil || current.Leaf == nil {
		return 0
	}
	return current.Leaf.NotAfter.Unix()
}
