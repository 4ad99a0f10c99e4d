package stores

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"sync"

	"github.com/preroll-dev/preroll/internal/digest"
	"github.com/preroll-dev/preroll/internal/filewatch"
	"github.com/preroll-dev/preroll/internal/manifest"
	"github.com/preroll-dev/preroll/internal/parallel"
)

// FileConfig says which files stand for the cluster.
type FileConfig struct {
	Catalog *Catalog
	// Store receives the objects. What others put there is left alone.
	Store *Store
	// Paths are files and folders. Of two documents for one object, the later counts.
	Paths []string
	// Namespace is for objects that name none. The default is "default".
	Namespace string
	// Logger is optional.
	Logger *slog.Logger
}

// FileProvider is a StoreProvider that takes files as the whole cluster.
type FileProvider struct {
	config FileConfig

	mu sync.Mutex
	// decoded holds the objects of the last good load by revision, and nil for
	// documents of other kinds. current holds those that are in the store.
	decoded map[string]*Object
	current map[Key]*Object
}

// NewFileProvider reads the files once, and fails if any cannot be read.
func NewFileProvider(ctx context.Context, config FileConfig) (*FileProvider, error) {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	p := &FileProvider{config: config}
	if err := p.reload(ctx); err != nil {
		return nil, err
	}
	return p, nil
}

// Snapshot returns the state as it was last read.
func (p *FileProvider) Snapshot() *Snapshot { return p.config.Store.Snapshot() }

// Fetch returns the object at key, or nil if it is absent.
func (p *FileProvider) Fetch(ctx context.Context, key Key) (*Object, error) {
	return p.config.Store.Fetch(ctx, key)
}

// Run reloads whenever the files change, until ctx ends.
func (p *FileProvider) Run(ctx context.Context) error {
	return filewatch.Watch(ctx, p.config.Paths, func() {
		if err := p.reload(ctx); err != nil && ctx.Err() == nil {
			p.config.Logger.Error("cannot read the state files; keeping the last good state", "error", err)
		}
	})
}

// reload reads the files again and applies the differences in one transaction.
// If it fails, the last good state stays and is marked stale.
func (p *FileProvider) reload(ctx context.Context) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	decoded, current, err := p.read(ctx)
	if err != nil {
		if ctx.Err() == nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			p.config.Store.Update(func(tx *Txn) { tx.SetStale("the state files cannot be read: " + cause) })
		}
		return err
	}
	p.config.Store.Update(func(tx *Txn) {
		tx.Know(Scope{})
		tx.SetStale("")
		for key := range p.current {
			if current[key] == nil {
				tx.Delete(key)
			}
		}
		for key, o := range current {
			if p.current[key] != o {
				tx.Put(o)
			}
		}
	})
	p.decoded, p.current = decoded, current
	return nil
}

// read decodes only the documents whose content is new. The objects stand for a
// cluster's, so they have no Origin, and no file stays in memory.
func (p *FileProvider) read(ctx context.Context) (decoded map[string]*Object, current map[Key]*Object, err error) {
	set, err := manifest.Load(ctx, p.config.Paths, nil)
	if err != nil {
		return nil, nil, err
	}
	revisions, objects := make([]string, len(set.Documents)), make([]*Object, len(set.Documents))
	err = parallel.Each(ctx, len(objects), func(i int) error {
		doc := set.Documents[i]
		if doc.Kind == "Snapshot" && strings.HasPrefix(doc.APIVersion, "preroll.dev/") {
			return snapshotFault(doc)
		}
		revisions[i] = digest.Bytes(doc.JSON)
		o, known := p.decoded[revisions[i]]
		if !known {
			var err error
			if o, err = p.config.Catalog.Decode(doc.JSON, DecodeOptions{Namespace: p.config.Namespace}); err != nil {
				return fmt.Errorf("%s: %w", doc.Origin.File(), err)
			}
			if o != nil { // An edited dump keeps its resourceVersion.
				o.Revision = revisions[i]
			}
		}
		objects[i] = o
		return nil
	})
	if err != nil {
		return nil, nil, err
	}
	decoded, current = make(map[string]*Object, len(objects)), make(map[Key]*Object, len(objects))
	for i, o := range objects {
		if decoded[revisions[i]] = o; o != nil {
			current[o.Key] = o
		}
	}
	return decoded, current, nil
}

// snapshotFault refuses a snapshot. What it left out would count as absent here,
// and its masked values would make every change look like an update.
func snapshotFault(header manifest.Document) error {
	file, line, _, _ := header.Origin.Locate("")
	return &manifest.Error{File: file, Line: line, Cause: "only `preroll check --state` reads a snapshot", Fix: "give manifests, or the output of kubectl get -o yaml"}
}
