package server

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"
)

const (
	// Also bounds the TLS handshake. No real client comes near it.
	headerTimeout = 5 * time.Second
	// The longest that an API server waits for a webhook. The API's routes
	// move these deadlines according to their own limits.
	exchangeTimeout = 30 * time.Second
	// Longer than the 90 s after which Go clients, the API server among them,
	// drop an idle connection, so that it is never we who close one they reuse.
	idleTimeout = 100 * time.Second
	// A token is the only large header.
	maxHeaderBytes = 32 << 10
	// With the drain delay, within a pod's default grace period of 30 s.
	shutdownTimeout = 20 * time.Second
)

// listener is one HTTP server, bound before it serves so that a bad address
// fails the start.
type listener struct {
	name   string
	socket net.Listener
	server *http.Server
	logger *slog.Logger
}

func listen(name string, address *net.TCPAddr, handler http.Handler, certificate certificates, logger *slog.Logger) (*listener, error) {
	var socket net.Listener
	socket, err := net.ListenTCP("tcp", address)
	if err != nil {
		return nil, fmt.Errorf("listen for the %s: %w", name, err)
	}
	scheme := "http"
	if certificate != nil {
		// HTTP/1.1 only: the API server speaks it to webhooks, and with one
		// request a connection the deadlines above bound every client.
		scheme = "https"
		socket = tls.NewListener(socket, &tls.Config{
			GetCertificate: certificate.GetCertificate, MinVersion: tls.VersionTLS12, NextProtos: []string{"http/1.1"},
		})
	}
	logger = logger.With("listener", name)
	logger.Info("listening", "url", scheme+"://"+socket.Addr().String())
	return &listener{name: name, socket: socket, logger: logger, server: &http.Server{
		Handler:           handler,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       exchangeTimeout,
		WriteTimeout:      exchangeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          slog.NewLogLogger(logger.Handler(), slog.LevelWarn),
	}}, nil
}

// run serves until ctx ends, and then lets the requests in flight finish.
func (l *listener) run(ctx context.Context) error {
	failed := make(chan error, 1)
	go func() { failed <- l.server.Serve(l.socket) }()
	select {
	case err := <-failed:
		return fmt.Errorf("serve the %s: %w", l.name, err)
	case <-ctx.Done():
	}
	l.logger.Info("closing")
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	err := l.server.Shutdown(grace)
	if errors.Is(err, context.DeadlineExceeded) {
		err = l.server.Close()
	}
	<-failed //nolint:errcheck // After a shutdown it is always ErrServerClosed.
	return err
}
