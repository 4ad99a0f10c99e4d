package stores

import (
	"sync"
	"weak"

	"github.com/preroll-dev/preroll/internal/base/squeeze"
)

// pack is for an Informer, which holds its objects for long and reads few. Nobody else
// has the object yet.
func (p *Pool) pack(o *Object) {
	if o.Kind.Pack != nil {
		o.Kind.Pack(o, p)
	}
	p.shareNames(o)
}

// packed is an Object.Value that is decoded when it is read.
type packed[T any] struct {
	encoded squeeze.Text
	decode  func([]byte) *T

	mu sync.Mutex
	// decoded serves all readers until the next garbage collection that finds none.
	decoded weak.Pointer[T]
}

// PackValue replaces an object's value, a *T, with its encoding. From then on only ValueOf
// and Unpacked read it, which call decode.
func PackValue[T any](p *Pool, o *Object, encoded []byte, decode func([]byte) *T) {
	o.Value = &packed[T]{encoded: p.values.Text(encoded), decode: decode}
}

func (p *packed[T]) unpacked() any { return p.value() }

func (p *packed[T]) value() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	value := p.decoded.Value()
	if value == nil {
		value = p.decode(p.encoded.Bytes())
		p.decoded = weak.Make(value)
	}
	return value
}
