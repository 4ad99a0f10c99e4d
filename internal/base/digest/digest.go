// Package digest fingerprints content, so that it can be compared without
// being kept or shown.
package digest

import (
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"slices"
)

// size keeps 128 bits of SHA-256: short to read, and too long to collide.
const size = 16

// Bytes returns the digest of data.
func Bytes(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:size])
}

// JSON returns the digest of a decoded value, whose spelling no longer matters.
func JSON[T any](value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		return Bytes([]byte(err.Error()))
	}
	return Bytes(data)
}

// Digest fingerprints a sequence of strings. The zero value is ready to use.
type Digest struct{ data []byte }

// New returns an empty digest.
func New() *Digest { return &Digest{} }

// Add appends parts, keeping their boundaries.
func (d *Digest) Add(parts ...string) *Digest {
	if d.data == nil {
		d.data = make([]byte, 0, 256) // most digests then never grow
	}
	for _, part := range parts {
		d.data = append(binary.AppendUvarint(d.data, uint64(len(part))), part...)
	}
	return d
}

// Map appends the entries of m in key order.
func (d *Digest) Map(m map[string]string) *Digest {
	d.data = binary.AppendUvarint(d.data, uint64(len(m)))
	keys := make([]string, 0, 8) // on the stack, for the usual few labels
	for key := range m {
		keys = append(keys, key)
	}
	slices.Sort(keys)
	for _, key := range keys {
		d.Add(key, m[key])
	}
	return d
}

// String returns the digest of what was added.
func (d *Digest) String() string { return Bytes(d.data) }
