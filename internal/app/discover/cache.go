package discover

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/input/manifest"
)

const (
	// cacheFormat names the folder of the entries, and changes with their layout.
	cacheFormat = "v1"
	// maxVariants is how many renders of one application are kept: the base and the
	// change, each before and after its look-ups are answered.
	maxVariants = 4
	// fetchedLifetime is how long a render of a remote source stands for an
	// application that the change does not touch. A branch or a range may move.
	fetchedLifetime = time.Hour
	// unusedLifetime keeps the entries of a repository that is checked weekly.
	unusedLifetime = 14 * 24 * time.Hour
)

// Cache keeps renders by their inputs. The zero value keeps them in memory only.
// A failure of the disk costs time, and is otherwise ignored.
type Cache struct {
	// dir is empty without a disk. salt sets this program and repository apart.
	dir, salt string

	entries  once[string, *cacheEntry]
	parsed   once[[2]string, []manifest.Document]
	identity once[struct{}, *identity]
	// downloads are the remote files of kustomizations.
	downloads once[string, func() ([]byte, error)]
}

type cacheEntry struct {
	mu       sync.Mutex
	variants []*render
}

// OpenCache keeps renders in a folder too, which only its owner can read. salt
// must differ wherever equal inputs may render differently, as between versions
// of this program.
func OpenCache(dir, salt string) *Cache {
	dir = filepath.Join(dir, cacheFormat)
	if os.MkdirAll(dir, 0o700) != nil || os.Chmod(dir, 0o700) != nil {
		return &Cache{}
	}
	c := &Cache{dir: dir, salt: salt}
	c.sweep()
	return c
}

// sweep removes old entries, once a day at most.
func (c *Cache) sweep() {
	stamp := filepath.Join(c.dir, "swept")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()) < 24*time.Hour {
		return
	}
	_ = os.WriteFile(stamp, nil, 0o600)
	entries, _ := os.ReadDir(c.dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > unusedLifetime {
			_ = os.Remove(filepath.Join(c.dir, entry.Name()))
		}
	}
}

// find returns a render whose inputs agree, or else a new one.
func (c *Cache) find(key string, agrees func(map[question]string) bool, run func() *render) *render {
	entry := c.entries.get(key, func() *cacheEntry { return &cacheEntry{variants: c.load(key)} })
	entry.mu.Lock()
	defer entry.mu.Unlock()
	for _, variant := range entry.variants {
		if agrees(variant.inputs) {
			return variant
		}
	}
	fresh := run()
	if entry.variants = append(entry.variants, fresh); fresh.isStorable() {
		c.store(key, entry.variants)
	}
	return fresh
}

// isStorable leaves out failures, whose cause may lie outside the inputs.
func (r *render) isStorable() bool { return r.err == nil && !r.private && len(r.output.Missing) == 0 }

// storedRender is a render on the disk.
type storedRender struct {
	Questions []question
	Answers   []string
	Documents []storedDocument
	Assumed   []string
	FetchedAt time.Time
}

type storedDocument struct {
	JSON                              []byte
	APIVersion, Kind, Namespace, Name string
	Repeats                           []manifest.Repeat
	Encrypted, Secret                 bool
	Digest                            string
}

func (c *Cache) path(key string) string {
	return filepath.Join(c.dir, digest.New().Add(c.salt, key).String())
}

func (c *Cache) load(key string) (variants []*render) {
	if c.dir == "" {
		return nil
	}
	data, _ := os.ReadFile(c.path(key))
	// An entry starts with the digest of the rest, which shows any damage.
	sum, body, _ := bytes.Cut(data, []byte("\n"))
	var stored []storedRender
	if string(sum) != digest.Bytes(body) || gob.NewDecoder(bytes.NewReader(body)).Decode(&stored) != nil {
		return nil
	}
	now := time.Now()
	_ = os.Chtimes(c.path(key), now, now)
	for _, s := range stored {
		if len(s.Questions) == len(s.Answers) && (s.FetchedAt.IsZero() || now.Sub(s.FetchedAt) < fetchedLifetime) {
			variants = append(variants, s.render())
		}
	}
	return variants
}

func (s storedRender) render() *render {
	r := &render{inputs: make(map[question]string, len(s.Questions)), output: Output{Assumed: s.Assumed}, fetchedAt: s.FetchedAt}
	for i, q := range s.Questions {
		r.inputs[q] = s.Answers[i]
	}
	for _, d := range s.Documents {
		r.digests, r.secret = append(r.digests, d.Digest), append(r.secret, d.Secret)
		r.output.Documents = append(r.output.Documents, manifest.Document{
			JSON: d.JSON, APIVersion: d.APIVersion, Kind: d.Kind, Namespace: d.Namespace, Name: d.Name, Repeats: d.Repeats, Encrypted: d.Encrypted,
		})
	}
	return r
}

func (c *Cache) store(key string, variants []*render) {
	if c.dir == "" {
		return
	}
	var stored []storedRender
	for _, r := range slices.Backward(variants) {
		if r.isStorable() && len(stored) < maxVariants {
			stored = slices.Insert(stored, 0, r.stored())
		}
	}
	var body bytes.Buffer
	if gob.NewEncoder(&body).Encode(stored) == nil {
		// A reader that meets half an entry sees that from its digest.
		_ = os.WriteFile(c.path(key), append([]byte(digest.Bytes(body.Bytes())+"\n"), body.Bytes()...), 0o600)
	}
}

func (r *render) stored() storedRender {
	s := storedRender{Assumed: r.output.Assumed, FetchedAt: r.fetchedAt}
	for q, answer := range r.inputs {
		s.Questions, s.Answers = append(s.Questions, q), append(s.Answers, answer)
	}
	for i, d := range r.output.Documents {
		if r.secret[i] {
			d.JSON = withoutValues(d)
		}
		s.Documents = append(s.Documents, storedDocument{d.JSON, d.APIVersion, d.Kind, d.Namespace, d.Name, d.Repeats, d.Encrypted, r.secret[i], r.digests[i]})
	}
	return s
}

// withoutValues keeps what names a Secret. Its annotations may hold a copy of it.
func withoutValues(secret manifest.Document) []byte {
	var object struct {
		APIVersion string `json:"apiVersion"`
		Kind       string `json:"kind"`
		Metadata   struct {
			Name      string            `json:"name,omitempty"`
			Namespace string            `json:"namespace,omitempty"`
			Labels    map[string]string `json:"labels,omitempty"`
		} `json:"metadata"`
	}
	_ = json.Unmarshal(secret.JSON, &object) // What has the wrong type is left out.
	kept, _ := json.Marshal(object)
	return kept
}
