package api

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/preroll-dev/preroll/internal/policy"
	"github.com/preroll-dev/preroll/internal/serve/auth"
	"github.com/preroll-dev/preroll/internal/serve/source"
	"github.com/preroll-dev/preroll/internal/serve/tenancy"
	"github.com/preroll-dev/preroll/pkg/validation"
)

// sources lists those whose content the caller may see.
func (h *handler) sources(c *call) error {
	all := h.Sources()
	if name := c.URL.Query().Get("name"); name != "" {
		status, err := h.source(name)
		if err != nil {
			return err
		}
		if err := c.authorizeSource(status.Namespaces); err != nil {
			return err
		}
		all = []*source.Status{status}
	}
	ctx, cancel := context.WithTimeout(c.Context(), reviewTimeout)
	defer cancel()
	sight, statuses := c.sight(ctx), []*source.Status{}
	// The sources are settled first: a caller that was refused often is asked about no more.
	for _, status := range all {
		if !slices.ContainsFunc(status.Namespaces, func(namespace string) bool { return !sight.Sees(namespace) }) {
			statuses = append(statuses, status)
		}
	}
	for i, status := range statuses {
		statuses[i] = filterStatus(*status, sight)
	}
	if err := c.checked(sight.Err()); err != nil {
		return err
	}
	streamJSON(c.w, struct {
		APIVersion string           `json:"apiVersion"`
		Sources    []*source.Status `json:"sources"`
	}{validation.APIVersion, statuses})
	return nil
}

func filterStatus(status source.Status, sight *auth.Sight) *source.Status {
	if sight.Sees(auth.AllNamespaces) {
		return &status
	}
	status.NextEdit = slices.DeleteFunc(slices.Clone(status.NextEdit), func(o policy.Offender) bool { return !sight.Sees(o.Object.Namespace) })
	if tenancy.NamesHidden(status.Error, sight.Sees) {
		status.Error = "the cause names a namespace that you may not read"
	}
	if status.LastVerdict != nil && status.LastVerdict.Verdict != nil {
		judged := *status.LastVerdict
		judged.Verdict = tenancy.Filter(judged.Verdict, sight.Sees)
		status.LastVerdict = &judged
	}
	return &status
}

// authorizeSource does not say which namespaces a source holds.
func (c *call) authorizeSource(namespaces []string) error {
	_, refused, err := c.firstUnseen(namespaces)
	if refused {
		return c.forbidden("a namespace in this source")
	}
	return err
}

func (h *handler) content(c *call) error {
	status, err := h.source(c.PathValue("name"))
	if err != nil {
		return err
	}
	revealed := status.Namespaces
	if status.Accepted != nil && status.Accepted.Content.IsArchive() {
		// It is served whole, with files that preroll has never read.
		revealed = []string{auth.AllNamespaces}
	}
	if err := c.authorizeSource(revealed); err != nil {
		return err
	}
	if status.Accepted == nil {
		return refuse(http.StatusNotFound, "the source %s has no accepted content; GET /sources says why", status.Name)
	}
	mayReadPrivate, err := c.mayReadSecrets()
	if err != nil {
		return err
	}
	content, err := status.Accepted.ContentFor(mayReadPrivate, c.URL.Query().Get("masked") == "true")
	if errors.Is(err, source.ErrPrivate) {
		return refuse(http.StatusForbidden, "the content of the source %s %v, which go only to a caller who may get the Secrets of every namespace; "+
			"add ?masked=true for a copy without them", status.Name, err)
	} else if err != nil {
		return refuse(http.StatusServiceUnavailable, "the content of the source %s %v", status.Name, err)
	}
	c.w.Header().Set("Content-Type", content.MediaType())
	c.w.Header().Set("ETag", strconv.Quote(content.Revision))
	http.ServeContent(c.w, c.Request, "", time.Time{}, bytes.NewReader(content.Body))
	return nil
}

func (h *handler) source(name string) (*source.Status, error) {
	for _, status := range h.Sources() {
		if status.Name == name {
			return status, nil
		}
	}
	return nil, refuse(http.StatusNotFound, "no source is named %.80q", name)
}
