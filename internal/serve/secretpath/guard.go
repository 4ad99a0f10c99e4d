// Package secretpath tells the API server's calls to the webhook from anybody
// else's. A managed cluster's API server has no client certificate and no known
// address. The one secret that it can be made to send is the path in its
// registration, so the webhook answers only at /validate/KEY.
package secretpath

import (
	"context"
	"crypto/sha256"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"golang.org/x/time/rate"
)

const prefix = "/validate/"

// digest stands for a key wherever keys are compared, so that the time a
// comparison takes says nothing about the key.
type digest [sha256.Size]byte

func digestOf(key string) digest { return sha256.Sum256([]byte(key)) }

// Keys knows which keys are in force.
type Keys interface {
	Accepts(ctx context.Context, key string) bool
	// Ready says why the API server may not have a key yet, or returns nil.
	Ready() error
	Run(context.Context) error
}

// Guard passes on the requests whose path holds a key in force. All others get
// one and the same answer, and their bodies are not read.
func Guard(keys Keys, next http.Handler, logger *slog.Logger) http.Handler {
	// Anybody can cause this line, so nobody may fill the log with it.
	warning := &rate.Sometimes{Interval: time.Minute}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if key, ok := strings.CutPrefix(r.URL.Path, prefix); ok && keys.Accepts(r.Context(), key) {
			next.ServeHTTP(w, r)
			return
		}
		warning.Do(func() { logger.Warn("refused a call to the webhook that lacks the secret path", "from", r.RemoteAddr) })
		w.Header().Set("Connection", "close")
		http.Error(w, "preroll answers only the API server, at the secret path in its registration", http.StatusForbidden)
	})
}
