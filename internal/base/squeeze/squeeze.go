// Package squeeze compresses small texts that resemble each other, such as the specs of
// one cluster. Each is too short to compress well alone, so it refers to an earlier one.
package squeeze

import (
	"bytes"
	"sync"

	"github.com/klauspost/compress/s2"
)

const (
	// textsPerSample lets the sample follow a cluster from team to team, at a thousandth
	// of the texts' size.
	textsPerSample = 1000
	// maxSample bounds what one old text can keep alive.
	maxSample = 16 << 10
)

// Text is a compressed text. The zero value is the empty one.
type Text struct {
	sample *s2.Dict // nil if data is the text itself
	data   []byte
}

// Plain returns a Text that shares text, and is not compressed.
func Plain(text []byte) Text { return Text{data: text} }

// Bytes returns the text, which the caller must not change.
func (t Text) Bytes() []byte {
	if t.sample == nil {
		return t.data
	}
	text, _ := t.sample.Decode(nil, t.data) // A Press wrote it.
	return text
}

// Len returns the length of the text, without decompressing it.
func (t Text) Len() int {
	if t.sample == nil {
		return len(t.data)
	}
	length, _ := s2.DecodedLen(t.data) // A Press wrote it.
	return length
}

// Press compresses texts of one sort. The zero value is ready, and safe for concurrent use.
type Press struct {
	mu sync.Mutex
	// Both hold the same sample. Texts keep only the one without the encoder's table.
	encoder, decoder *s2.Dict
	uses             int
	scratch          []byte
}

// Text compresses text, and does not keep it.
func (p *Press) Text(text []byte) Text {
	if len(text) < s2.MinDictSize {
		return Plain(bytes.Clone(text))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.uses%textsPerSample == 0 {
		sample := text[:min(len(text), maxSample)]
		p.encoder, p.decoder = s2.MakeDict(bytes.Clone(sample), nil), s2.MakeDict(bytes.Clone(sample), nil)
	}
	p.uses++
	p.scratch = p.encoder.Encode(p.scratch[:cap(p.scratch)], text)
	return Text{p.decoder, bytes.Clone(p.scratch)}
}
