package server

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/preroll-dev/preroll/internal/testing/testserve"
)

func TestTheWebhookIsNeverOpenOffLoopback(t *testing.T) {
	dir := t.TempDir()
	testserve.WriteCertificate(t, dir)
	for want, adjust := range map[string]func(*Options){
		"any caller could learn":                  func(o *Options) { o.WebhookListen = ":0" },
		"--webhook-configuration needs a cluster": func(o *Options) { o.TLS.WebhookConfiguration = "preroll" },
		"leave out --webhook-key-file":            func(o *Options) { o.TLS.WebhookConfiguration, o.WebhookKeyFile = "preroll", "keys" },
		"read the webhook's key file":             func(o *Options) { o.WebhookKeyFile = dir + "/none" },
	} {
		o := options(t)
		o.TLS.Dir = dir
		adjust(&o)
		// A server that starts after all returns nil at the deadline.
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		assert.ErrorContains(t, Run(ctx, o), want)
		cancel()
	}
}
