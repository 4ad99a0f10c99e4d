package stores

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/preroll-dev/preroll/internal/base/squeeze"
)

// Pool lets objects that are decoded one after another share their equal parts. The zero
// value is ready and safe for concurrent use, and a nil Pool shares nothing.
type Pool struct {
	specs, values squeeze.Press

	mu     sync.Mutex
	texts  recent[string]
	maps   recent[any]
	owners recent[*metav1.OwnerReference]
	keys   recent[[]Key]
}

// mostRecent is enough since equal parts arrive together: a list is in the order of
// namespaces and names, and a folder in that of applications.
const mostRecent = 1024

// recent holds values by their hash. It forgets them, so it keeps nothing alive for long.
type recent[T any] map[uint64]T

// share returns an earlier value that equals value, or else remembers this one.
func (r *recent[T]) share(hash uint64, value T, equal func(earlier T) bool) T {
	if earlier, found := (*r)[hash]; found && equal(earlier) {
		return earlier
	}
	if *r == nil {
		*r = recent[T]{}
	} else if len(*r) >= mostRecent {
		clear(*r)
	}
	(*r)[hash] = value
	return value
}

// ShareMap replaces a map by an equal one, which other objects may have too. The smallest
// map takes over 300 bytes.
func ShareMap[M ~map[K]V, K, V comparable](p *Pool, m *M) {
	if p == nil || len(*m) == 0 {
		return
	}
	type pair struct {
		key   K
		value V
	}
	var hash uint64
	for key, value := range *m {
		hash += maphash.Comparable(seed, pair{key, value})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	*m, _ = p.maps.share(hash, *m, func(earlier any) bool {
		other, sameType := earlier.(M)
		return sameType && maps.Equal(other, *m)
	}).(M)
}

// shrink is for an object that nobody else has yet.
func (p *Pool) shrink(o *Object) {
	if o.Kind.Shrink != nil {
		o.Kind.Shrink(o, p)
	}
	if p == nil {
		return
	}
	ShareMap(p, &o.Labels)
	ShareMap(p, &o.Annotations)
	if spec := o.Spec(); spec != nil {
		o.spec = new(p.specs.Text(spec))
	}
}

// shareNames takes a lookup for each string, so only an Informer does it.
func (p *Pool) shareNames(o *Object) {
	p.mu.Lock()
	defer p.mu.Unlock()
	o.APIVersion, o.Key.Namespace = p.text(o.APIVersion), p.text(o.Key.Namespace)
	for _, keys := range [...][]Key{o.Uses, o.Affects} {
		for i, key := range keys {
			keys[i] = Key{p.text(key.Group), p.text(key.Kind), p.text(key.Namespace), p.text(key.Name)}
		}
	}
	if len(o.Affects) > 0 {
		o.Affects = p.keys.share(maphash.Comparable(seed, o.Affects[0]), o.Affects, func(earlier []Key) bool { return slices.Equal(earlier, o.Affects) })
	}
	if own := o.Owner; own != nil {
		o.Owner = p.owners.share(maphash.String(seed, string(own.UID)), own, func(earlier *metav1.OwnerReference) bool {
			return earlier.UID == own.UID && earlier.Name == own.Name && earlier.Kind == own.Kind && earlier.APIVersion == own.APIVersion
		})
	}
}

func (p *Pool) text(text string) string {
	return p.texts.share(maphash.String(seed, text), text, func(earlier string) bool { return earlier == text })
}
