// Package server wires `preroll serve`: the live validator, the sources, the
// two listeners, and the files that reload while it runs.
package server

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/live"
	"github.com/preroll-dev/preroll/internal/engine"
	"github.com/preroll-dev/preroll/internal/input/kubeapi"
	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/internal/serve/auditor"
	"github.com/preroll-dev/preroll/internal/serve/auth"
	"github.com/preroll-dev/preroll/internal/serve/denials"
	"github.com/preroll-dev/preroll/internal/serve/metrics"
	"github.com/preroll-dev/preroll/internal/serve/secretpath"
	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/stores"
)

// verdictBuffer holds about a second of admissions at full speed for the log.
const verdictBuffer = 4096

type server struct {
	Options
	config   *reloadable[*config.Config]
	policies *reloadable[[]*stores.Object]
	tokens   *reloadable[auth.Tokens]

	live         *live.Validator
	sources      *source.Manager
	certificates certificates    // nil without TLS
	webhookKeys  secretpath.Keys // nil if the webhook answers anybody, on loopback
	auditor      *auditor.Auditor
	denials      *denials.Recorder // nil without a cluster
	metrics      *metrics.Metrics
	verdicts     *events.Subscription[events.VerdictEvent]
	unknownRules unknownRules
	draining     atomic.Bool
}

func newServer(ctx context.Context, o Options) (s *server, err error) {
	s = &server{Options: o}
	if err := s.loadFiles(ctx); err != nil {
		return nil, err
	}
	if s.certificates, err = newCertificates(&o); err != nil {
		return nil, err
	}
	if s.webhookKeys, err = newWebhookKeys(&o); err != nil {
		return nil, err
	}
	s.live, err = live.New(ctx, live.Config{
		State: o.State, Cluster: o.Cluster, Namespaces: s.config.get().Namespaces, Progress: o.Progress, Logger: o.Logger,
		Versions: s.config.get().Versions("", o.Installed),
		Engine:   config.Weights(s.config.get),
		OnPublish: func() {
			if o.OnPublish != nil {
				o.OnPublish()
			}
			s.sources.ClusterChanged()
			s.auditor.Changed()
		},
	})
	if err != nil {
		return nil, err
	}
	policy.Replace(s.live.Store, policy.FileOwner, s.policies.get())
	secret, err := o.dataSecret()
	if err != nil {
		return nil, err
	}
	s.sources, err = source.NewManager(ctx, source.Config{
		Pipeline: s.live.Pipeline, Store: s.live.Store, Bus: s.live.Bus, DataDir: o.DataDir, Secret: secret,
		OnAccept: s.warnOfUnknownRules, Refresh: o.Refresh, Logger: o.Logger,
	}, s.config.get().Sources)
	if err != nil {
		return nil, err
	}
	if o.Cluster != nil {
		client, err := kubeapi.New(o.Cluster)
		if err != nil {
			return nil, err
		}
		s.denials = denials.New(client.Warn, o.Logger)
	}
	s.auditor = auditor.New(auditor.Config{
		Audit: s.live.Proposals.Audit, Ready: s.ready, Disabled: func() bool { return s.config.get().DisableAudit }, Logger: o.Logger,
	})
	s.metrics = metrics.New(o.Version, s.state, s.auditor.Status)
	s.verdicts = events.Subscribe[events.VerdictEvent](s.live.Bus, "log", verdictBuffer)
	s.verdicts.OnDrop(s.count) // A slow log loses lines, but no counts and no Events.
	return s, nil
}

// dataSecret returns nil if none is asked for.
func (o *Options) dataSecret() (*source.Secret, error) {
	switch {
	case o.DataSecret == "":
		return nil, nil
	case o.Cluster == nil:
		return nil, errors.New("--data-secret needs a cluster; with --state, use --data-dir")
	}
	secret, err := source.NewSecret(o.Cluster, o.DataSecret)
	if err != nil {
		return nil, fmt.Errorf("--data-secret: %w", err)
	}
	return secret, nil
}

func (s *server) loadFiles(ctx context.Context) error {
	builtIn, err := engine.New(nil)
	if err != nil {
		return err
	}
	var configErr, policyErr, tokenErr error
	s.config, configErr = newReloadable(ctx, "config", files(s.ConfigFile), retainsSettings, func(context.Context) (*config.Config, error) {
		return s.loadConfig(builtIn.Rules())
	})
	s.policies, policyErr = newReloadable(ctx, "policy", s.Policies, policy.Retains, func(ctx context.Context) ([]*stores.Object, error) {
		return policy.Load(ctx, builtIn.Catalog(), s.Policies)
	})
	s.tokens, tokenErr = newReloadable(ctx, "tokens", files(s.TokenFile), nil, func(context.Context) (auth.Tokens, error) {
		if s.TokenFile == "" {
			return nil, nil
		}
		return auth.LoadTokens(s.TokenFile)
	})
	return errors.Join(configErr, policyErr, tokenErr)
}

// ready says what requests still wait for, or returns nil.
func (s *server) ready() error {
	if s.certificates != nil && !s.certificates.Ready() {
		return errors.New("there is no serving certificate yet")
	}
	if s.webhookKeys != nil {
		if err := s.webhookKeys.Ready(); err != nil {
			return err
		}
	}
	if err := s.live.Ready(); err != nil {
		return err
	}
	return s.sources.Ready()
}

func (s *server) state() metrics.State {
	state := metrics.State{
		Ready: s.ready() == nil && !s.draining.Load(), Stale: s.live.Store.Snapshot().Stale() != "",
		Baseline: s.live.Baseline.Stats(), Sources: s.sources.Statuses(), Dropped: s.live.Bus.Dropped(),
		CertificateExpiry: certificateExpiry(s.certificates),
	}
	if s.live.Informer != nil {
		state.Kinds = s.live.Informer.Status()
	}
	return state
}
