package server

import (
	"errors"
	"fmt"

	"k8s.io/client-go/kubernetes"

	"github.com/preroll-dev/preroll/internal/serve/secretpath"
)

// newWebhookKeys returns nil if the webhook is to answer anybody at /validate.
func newWebhookKeys(o *Options) (secretpath.Keys, error) {
	name := o.TLS.WebhookConfiguration
	switch {
	case name != "" && o.WebhookKeyFile != "":
		return nil, errors.New("with --webhook-configuration preroll makes the webhook's keys itself; leave out --webhook-key-file")
	case o.WebhookKeyFile != "":
		return secretpath.FromFile(o.WebhookKeyFile, o.Logger)
	case name == "":
		return nil, nil
	case o.Cluster == nil:
		return nil, errors.New("--webhook-configuration needs a cluster; with --state, use --webhook-key-file")
	}
	// A client of its own, so that no call waits behind other reads.
	client, err := kubernetes.NewForConfig(o.Cluster)
	if err != nil {
		return nil, fmt.Errorf("configuring the Kubernetes client: %w", err)
	}
	return secretpath.InRegistration(client, name, o.Logger), nil
}
