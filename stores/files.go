package stores

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/preroll-dev/preroll/internal/base/digest"
	"github.com/preroll-dev/preroll/internal/base/parallel"
	"github.com/preroll-dev/preroll/internal/input/filewatch"
	"github.com/preroll-dev/preroll/internal/input/manifest"
	"github.com/preroll-dev/preroll/pkg/plan"
)

// FileConfig says which files stand for the cluster.
type FileConfig struct {
	Catalog *Catalog
	// Store receives the objects. What others put there is left alone.
	Store *Store
	// Paths are files and folders. Of two documents for one object, the later counts.
	Paths []string
	// Files are in memory, and come after Paths.
	Files []File
	// Logger is optional.
	Logger *slog.Logger
}

// File holds YAML or JSON manifests, under a Name for messages.
type File = manifest.File

// FileProvider is a StoreProvider that takes files as the whole cluster.
type FileProvider struct {
	config FileConfig

	mu sync.Mutex
	// decoded holds the objects of the last good load by revision, and nil for
	// documents of other kinds. current holds those that are in the store.
	decoded map[string]*Object
	current map[Key]*Object
	// documents has the JSON of the objects that no controller owns, on which a manifest
	// may land. It is replaced as a whole, so that a reload holds up no decision.
	documents atomic.Pointer[map[Key][]byte]
	// filled names the files that held documents at the last good load.
	filled map[string]bool
	// encrypted are the scopes that were declared unknown then.
	encrypted []Scope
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

// Document returns an object as the files have it, or nil.
func (p *FileProvider) Document(key Key) []byte { return (*p.documents.Load())[key] }

// Run reloads whenever the files change, until ctx ends.
func (p *FileProvider) Run(ctx context.Context) error {
	if len(p.config.Paths) == 0 {
		<-ctx.Done()
		return nil
	}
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
	set, err := p.load(ctx)
	var decoded map[string]*Object
	var current map[Key]*Object
	if err == nil {
		decoded, current, err = p.decode(ctx, set.Documents)
	}
	if err != nil {
		if ctx.Err() == nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			p.config.Store.Update(func(tx *Txn) { tx.setStale("the state files cannot be read: " + cause) })
		}
		return err
	}
	p.config.Store.Update(func(tx *Txn) {
		tx.Know(Scope{})
		tx.setStale(whyDoubtful(set))
		p.coverEncrypted(tx, set.Documents)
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
	p.decoded, p.current, p.filled = decoded, current, map[string]bool{}
	for _, doc := range set.Documents {
		p.filled[doc.Origin.File()] = true
	}
	return nil
}

// load refuses what a failed or unfinished export leaves. A shell empties the
// file long before kubectl has listed what goes into it.
func (p *FileProvider) load(ctx context.Context) (manifest.Set, error) {
	set, err := manifest.Load(ctx, p.config.Paths, nil)
	held, heldErr := manifest.ParseFiles(ctx, p.config.Files)
	set.Documents, set.Empty = append(set.Documents, held.Documents...), append(set.Empty, held.Empty...)
	errs := []error{err, heldErr, set.UnclearError()}
	for _, file := range slices.Concat(set.Empty, set.Skipped) {
		if p.filled[file] {
			errs = append(errs, &manifest.Error{
				File: file, Cause: "the file has lost all its objects",
				Fix: "let the export finish; if they are really gone, remove the file or write an empty List",
			})
		}
	}
	return set, errors.Join(errs...)
}

// whyDoubtful says why a state that could be read may lack objects, or returns "".
func whyDoubtful(set manifest.Set) string {
	if len(set.Empty) > 0 {
		return "the state file " + set.Empty[0] + " is empty"
	}
	if len(set.Documents) == 0 {
		return "the state files hold no objects, so the cluster is taken to be empty"
	}
	if len(set.Unlisted) > 0 {
		return "the state file " + set.Unlisted[0] + " is left out, since its folder's kustomization does not list it"
	}
	for _, doc := range set.Documents {
		if line := doc.SwallowedLine(); line > 0 {
			return fmt.Sprintf("a later key replaces the one at %s:%d, so a --- line may be missing", doc.Origin.File(), line)
		}
	}
	return ""
}

// coverEncrypted keeps an object that SOPS has encrypted from counting as absent.
func (p *FileProvider) coverEncrypted(tx *Txn, documents []manifest.Document) {
	for _, scope := range p.encrypted {
		tx.Know(scope)
	}
	p.encrypted = nil
	for _, doc := range documents {
		if !doc.Encrypted {
			continue
		}
		if kind := p.config.Catalog.Kind(schema.FromAPIVersionAndKind(doc.APIVersion, doc.Kind).GroupKind()); kind != nil {
			key := kind.Key(cmp.Or(doc.Namespace, metav1.NamespaceDefault), doc.Name)
			scope := Scope{Kind: kind.GroupKind(), Namespace: key.Namespace}
			tx.Cover(scope, "SOPS has encrypted a "+kind.Kind+" in the state files")
			p.encrypted = append(p.encrypted, scope)
		}
	}
}

// decode decodes only the documents whose content is new. The objects stand for a
// cluster's, so they have no Origin, and no file stays in memory.
func (p *FileProvider) decode(ctx context.Context, documents []manifest.Document) (decoded map[string]*Object, current map[Key]*Object, err error) {
	revisions, objects := make([]string, len(documents)), make([]*Object, len(documents))
	options := DecodeOptions{Pool: new(Pool)}
	err = parallel.Each(ctx, len(objects), func(i int) error {
		doc := documents[i]
		if doc.Kind == "Snapshot" && strings.HasPrefix(doc.APIVersion, "preroll.dev/") {
			return snapshotFault(doc)
		}
		revisions[i] = digest.Bytes(doc.JSON)
		o, known := p.decoded[revisions[i]]
		if !known && !doc.Encrypted {
			var err error
			if o, err = p.config.Catalog.Decode(doc.JSON, options); err != nil {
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
	whole := map[Key][]byte{}
	for i, o := range objects {
		doc := documents[i]
		key := KeyOf(plan.ObjectRef{APIVersion: doc.APIVersion, Kind: doc.Kind, Namespace: cmp.Or(doc.Namespace, metav1.NamespaceDefault), Name: doc.Name})
		if decoded[revisions[i]] = o; o != nil {
			current[o.Key], key = o, o.Key
		}
		if !doc.Encrypted && (o == nil || o.Owner == nil) && doc.Kind != "Secret" && doc.Kind != "ConfigMap" {
			whole[key] = doc.JSON
		}
	}
	p.documents.Store(&whole)
	return decoded, current, nil
}

// snapshotFault refuses a snapshot. What it left out would count as absent here,
// and its masked values would make every change look like an update.
func snapshotFault(header manifest.Document) error {
	file, line := header.Origin.Line("")
	return &manifest.Error{File: file, Line: line, Cause: "only `preroll check --state` reads a snapshot", Fix: "give manifests, or the output of kubectl get -o yaml"}
}
