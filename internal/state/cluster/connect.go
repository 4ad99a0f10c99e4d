package cluster

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/input/kubeapi"
	"github.com/preroll-dev/preroll/stores"
)

const (
	// A cluster that is there accepts a connection and lists its API groups in
	// well under a second. kubectl waits 30 s, several times over.
	dialTimeout        = 5 * time.Second
	firstAnswerTimeout = 10 * time.Second
	// A credential plugin may open a browser, and wait for a login there.
	loginTimeout = time.Minute
)

func connect(ctx context.Context, config *rest.Config, catalog *stores.Catalog) (*reader, error) {
	patience := firstAnswerTimeout
	if config.ExecProvider != nil {
		patience = loginTimeout
	}
	patience = cmp.Or(config.Timeout, patience)

	config = rest.CopyConfig(config)
	if config.Dial == nil {
		config.Dial = (&net.Dialer{Timeout: dialTimeout}).DialContext
	}
	client, err := kubeapi.New(config)
	if err != nil {
		return nil, err
	}
	ping, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if err := client.Ping(ping); err != nil {
		return nil, cmp.Or(ctx.Err(), unreachable(config.Host, err))
	}
	r := newReader(client, catalog)
	return r, r.discover(ctx)
}

func unreachable(host string, err error) error {
	if parsed, err := url.Parse(host); err == nil {
		host = parsed.Redacted()
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // without the URL a second time
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case apierrors.IsUnauthorized(err), apierrors.IsForbidden(err):
		return fmt.Errorf("the cluster at %s does not accept your credentials: log in again, or check the kubeconfig's user", host)
	case untrusted:
		return fmt.Errorf("cannot trust the cluster at %s: %w; check the kubeconfig's certificate authority", host, err)
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, kubeapi.ErrNoAnswer):
		err = errors.New("it did not answer in time")
	}
	return fmt.Errorf("cannot reach the cluster at %s: %w; check the kubeconfig's context, or use --state or --offline", host, err)
}
