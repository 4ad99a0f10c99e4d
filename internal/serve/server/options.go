package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/pkg/validation"
	"github.com/preroll-dev/preroll/stores"
)

// Options are the flags of `preroll serve`.
type Options struct {
	// Exactly one of State and Cluster is set.
	State   []string
	Cluster *rest.Config

	Listen, WebhookListen string
	TLS                   TLS
	APITLS                bool
	TokenFile             string
	WebhookKeyFile        string

	ConfigFile string
	// Mode, if set, goes before the file's. Sources are added to the file's.
	Mode     string
	Sources  []config.Source
	Policies []string
	Refresh  time.Duration
	DataDir  string
	// DataSecret is NAMESPACE/NAME of the Secret in which replicas share accepted content.
	DataSecret string
	// Installed holds the versions that go before the file's.
	Installed stores.Versions

	DrainDelay time.Duration
	Version    string
	Logger     *slog.Logger
	// Progress is optional, and is as in stores.InformerConfig.
	Progress *stores.Progress
	// OnPublish is optional, and is as in baseline.Config.
	OnPublish func()
}

// Check loads the configuration, the policies and the token file as Run would.
// It needs neither a state nor a cluster.
func Check(ctx context.Context, o Options) error {
	return (&server{Options: o}).loadFiles(ctx)
}

// loadConfig returns the file's settings with the flags laid over them.
func (o *Options) loadConfig(builtIn []validation.Rule) (*config.Config, error) {
	c := config.Default()
	if o.ConfigFile != "" {
		var err error
		if c, err = config.Read(o.ConfigFile, builtIn); err != nil {
			return nil, err
		}
		if err := c.CheckOutsideRepository(o.ConfigFile); err != nil {
			return nil, err
		}
	}
	c.Mode = cmp.Or(o.Mode, c.Mode)
	for _, s := range o.Sources {
		if slices.ContainsFunc(c.Sources, func(other config.Source) bool { return other.Name == s.Name }) {
			return nil, fmt.Errorf("two sources are named %q; rename one", s.Name)
		}
		c.Sources = append(c.Sources, s)
	}
	if c.API.AuthenticateLoopback && !o.canAuthenticate() {
		return nil, errors.New("api.authenticateLoopback needs a cluster or --token-file")
	}
	return c, nil
}

// canAuthenticate takes no State to mean a cluster, since Check is given neither.
func (o *Options) canAuthenticate() bool { return len(o.State) == 0 || o.TokenFile != "" }

// files lists a file that may not be given.
func files(path string) []string {
	if path == "" {
		return nil
	}
	return []string{path}
}
