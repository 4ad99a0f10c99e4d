package kubeapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// groupsMaxAge lets all the kinds that look for their CRD at about the same
// time share one request.
const groupsMaxAge = time.Second

type discovery struct {
	mu      sync.Mutex
	served  map[string]bool // by group/version
	fetched time.Time
}

// ServedVersion returns the first of versions in which the server serves a
// resource, or "" if it serves none. Any authenticated user may ask this,
// whereas listing a resource that does not exist is forbidden to most.
func (c *Client) ServedVersion(ctx context.Context, resource schema.GroupResource, versions []string) (string, error) {
	served, err := c.groupVersions(ctx)
	if err != nil {
		return "", err
	}
	for _, version := range versions {
		gv := schema.GroupVersion{Group: resource.Group, Version: version}
		if gv.Group == "" {
			return version, nil
		}
		if !served[gv.String()] {
			continue
		}
		var list metav1.APIResourceList
		if err := c.getJSON(ctx, versionPath(gv), c.patience, &list); err != nil && !apierrors.IsNotFound(err) {
			return "", err
		}
		if slices.ContainsFunc(list.APIResources, func(r metav1.APIResource) bool { return r.Name == resource.Resource }) {
			return version, nil
		}
	}
	return "", nil
}

// Ping reports whether the server answers and accepts our credentials.
func (c *Client) Ping(ctx context.Context) error {
	_, err := c.groupVersions(ctx)
	return err
}

// Answers reports whether the server answers a request just now, and accepts our
// credentials. Ping may go by an answer of a moment ago.
func (c *Client) Answers(ctx context.Context) bool {
	_, err := c.read(ctx, c.rest.Get().AbsPath("/api"), c.patience)
	return err == nil
}

// Unready returns an error if the server says that it is not ready. A proxy
// that hides /readyz says no such thing.
func (c *Client) Unready(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, c.patience)
	defer cancel()
	var status int
	c.rest.Get().AbsPath("/readyz").Do(ctx).StatusCode(&status)
	if status >= http.StatusInternalServerError {
		return errors.New("the API server is not ready")
	}
	return nil
}

func (c *Client) groupVersions(ctx context.Context) (map[string]bool, error) {
	d := &c.discovery
	d.mu.Lock()
	defer d.mu.Unlock()
	if time.Since(d.fetched) < groupsMaxAge {
		return d.served, nil
	}
	var list metav1.APIGroupList
	// The first request may wait for a credential plugin, so it gets all the time.
	if err := c.getJSON(ctx, "/apis", c.timeout, &list); err != nil {
		return nil, err
	}
	if len(list.Groups) == 0 {
		// Taken at its word, such a server would be an empty cluster.
		return nil, errors.New("it lists no API groups, so it is not a Kubernetes API server")
	}
	d.served, d.fetched = map[string]bool{}, time.Now()
	for _, group := range list.Groups {
		for _, version := range group.Versions {
			d.served[version.GroupVersion] = true
		}
	}
	return d.served, nil
}

func (c *Client) getJSON(ctx context.Context, path string, patience time.Duration, into any) error {
	data, err := c.read(ctx, c.rest.Get().AbsPath(path), patience)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("the answer to %s is not that of a Kubernetes API server: %w", path, err)
	}
	return nil
}
