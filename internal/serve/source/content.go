package source

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"

	"github.com/preroll-dev/preroll/internal/app/config"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

// Content is a body: what a source serves, or a copy with less in it.
type Content struct {
	// Revision is the digest of Body.
	Revision string
	Body     []byte
}

func newContent(body []byte) *Content {
	return &Content{Revision: fmt.Sprintf("sha256:%x", sha256.Sum256(body)), Body: body}
}

// MediaType is worked out from the body, since file servers label YAML at random.
func (c *Content) MediaType() string {
	switch {
	case c.IsArchive():
		return "application/gzip"
	case bytes.HasPrefix(bytes.TrimSpace(c.Body), []byte(`{"`)):
		return "application/json"
	}
	return "application/yaml"
}

// IsArchive reports whether the content is a tar.gz.
func (c *Content) IsArchive() bool { return isGzip(c.Body) }

func isGzip(data []byte) bool { return bytes.HasPrefix(data, []byte{0x1f, 0x8b}) }

// parsed is content, read as far as its documents.
type parsed struct {
	manifest.Set
	unpacked
}

func (c *Content) parse(ctx context.Context, spec config.Source) (p parsed, err error) {
	if !c.IsArchive() {
		p.files = []manifest.File{{Name: spec.Name, Data: c.Body}}
		p.Set, err = manifest.ParseFiles(ctx, p.files)
	} else if p.unpacked, err = unpack(ctx, c.Body, spec); err == nil {
		p.Set, err = manifest.ParseFolder(ctx, p.files)
	}
	return p, err
}
