package source

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/base/redact"
	"github.com/preroll-dev/preroll/internal/base/textfile"
)

const (
	// A release asset takes two: to the tag, then to object storage.
	maxRedirects = 5
	// Several times the headers of a forge, whose security policy alone is 4 KiB.
	maxHeaderBytes = 64 << 10
	// GitHub counts requests by the hour. A longer wait is more likely a mistake.
	maxRetryAfter = time.Hour
)

// fetcher downloads one source, and remembers enough to ask only for changes.
type fetcher struct {
	spec               config.Source
	etag, lastModified string
}

// fetched is the outcome of one poll.
type fetched struct {
	// content is nil when the server says that nothing has changed.
	content *Content
	// unframed is true if only the end of the connection ended the body, so that
	// a server that died halfway looks like one that was done.
	unframed bool
	// retryAfter is how long a server that refused wants to be left alone.
	retryAfter time.Duration
	err        error
}

func (f *fetcher) fetch(ctx context.Context) fetched {
	ctx, cancel := context.WithTimeout(ctx, f.spec.Timeout)
	defer cancel()
	result := f.get(ctx)
	if errors.Is(result.err, context.DeadlineExceeded) {
		result.err = fmt.Errorf("no complete answer within the timeout of %s", f.spec.Timeout)
	} else if result.err != nil {
		result.err = withoutQuotes(result.err)
	}
	return result
}

// withoutQuotes drops what net/http quotes: the address, whose query may be a
// signature, and lines of a malformed answer, which may echo the request.
func withoutQuotes(err error) error {
	if withAddress, ok := errors.AsType[*url.Error](err); ok {
		err = withAddress.Err
	}
	switch text := err.Error(); {
	case strings.HasPrefix(text, "failed to parse Location header"):
		return errors.New("redirected to a malformed address")
	case strings.Contains(text, "malformed"), strings.Contains(text, "transport connection broken") && strings.Contains(text, `"`):
		return errors.New("the answer is not valid HTTP")
	}
	return err
}

func (f *fetcher) get(ctx context.Context) fetched {
	client, err := f.client()
	if err != nil {
		return fetched{err: err}
	}
	request, err := f.request(ctx)
	if err != nil {
		return fetched{err: err}
	}
	response, err := client.Do(request)
	if err != nil {
		return fetched{err: err}
	}
	defer response.Body.Close()

	switch code := response.StatusCode; {
	case code == http.StatusNotModified && f.etag+f.lastModified != "":
		return fetched{}
	case code != http.StatusOK:
		// GitHub sends Retry-After with 403 too, so the code is not looked at.
		return fetched{err: fmt.Errorf("the server answered %d %s", code, http.StatusText(code)), retryAfter: retryAfter(response.Header, time.Now())}
	}
	body, err := readBody(response, f.spec.MaxSize)
	if err != nil {
		return fetched{err: err}
	}
	// A gzip stream has an end and a checksum of its own.
	unframed := response.ContentLength < 0 && len(response.TransferEncoding) == 0 && response.ProtoMajor < 2 && !isGzip(body)
	if body, err = decodeBody(body, response.Header, f.spec.MaxSize); err != nil {
		return fetched{err: err}
	}
	f.etag, f.lastModified = "", ""
	if !unframed { // Otherwise a 304 would vouch for a body that was cut.
		f.etag, f.lastModified = response.Header.Get("ETag"), settledLastModified(response.Header)
	}
	return fetched{content: newContent(body), unframed: unframed}
}

// client is made for each poll, so that a rotated CA file takes effect and no
// connection idles in between.
func (f *fetcher) client() (*http.Client, error) {
	transport := &http.Transport{
		Proxy:                  http.ProxyFromEnvironment,
		DisableKeepAlives:      true,
		MaxResponseHeaderBytes: maxHeaderBytes,
		TLSHandshakeTimeout:    f.spec.Timeout,
	}
	if f.spec.CAFile != "" {
		pem, err := textfile.Read(f.spec.CAFile)
		if err != nil {
			return nil, fmt.Errorf("read caFile: %w", err)
		}
		roots := x509.NewCertPool()
		if !roots.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("caFile %s holds no PEM certificate", f.spec.CAFile)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12}
	}
	return &http.Client{Transport: transport, CheckRedirect: checkRedirect}, nil
}

func (f *fetcher) request(ctx context.Context) (*http.Request, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, f.spec.URL, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("User-Agent", "preroll")
	// Asking for it ourselves keeps net/http from inflating it: see decodeBody.
	request.Header.Set("Accept-Encoding", "gzip")
	if f.etag != "" {
		request.Header.Set("If-None-Match", f.etag)
	} else if f.lastModified != "" {
		request.Header.Set("If-Modified-Since", f.lastModified)
	}
	if f.spec.TokenFile != "" {
		data, err := textfile.Read(f.spec.TokenFile)
		if err != nil {
			return nil, fmt.Errorf("read tokenFile: %w", err)
		}
		token := strings.Fields(string(data))
		if len(token) != 1 {
			return nil, fmt.Errorf("tokenFile %s must hold one token and nothing else", f.spec.TokenFile)
		}
		request.Header.Set("Authorization", "Bearer "+token[0])
	}
	return request, nil
}

// checkRedirect is stricter than net/http, which passes credentials on to
// subdomains and other ports, and the whole address in Referer.
func checkRedirect(next *http.Request, via []*http.Request) error {
	if len(via) > maxRedirects {
		return fmt.Errorf("more than %d redirects", maxRedirects)
	}
	next.Header.Del("Referer")
	for _, earlier := range via {
		if earlier.URL.Scheme == "https" && next.URL.Scheme != "https" {
			return errors.New("redirected from https to plain http")
		}
		if earlier.URL.Host != next.URL.Host {
			next.Header.Del("Authorization")
		}
	}
	return nil
}

// retryAfter reads Retry-After, which is seconds or a date. It is 0 without one.
func retryAfter(header http.Header, now time.Time) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 64); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	until, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	if serverNow, err := http.ParseTime(header.Get("Date")); err == nil {
		now = serverNow // The two clocks need not agree.
	}
	return min(max(until.Sub(now), 0), maxRetryAfter)
}

// settledLastModified returns Last-Modified only once its second is over.
// Before that, another write in the same second would be answered 304 for ever.
func settledLastModified(header http.Header) string {
	modified, err := http.ParseTime(header.Get("Last-Modified"))
	if err != nil {
		return ""
	}
	if now, err := http.ParseTime(header.Get("Date")); err != nil || now.Sub(modified) < 2*time.Second {
		return ""
	}
	return header.Get("Last-Modified")
}

// randomText is longer than a word, as the id of a secret gist or a share link is.
var randomText = regexp.MustCompile(`[[:alnum:]]{20,}`)

// displayURL leaves out the query, which may be a signature, and masks what may
// be a token in the path.
func displayURL(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return ""
	}
	return u.Scheme + "://" + u.Host + randomText.ReplaceAllLiteralString(u.EscapedPath(), redact.Mask)
}
