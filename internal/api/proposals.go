package api

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"github.com/preroll-dev/preroll/internal/manifest"
	"github.com/preroll-dev/preroll/internal/proposal"
	"github.com/preroll-dev/preroll/internal/report"
	"github.com/preroll-dev/preroll/pkg/events"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// largeBody is about 140 Rollouts with their dependencies. Decoded, a body
// takes many times its size and every core, so larger ones take turns.
const largeBody = 256 << 10

func (h *handler) propose(c *call) error {
	format, acceptable := report.ForAccept(c.Header.Get("Accept"))
	if !acceptable {
		return refuse(http.StatusNotAcceptable, "no report has a type that Accept names; ask for application/json")
	}
	if err := h.Ready(); err != nil {
		return refuse(http.StatusServiceUnavailable, "not ready: %v", err)
	}
	defer h.inFlight.Add(-1)
	if h.inFlight.Add(1) > int64(c.limits.MaxConcurrent) {
		return refuse(http.StatusTooManyRequests, "%d proposals are in flight already (api.maxConcurrent); try again", c.limits.MaxConcurrent)
	}
	body, err := c.readBody()
	if err != nil {
		return err
	}
	verdict, err := h.decide(c, body)
	if err != nil {
		return err
	}
	if err := c.authorize(namespacesInVerdict(verdict)...); err != nil {
		return err
	}

	var answer bytes.Buffer
	if err := report.Write(&answer, format, verdict, report.Options{Rules: h.Pipeline.Rules(), Version: h.Version}); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", format.ContentType())
	if !verdict.Allowed {
		c.w.WriteHeader(http.StatusUnprocessableEntity)
	}
	_, _ = c.w.Write(answer.Bytes()) // It fails only when the client has gone.
	return nil
}

func (c *call) readBody() ([]byte, error) {
	limit := c.limits.MaxBodySize
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the body is larger than %s; split the change, or raise api.maxBodySize", limit)
	if c.ContentLength > int64(limit) {
		return nil, tooLarge
	}
	_ = http.NewResponseController(c.w).SetReadDeadline(time.Now().Add(c.limits.ClientTimeout))
	body, err := io.ReadAll(io.LimitReader(c.Body, int64(limit)+1))
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body did not arrive within %s (api.clientTimeout)", c.limits.ClientTimeout)
	case err != nil:
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	case len(body) > int(limit):
		return nil, tooLarge
	}
	return body, nil
}

func (h *handler) decide(c *call, body []byte) (*validation.Verdict, error) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(c.Context(), c.limits.Timeout)
	defer cancel()
	if len(body) > largeBody {
		select {
		case h.large <- struct{}{}:
			defer func() { <-h.large }()
		case <-ctx.Done():
			return nil, refuse(http.StatusTooManyRequests, "other large proposals took up all of %s (api.timeout); try again", c.limits.Timeout)
		}
	}
	change, err := h.read(ctx, body, c.URL.Query().Get("namespace"))
	if err != nil && ctx.Err() == nil {
		return nil, refuse(http.StatusBadRequest, "%v", err)
	}
	var verdict *validation.Verdict
	if err == nil {
		if err := c.authorize(namespacesRead(change)...); err != nil {
			return nil, err
		}
		verdict, err = h.judge(ctx, c, change)
	}
	h.Bus.Publish(events.VerdictEvent{
		RequestID: c.id, Path: events.PathProposal,
		Allowed: verdict != nil && verdict.Allowed, Verdict: verdict, Err: err, Duration: time.Since(started),
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return nil, refuse(http.StatusServiceUnavailable, "undecided after %s (api.timeout)", c.limits.Timeout)
	} else if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "undecided: %v", err)
	}
	return verdict, nil
}

func (h *handler) judge(ctx context.Context, c *call, change *proposal.Proposal) (_ *validation.Verdict, err error) {
	defer c.recoverInto(&err)
	return change.Judge(ctx, h.Service)
}

func (h *handler) read(ctx context.Context, body []byte, namespace string) (*proposal.Proposal, error) {
	p, err := decodeProposal(body, namespace)
	if err != nil {
		return nil, err
	}
	written, writtenErr := parse(p.Files)
	deleted, deletedErr := parse(p.Deletions)
	if err := errors.Join(writtenErr, deletedErr); err != nil {
		return nil, err
	}
	return proposal.New(ctx, h.Pipeline.Catalog(), written, deleted, p.Namespace)
}

func parse(files []File) ([]manifest.Document, error) {
	streams := make([]manifest.File, len(files))
	for i, f := range files {
		streams[i] = manifest.File{Name: f.Name, Data: []byte(f.Content)}
	}
	return manifest.ParseAll(streams, manifest.Parse)
}
