package source

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
)

// A record's first line is its format and the digest of all that follows.
const (
	formatFamily = "preroll.dev/source/"
	// formatWhole holds the content as it was served.
	formatWhole = formatFamily + "v1"
	// formatReduced holds a copy with less in it. A reader of the first format
	// would take that for the original, so it must not open these.
	formatReduced = formatFamily + "v2"
)

var errCorrupted = errors.New("is truncated or corrupted: its checksum does not match")

// omission is what a copy lacks. Each includes the ones before it.
type omission string

const (
	omitsFiles     omission = "files"     // text that is no part of a manifest, such as the other files of an archive
	omitsValues    omission = "values"    // private values, which are masked
	omitsManifests omission = "manifests" // everything but the policies
)

// record is a source's last accepted content, as it is stored.
type record struct {
	header
	content *Content
}

// header is a record's second line. Namespace and Path are those it was
// accepted with: read with others, the same bytes would be other objects.
type header struct {
	Name       string    `json:"name"`
	AcceptedAt time.Time `json:"acceptedAt"`
	Namespace  string    `json:"namespace"`
	Path       string    `json:"path,omitempty"`
	// CopyOf is the revision of which the content is a reduced copy, if it is one.
	CopyOf string   `json:"copyOf,omitempty"`
	Omits  omission `json:"omits,omitempty"`
}

// id is the revision that the source served.
func (r *record) id() string { return cmp.Or(r.CopyOf, r.content.Revision) }

// reduced returns the record of a copy of r's content.
func (r *record) reduced(body []byte, omits omission) record {
	h := r.header
	h.CopyOf, h.Omits = r.id(), omits
	return record{header: h, content: newContent(body)}
}

func (r *record) encode() ([]byte, error) {
	line, err := json.Marshal(r.header)
	if err != nil {
		return nil, err
	}
	format := formatWhole
	if r.CopyOf != "" {
		format = formatReduced
	}
	rest := append(append(line, '\n'), r.content.Body...)
	return fmt.Appendf(nil, "%s sha256:%x\n%s", format, sha256.Sum256(rest), rest), nil
}

// decodeRecord reads the record of the source with this name.
func decodeRecord(name string, data []byte) (*record, error) {
	first, rest, _ := bytes.Cut(data, []byte("\n"))
	format, digest, complete := strings.Cut(string(first), " ")
	switch known := format == formatWhole || format == formatReduced; {
	case complete && !known && strings.HasPrefix(format, formatFamily):
		return nil, fmt.Errorf("has the format %.40q, and this version of preroll reads up to %q", format, formatReduced)
	case !known || digest != fmt.Sprintf("sha256:%x", sha256.Sum256(rest)):
		return nil, errCorrupted
	}
	line, body, _ := bytes.Cut(rest, []byte("\n"))
	r := &record{content: newContent(body)}
	if err := json.Unmarshal(line, &r.header); err != nil {
		return nil, fmt.Errorf("has an unreadable header: %w", err)
	}
	if r.Name != name {
		return nil, fmt.Errorf("belongs to the source %q", r.Name)
	}
	return r, nil
}
