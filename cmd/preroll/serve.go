package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/app/report"
	"github.com/preroll-dev/preroll/internal/base/collector"
	"github.com/preroll-dev/preroll/internal/serve/server"
	"github.com/preroll-dev/preroll/stores"
)

type serveFlags struct {
	server.Options
	sources             []string
	versions            versionFlags
	checkConfig         bool
	logFormat, logLevel string
	kubeconfig          *kubeconfigFlags
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the admission webhook and the HTTP API",
		Long: `Follows a cluster, or the files in --state, and judges changes against it: as an
admission webhook, at POST /proposals, and for the content of sources.

The webhook needs a certificate, from --tls-dir or --tls-secret. Without one it is off.
Off loopback it answers only at a secret path, from --webhook-configuration or
--webhook-key-file.`,
		Example: `  preroll serve --state cluster/
  preroll serve --listen :8080 --webhook-listen :8443 --tls-dir /tls --webhook-configuration preroll
  preroll serve --check-config --config config.yaml --policy policies/`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := f.complete(command); err != nil {
				return usageError(command, err)
			}
			if f.checkConfig {
				return server.Check(command.Context(), f.Options)
			}
			klog.SetSlogLogger(f.Logger) // client-go logs through it.
			f.Progress = new(stores.Progress)
			ctx, started := collector.PaceServer(command.Context(), &f.Progress.Read, &f.Progress.Unread)
			f.OnPublish = started
			if f.Cluster == nil {
				started() // A file may be one large List, whose parsing cannot wait.
			}
			return server.Run(ctx, f.Options)
		},
	}
	flags := command.Flags()
	flags.SortFlags = false
	flags.StringArrayVar(&f.State, "state", nil, "follow this `FILE|DIR` in place of a cluster; repeatable")
	flags.StringVar(&f.ConfigFile, "config", "", "the configuration `FILE`, reloaded when it changes")
	flags.StringVar(&f.Mode, "mode", "", "what the webhook does with errors: `warn|enforce|strict` (default: the configuration's, or enforce)")
	f.versions.add(command)
	flags.StringArrayVar(&f.Policies, "policy", nil, "policies in this `FILE|DIR`, reloaded when they change; repeatable")
	flags.StringArrayVar(&f.sources, "source", nil, "poll `NAME=URL` for manifests and policies; repeatable")
	flags.DurationVar(&f.Refresh, "refresh", time.Minute, "the time between polls of a source")
	flags.StringVar(&f.DataDir, "data-dir", "", "keep the sources' accepted content in this `DIR`")
	flags.StringVar(&f.DataSecret, "data-secret", "", "share the sources' accepted content with other replicas in the Secret `NAMESPACE/NAME`")
	flags.StringVar(&f.Listen, "listen", "127.0.0.1:8080", "the `ADDRESS` of the API, health checks and metrics")
	flags.StringVar(&f.TokenFile, "token-file", "", "a `FILE` of tokens that may call the API, reloaded when it changes")
	flags.BoolVar(&f.APITLS, "api-tls", false, "serve the API with the webhook's certificate")
	flags.StringVar(&f.WebhookListen, "webhook-listen", "127.0.0.1:8443", "the `ADDRESS` of the webhook")
	flags.StringVar(&f.TLS.Dir, "tls-dir", "", "a `DIR` with tls.crt and tls.key, reloaded when they change")
	flags.StringVar(&f.TLS.Secret, "tls-secret", "", "make and renew a certificate in the Secret `NAMESPACE/NAME`")
	flags.StringVar(&f.TLS.Service, "tls-service", "", "with --tls-secret: the `NAME` of the Service that the certificate is for")
	flags.StringVar(&f.TLS.WebhookConfiguration, "webhook-configuration", "", "the `NAME` of the ValidatingWebhookConfiguration that gets the webhook's secret path and, with --tls-secret, the CA")
	flags.StringVar(&f.WebhookKeyFile, "webhook-key-file", "", "answer the webhook only at /validate/KEY, for the keys in this `FILE`, reloaded when it changes")
	flags.BoolVar(&f.checkConfig, "check-config", false, "load the configuration, the policies and the token file, and exit")
	flags.DurationVar(&f.DrainDelay, "drain-delay", 0, "how long to keep serving after SIGTERM, while no longer ready")
	flags.StringVar(&f.logFormat, "log-format", "text", "`text|json`")
	flags.StringVar(&f.logLevel, "log-level", "info", "`debug|info|warn|error`")
	f.kubeconfig = addKubeconfigFlags(command)
	return command
}

// complete checks the flags, and fills in the options that follow from them.
func (f *serveFlags) complete(command *cobra.Command) (err error) {
	given := command.Flags().Changed
	switch {
	case len(f.State) > 0 && (given("kubeconfig") || given("context")):
		return errors.New("the state is either --state or a cluster; give one of them")
	case (given("webhook-listen") || given("webhook-key-file")) && !f.TLS.Enabled():
		return errors.New("the webhook needs a certificate: add --tls-dir or --tls-secret")
	case f.Refresh <= 0:
		return errors.New("--refresh must be positive, like 1m")
	}
	if f.Mode != "" {
		if err := config.CheckMode(f.Mode); err != nil {
			return fmt.Errorf("--mode: %w", err)
		}
	}
	for _, flag := range f.sources {
		source, err := config.ParseSource(flag)
		if err != nil {
			return fmt.Errorf("--source: %w", err)
		}
		f.Sources = append(f.Sources, source)
	}
	if f.Installed, err = f.versions.parse(); err != nil {
		return err
	}
	f.Version = currentVersion()
	if f.Logger, err = newLogger(command.ErrOrStderr(), f.logFormat, f.logLevel); err != nil || len(f.State) > 0 || f.checkConfig {
		return err
	}
	if f.Cluster, _, err = f.kubeconfig.load(); err == nil && f.Cluster == nil {
		return errors.New("there is no cluster to follow: give --kubeconfig FILE, or --state DIR")
	}
	return err
}

func newLogger(w io.Writer, format, levelName string) (*slog.Logger, error) {
	w = report.LogWriter(w)
	// Nothing below debug is on offer: there client-go logs bodies, and so tokens.
	level, known := map[string]slog.Level{"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError}[levelName]
	if !known {
		return nil, fmt.Errorf("unknown --log-level %q; write debug, info, warn or error", levelName)
	}
	switch options := (&slog.HandlerOptions{Level: level}); format {
	case "text":
		return slog.New(slog.NewTextHandler(w, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(w, options)), nil
	}
	return nil, fmt.Errorf("unknown --log-format %q; write text or json", format)
}
