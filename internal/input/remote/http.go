package remote

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"
)

const (
	// connectTimeout is what Go gives a TLS handshake. A firewall that drops
	// packets then costs seconds rather than minutes.
	connectTimeout = 10 * time.Second
	// answerTimeout leaves a server time to build a large index on demand.
	answerTimeout = 30 * time.Second
	// maxRedirects is Go's own default.
	maxRedirects = 10
)

var (
	errTooLarge = errors.New("the answer is too large")
	// hostName has no character that a program could take for an option or a command.
	hostName = regexp.MustCompile(`^(\w[\w.-]*|\[[0-9a-fA-F:.]+\])(:\d+)?$`)
)

func newTransport(config *tls.Config) *http.Transport {
	dialer := &net.Dialer{Timeout: connectTimeout, Control: func(_, address string, _ syscall.RawConn) error { return checkAddress(address) }}
	return &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: dialer.DialContext, TLSClientConfig: config, ForceAttemptHTTP2: true,
		TLSHandshakeTimeout: connectTimeout, ResponseHeaderTimeout: answerTimeout,
	}
}

// checkAddress keeps a pull request away from a cloud's metadata service.
func checkAddress(address string) error {
	if target, err := netip.ParseAddrPort(address); err == nil && target.Addr().Unmap().IsLinkLocalUnicast() {
		return errors.New("a link-local address serves no charts")
	}
	return nil
}

// sameOrigin is stricter than Go's client, which hands a credential on to any
// port and any subdomain.
func sameOrigin(a, b *url.URL) bool {
	port := func(u *url.URL) string {
		return cmp.Or(u.Port(), map[string]string{"http": "80", "https": "443"}[u.Scheme])
	}
	return a.Scheme == b.Scheme && strings.EqualFold(a.Hostname(), b.Hostname()) && port(a) == port(b)
}

func checkRedirect(next *http.Request, before []*http.Request) error {
	if len(before) >= maxRedirects {
		return fmt.Errorf("it redirects more than %d times", maxRedirects)
	}
	next.Header.Del("Referer") // The query of the URL before may hold a token.
	if sameOrigin(next.URL, before[0].URL) {
		return nil
	}
	if next.Body != nil { // Only a request for a token has one.
		return errors.New("it redirects a login to another host")
	}
	next.Header.Del("Authorization")
	return nil
}

func download(ctx context.Context, client *http.Client, address *url.URL, source string, limit int64) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return nil, unreachable(source, err)
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, unreachable(source, err)
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		// Some hosts answer 404 to whoever may not look, so that is no proof of a wrong name.
		return nil, refused(source, response.StatusCode, "helm repo add")
	}
	if response.ContentLength > limit {
		return nil, errTooLarge
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, limit+1))
	switch {
	case err != nil:
		return nil, unreachable(source, err)
	case int64(len(data)) > limit:
		return nil, errTooLarge
	}
	return data, nil
}

func refused(source string, status int, login string) *Error {
	fix := "check the URL, and log in with `" + login + "` if the repository is private"
	if status >= http.StatusInternalServerError || status == http.StatusTooManyRequests {
		fix = "try again later"
	}
	return unavailable(source, fmt.Sprintf("the server answers %d %s", status, http.StatusText(status)), fix)
}

// anyURL finds URLs in a library's or a program's words. One may be signed.
var anyURL = regexp.MustCompile(`\w+://[^\s"']+`)

func unreachable(source string, err error) *Error {
	if inner, ok := errors.AsType[*url.Error](err); ok {
		err = inner.Err
	}
	cause, _, _ := strings.Cut(anyURL.ReplaceAllStringFunc(err.Error(), display), "\n")
	return unavailable(source, "it cannot be reached: "+cause, "check the URL, the network and your credentials for it")
}
